// A kernel on its way into a batch, and what has been learned about it.
#pragma once

#include <map>
#include <memory>

#include "rules/batch/outline.h"

namespace kninja {

/// How a name can be changed without changing what the member does.
enum class Renaming : uint8_t {
  ByMacro,  ///< "#define name new" around the body.
  InPlace,  ///< Its one occurrence is replaced; qualified uses of that word mean something else.
  Never,
};

using Renamings = std::map<std::string, Renaming, std::less<>>;

/// What a survey found, over all passes of the preprocessor.
struct Findings {
  /// Every identifier in its preprocessed body, its pragmas and its assembly, but for those that
  /// are surely fields.
  OwnedNames mentioned;
  /// The names that it declares at namespace scope.
  Renamings owned;
  /// The namespaces that it opens and the headers do not, each with its Declaration::scope. Members
  /// may share one if they open it in the same scope. There is none if it opens the name in
  /// several, or mentions it before it does.
  std::map<std::string, std::optional<size_t>, std::less<>> namespaces;
  std::string opening;  ///< See Forms.
  /// What it says of the alignment of dynamic shared memory. The largest holds for a whole file.
  OwnedNames launch_alignments;
  /// Each owned name after its innermost namespace and "::".
  OwnedNames places;
  /// The headers' templates that it instantiates explicitly. That is no mention of them.
  OwnedNames instantiated;
  /// See rules/batch/instances.h. From the first pass, which is the host's.
  std::optional<std::string> instance_pointers;
  bool runs_code = false;  ///< See may_run_code().
  /// Whether the survey's trial of the renamings changed those names and nothing else.
  bool trial_held = true;
};

struct Reading;

struct Member {
  const Kernel* kernel = nullptr;
  Outline outline;
  /// Why it compiles alone after all.
  Reason obstacle;

  /// In a batch whose preludes differ: its own headers, and the tokens that its body has alone in
  /// each pass of the preprocessor.
  std::shared_ptr<const Reading> reading;
  Strings body_alone;

  /// Preprocessed::own_text() of its own headers and of its body, from the survey's first pass. It
  /// holds only for a member that the survey has accepted.
  std::shared_ptr<const std::string> expanded_headers;
  std::string expanded_body;

  Findings found;
  /// The owned names that the batch changes. During a survey, those that it tries out.
  Renamings renamed;
};

using Members = std::vector<Member*>;

/// The prefix of the renamed names of the member at `index`: "kninja_m3_".
std::string member_marker(size_t index);

/// The index in the first marker in `text`.
std::optional<size_t> find_marker(std::string_view text);

/// `text` as it would read without a batch.
std::string without_markers(std::string_view text);

/// Divides members into sets that can each be one unit.
std::vector<Members> compatible_sets(const Members& members);

/// For each member of such a set, the names that it must change since another mentions them too.
std::vector<Renamings> needed_renamings(const Members& members);

/// Tells which member of a batch a name comes from.
class Owners {
 public:
  explicit Owners(const Members& members);

  /// Nothing if it is the headers'.
  std::optional<size_t> of_symbol(const std::string& symbol) const;
  /// For a name as a person reads it.
  std::optional<size_t> of_demangled(std::string_view name) const;

 private:
  Members members_;
  std::map<std::string_view, size_t> kept_;
};

}  // namespace kninja
