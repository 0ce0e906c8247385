// Writes down an action's inputs after it has run, and makes sure that they are what it saw.
#pragma once

#include <map>

#include "driver/inputs/changes.h"
#include "driver/store/digest_cache.h"
#include "rules/source/includes.h"
#include "rules/spec/reason.h"

namespace kninja {

/// Make it before the action starts. A file's content is read only afterwards, when its name is
/// known, so that content is right only if the file's ctime is older than this object.
class Observer {
 public:
  /// `digests`, if given, spares it reading large files again. It waits for the file clock to pass
  /// `since`, which an earlier time spares it.
  explicit Observer(std::string root, DigestCache* digests = nullptr, int64_t since = now());

  /// Notes what is at these paths, and the names in those that are folders. Call it once, before
  /// the action starts.
  void look_into(const Strings& paths);

  /// Adds a file that the action read, and returns its bytes.
  std::string add_text(const std::string& path);
  /// Likewise, and returns what it asks for. A file that was scanned before is not read again.
  IncludeScan add_header(const std::string& path);
  /// Adds whatever is at `path`: nothing, or a file, which counts by content or by presence. If a
  /// file there has gone meanwhile, something else must show that, such as the compiler's list.
  void add(const std::string& path, Input::Kind if_present);
  /// As add(), for a file that the action could have found without saying so. If it is absent, the
  /// nearest folder on the way to it must be unchanged, or have lacked the name at look_into().
  void add_sought(const std::string& path, Input::Kind if_present);
  /// As add_sought() by presence. But if the file's own folder is there, that must be unchanged,
  /// since the file may have come and gone.
  void add_probe(const std::string& path);
  /// Refuses the result unless these files, which the action may have used, are still there.
  void expect(const Strings& paths);
  void expect_folder(const std::string& path);
  /// Checks the files that have been added once more, after a further step of the action.
  void look_again();
  /// Adds a path that the action tested, and at which it last found something or nothing.
  void add_status(const std::string& path, bool was_there);
  /// Adds the file only if it has the bytes of one that the action read. Returns whether it is a
  /// twin: gcc tells two files with "#pragma once" apart by their times, but not once one is
  /// precompiled.
  bool add_if_copy(const std::string& path);
  /// Whether a twin, or another sign, shows that a shared prefix would change the result.
  bool distrusts_prefix() const { return distrusts_prefix_; }
  void distrust_prefix() { distrusts_prefix_ = true; }
  void add_variable(const std::string& name, const std::string& value);

  /// Adds what an earlier action, whose output this one used, depended on.
  void add_all(const Inputs& inputs);

  void refuse(const Reason& reason);
  /// Why the action's result must not be stored, if there is a reason.
  const Reason& refusal() const { return refusal_; }

  bool has_content(const std::string& path, const Digest& digest) const;
  bool has_variable(const std::string& name) const { return inputs_.contains("\n" + name); }
  Inputs inputs() const;
  /// The size of all the text that the action read.
  uint64_t text_size() const;

 private:
  void check_unchanged(const std::string& path);

  std::string root_;
  DigestCache* digests_;
  Changes changes_;
  std::map<std::string, Input> inputs_;
  std::shared_ptr<const Memo> scans_;
  Digest host_;
  std::multimap<uint64_t, Digest> texts_;  ///< By size.
  Reason refusal_;
  bool distrusts_prefix_ = false;
};

}  // namespace kninja
