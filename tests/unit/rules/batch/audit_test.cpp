// The audit's judgement, on objects that are put together by hand.
#include "rules/batch/audit.h"

#include <gmock/gmock.h>

namespace kninja {
namespace {

/// Two members, which export `first` and `second`. Each symbol has a section of its own.
class AuditTest : public testing::Test {
 protected:
  static constexpr uint64_t kCode = SHF_ALLOC | SHF_EXECINSTR;

  AuditTest() {
    object.sections.emplace_back();
    object.symbols.emplace_back();
    members[0].found.owned = {{"first", Renaming::ByMacro}};
    members[1].found.owned = {{"second", Renaming::ByMacro}};
    first = define("first", STB_GLOBAL, kCode);
    second = define("second", STB_GLOBAL, kCode);
  }

  uint32_t define(const std::string& name, int binding, uint64_t flags, std::string data = "1234") {
    const auto index = static_cast<uint16_t>(object.sections.size());
    object.sections.push_back(
        {{.sh_type = SHT_PROGBITS, .sh_flags = flags}, "." + name, std::move(data)});
    ObjectFile::Symbol& symbol = object.symbols.emplace_back();
    symbol = {
        {.st_info = flags == kCode ? uint8_t{STT_FUNC} : uint8_t{STT_OBJECT}, .st_shndx = index},
        name,
        index};
    symbol.set_binding(binding);
    return index;
  }

  void refer(uint32_t from, uint32_t to) {
    object.sections[from].relocations.push_back({.r_info = ELF64_R_INFO(to, 0)});
  }

  std::pair<Cause, Cause> causes() {
    exports = audit_batch(object, {members.data(), &members[1]}, {Language::C});
    EXPECT_EQ(exports.has_value(), !members[0].obstacle && !members[1].obstacle);
    return {members[0].obstacle.cause, members[1].obstacle.cause};
  }

  Kernel kernel;
  std::array<Member, 2> members = {Member{&kernel}, Member{&kernel}};
  ObjectFile object;
  uint32_t first = 0;
  uint32_t second = 0;
  std::optional<std::vector<Strings>> exports;
};

TEST_F(AuditTest, ARenamedSymbolGetsItsNameBack) {
  members[1].renamed = {{"shared", Renaming::ByMacro}};
  const uint32_t renamed = define(member_marker(1) + "shared", STB_GLOBAL, kCode);
  EXPECT_EQ(causes(), std::pair(Cause::None, Cause::None));
  EXPECT_EQ(exports, (std::vector<Strings>{{"first"}, {"second", "shared"}}));
  EXPECT_EQ(object.symbols[renamed].name, "shared");
}

TEST_F(AuditTest, MembersMayNotShareAHeadersVariable) {
  const uint32_t counter = define("counter", STB_LOCAL, SHF_ALLOC | SHF_WRITE);
  refer(first, counter);
  refer(second, counter);
  EXPECT_EQ(causes(), std::pair(Cause::PerFileState, Cause::PerFileState));
  EXPECT_EQ(members[0].obstacle.subject, "counter");
}

TEST_F(AuditTest, EachMemberGetsItsOwnCopyOfAHeadersConstant) {
  const uint32_t table = define("table", STB_LOCAL, SHF_ALLOC, "abcd");
  refer(first, table);
  refer(second, table);
  EXPECT_EQ(causes(), std::pair(Cause::None, Cause::None));
  EXPECT_EQ(object.sections[table].data, "abcdabcd");
  EXPECT_EQ(object.sections[second].relocations[0].r_addend, 4);
}

TEST_F(AuditTest, NoMemberMayLeanOnAnother) {
  refer(first, second);
  EXPECT_EQ(causes(), std::pair(Cause::None, Cause::ReferredTo));
}

TEST_F(AuditTest, AStringMayNotHoldAChangedName) {
  define(".LC0", STB_LOCAL, SHF_ALLOC, member_marker(0) + "helper");
  EXPECT_EQ(causes(), std::pair(Cause::StringShows, Cause::None));
}

TEST_F(AuditTest, NoMemberMayRunCodeOnLoad) {
  const uint32_t list = define("init_array", STB_LOCAL, SHF_ALLOC | SHF_WRITE);
  object.sections[list].header.sh_type = SHT_INIT_ARRAY;
  refer(list, second);
  EXPECT_EQ(causes(), std::pair(Cause::None, Cause::RunsOnLoad));
}

TEST_F(AuditTest, AHeaderMayNotDefineAnExport) {
  define("of_a_header", STB_GLOBAL, kCode);
  EXPECT_EQ(causes(), std::pair(Cause::HeaderDefines, Cause::HeaderDefines));
}

}  // namespace
}  // namespace kninja
