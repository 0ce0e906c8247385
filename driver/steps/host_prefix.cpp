#include "driver/steps/host_prefix.h"

#include <llvm/Support/xxhash.h>
#include <unistd.h>

#include "driver/schedule/claims.h"
#include "rules/prefix/prefix.h"
#include "rules/steps/host_head.h"
#include "toolchains/host/gnu.h"

namespace kninja {
namespace {

/// Making a head takes about as long as this many uses save.
constexpr double kUsesThatRepay = 4.5;
/// So many recent compiles must have begun with it.
constexpr size_t kSharers = 3;
/// The compiles that a build is taken to have left, if it cannot be asked.
constexpr size_t kGuessedComing = 15;
constexpr size_t kRemembered = 8;
constexpr size_t kSmallestHead = 500'000;

/// What is known of the compiles with one set of flags. Heads go by a quick hash here, since a
/// mistake costs only time.
struct HostDemand {
  std::vector<std::vector<uint64_t>> recent;  ///< Every head of each compile.
  std::vector<uint64_t> made;
  std::vector<uint64_t> refused;

  KNINJA_FIELDS(recent, made, refused)
};

template <class T>
void remember(std::vector<T>& list, T item, size_t most) {
  list.push_back(std::move(item));
  if (list.size() > most) list.erase(list.begin());
}

/// The step's program and flags, without those that only its own source has a use for. Nothing if
/// one of them rules a prefix out.
std::optional<Strings> shared_words(const Step& host, const StepCall& call) {
  const Strings words = split_words(host.command);
  const Command command(Dialect::Gcc, Strings(words.begin() + 1, words.end()));
  Strings shared = command.words_where([&](const Argument& argument) {
    const Meaning meaning = argument.meaning;
    // kninja's own file of macros defines nothing in this step.
    const bool is_own = meaning == Meaning::ForcedMacros && contains(argument.value, "/kninja.");
    return meaning != Meaning::Input && meaning != Meaning::Output &&
           meaning != Meaning::Language && !is_own && argument.carried != Strings{"-v"} &&
           !argument.words[0].starts_with("-frandom-seed");
  });
  const Command rest(Dialect::Gcc, shared);
  if (call.toolchain.host != Family::Gcc || rest.last(Meaning::ForcedInclude) != nullptr ||
      !can_use_prefixes(rest, Language::Cpp, Toolchain()))
    return std::nullopt;
  shared.insert(shared.begin(), words[0]);
  return shared;
}

class HostPrefix {
 public:
  HostPrefix(StepRunner& runner, const Step& host, const std::string& whole, Strings words)
      : runner_(runner),
        store_(*runner.store()),
        host_(host),
        whole_(whole),
        text_(whole),
        words_(std::move(words)),
        group_(runner.key_of({.command = shell_join(words_)}, {})) {
    size_t begin = 0;
    for (const size_t cut : text_.cuts()) {
      const uint64_t piece = llvm::xxHash64(text_.between(std::exchange(begin, cut), cut));
      heads_.push_back(llvm::xxHash64(encode(heads_.empty() ? 0 : heads_.back(), piece)));
    }
  }

  /// Nothing if the step is to be run plainly.
  Expected<std::optional<ProcessResult>> run() {
    KNINJA_TRY(choose());
    if (path_.empty()) return std::nullopt;
    const Prefix prefix;
    const std::string& scratch = runner_.call().scratch;
    KNINJA_TRY(set_link(prefix.link(scratch), path_).takeError());
    Step step = host_;
    step.command +=
        cat(" ", shell_join(prefix.flags(scratch)), " ", shell_join(text_.warning_flags()));
    // The object holds the file's name, so the rest takes the place of the whole.
    KNINJA_TRY(write_file(host_.reads[0], text_.rest(cut())));
    KNINJA_ASSIGN(ProcessResult run, runner_.run(step));
    KNINJA_TRY(write_file(host_.reads[0], whole_));
    const std::string said = run.out + take_search_report(run.err).rest;
    if (run.ok() && !text_.is_named(cut(), said)) return run;
    if (run.ok()) ::unlink(join_path(runner_.call().process.directory, host_.writes[0]).c_str());
    if (text_.is_named(cut(), said) || contains(said, "kninja.prefix")) refuse();
    return std::nullopt;
  }

 private:
  size_t cut() const { return text_.cuts()[chosen_]; }
  RecipeKey key_of(size_t head) const {
    return make_key(group_, digest_of(text_.head(text_.cuts()[head])));
  }

  HostDemand update(llvm::function_ref<void(HostDemand&)> change) const {
    HostDemand demand = store_.read<HostDemand>(Category::Probes, group_).value_or(HostDemand());
    HostDemand before = demand;
    change(demand);
    best_effort(store_.write(Category::Probes, group_, encode(demand)));
    return before;
  }

  void refuse() const {
    update([&](HostDemand& demand) { remember(demand.refused, heads_[chosen_], 256); });
  }

  /// Takes the longest head that is made, and makes a longer one if that is likely to repay.
  Error choose() {
    const HostDemand demand =
        update([&](HostDemand& known) { remember(known.recent, heads_, kRemembered); });
    std::optional<size_t> wanted;
    size_t limit = whole_.size();
    for (size_t i = heads_.size(); i-- > 0 && path_.empty();) {
      const size_t size = text_.cuts()[i];
      // A head that is only a little shorter would most likely fail too.
      if (std::ranges::count(demand.refused, heads_[i]) > 0) limit = std::min(limit, size / 2);
      if (size > limit || size < kSmallestHead) continue;
      if (std::ranges::count(demand.made, heads_[i]) > 0) find(i);
      if (!wanted && path_.empty() && sharers(demand, i) >= kSharers) wanted = i;
    }
    return wanted && would_repay(demand, *wanted) ? make(*wanted) : Error::success();
  }

  /// The recent compiles that began with this head, and have no longer one.
  size_t sharers(const HostDemand& demand, size_t head) const {
    return std::ranges::count_if(demand.recent, [&](const std::vector<uint64_t>& heads) {
      return head < heads.size() && heads[head] == heads_[head] &&
             std::find_first_of(heads.begin() + static_cast<ptrdiff_t>(head) + 1, heads.end(),
                                demand.made.begin(), demand.made.end()) == heads.end();
    });
  }

  bool would_repay(const HostDemand& demand, size_t head) const {
    const auto fraction = [](size_t part, size_t whole) {
      return static_cast<double>(part) / static_cast<double>(whole);
    };
    const double gain = 1 - fraction(path_.empty() ? 0 : cut(), text_.cuts()[head]);
    // This spares most compiles the question to the build.
    if (gain * kGuessedComing < kUsesThatRepay) return false;
    const size_t users = runner_.means().count_coming().value_or(kGuessedComing);
    return gain * fraction(users * sharers(demand, head), demand.recent.size()) >= kUsesThatRepay;
  }

  void find(size_t head) {
    const RecipeKey key = key_of(head);
    for (const Record& record : store_.records(key)) {
      const std::optional<std::string> path = store_.find_blob(record.output);
      if (!path) continue;
      store_.mark_used(Category::Records, key.digest);
      store_.mark_used(Category::Blobs, record.output);
      path_ = *path;
      chosen_ = head;
    }
  }

  /// No compile waits for another's head.
  Error make(size_t head) {
    const Claims claims(store_);
    if (!value_of(claims.try_claim({group_})).value_or(std::vector{false})[0])
      return Error::success();
    const std::string source = join_path(runner_.call().scratch, "kninja.head.h");
    const std::string output = source + ".made";
    KNINJA_TRY(write_file(source, text_.head(text_.cuts()[head])));
    Strings words = words_;
    append(words, {"-x", "c++-header", source, "-o", output});
    KNINJA_ASSIGN(const ProcessResult run,
                  runner_.run({.name = "prefix", .command = shell_join(words), .reads = {source}}));
    const uint64_t room = store_.location().max_size / 4;
    // A compile that uses it would not repeat its warnings.
    const bool is_good = run.ok() && run.out.empty() && run.err.empty() &&
                         (room == 0 || stamp_of(output).value_or(Stamp()).size <= room) &&
                         !llvm::errorToBool(keep(head, output));
    update([&](HostDemand& known) {
      remember(is_good ? known.made : known.refused, heads_[head], 256);
    });
    runner_.means().made_prefix = is_good;
    if (is_good) find(head);
    return Error::success();
  }

  Error keep(size_t head, const std::string& file) const {
    const std::string inputs = encode(Inputs());
    Record record{digest_of(inputs)};
    KNINJA_ASSIGN(record.output, digest_file(file));
    KNINJA_TRY(store_.put_blob(record.inputs, inputs));
    KNINJA_TRY(store_.move_blob_from(record.output, file));
    return store_.add_record(key_of(head), record);
  }

  StepRunner& runner_;
  const Store& store_;
  const Step& host_;
  const std::string& whole_;
  HostText text_;
  Strings words_;
  RecipeKey group_;
  std::vector<uint64_t> heads_;  ///< One for each cut.
  size_t chosen_ = 0;
  std::string path_;  ///< Of the chosen head, precompiled.
};

}  // namespace

Expected<ProcessResult> run_with_host_prefix(StepRunner& runner, const Step& host) {
  std::optional<Strings> words = shared_words(host, runner.call());
  if (!words || !runner.means().may_use_prefix || runner.store() == nullptr)
    return runner.run(host);
  KNINJA_ASSIGN(const std::string whole, read_file(host.reads[0]));
  KNINJA_ASSIGN(std::optional<ProcessResult> run,
                HostPrefix(runner, host, whole, std::move(*words)).run());
  if (!run) return runner.run(host);
  runner.means().used_prefix = true;
  return std::move(*run);
}

}  // namespace kninja
