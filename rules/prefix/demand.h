// Which prefix would repay the cost of precompiling it.
#pragma once

#include <map>
#include <optional>

#include "toolchains/support/fields.h"
#include "toolchains/support/text.h"

namespace kninja {

/// All that is known of the sources that are compiled in one folder with one set of flags, macros
/// aside. Names and texts are kept as hashes: a collision can only make a poor choice.
class Demand {
 public:
  static constexpr size_t kMostWaiting = 1024;

  struct Source {
    uint64_t path = 0;
    uint64_t folder = 0;
    uint64_t text = 0;
    std::vector<uint64_t> heads;   ///< See Head::id().
    std::vector<uint64_t> macros;  ///< Those of its command line: see set_macro().
    bool is_waiting = false;       ///< Announced, and not yet compiled.
    bool was_announced = false;
    bool follows = false;  ///< It was announced as one that another's batch would take along.
    uint32_t edits = 0;    ///< Compiles in a row for which its own text had changed.
    uint32_t repeats = 0;
    bool is_light = false;  ///< See is_little().
    int32_t process = 0;    ///< That compiles it, or did.

    bool has(uint64_t head) const { return std::ranges::find(heads, head) != heads.end(); }
    void set_macro(std::string_view name, std::string_view definition);
    /// 0 if it is not set.
    uint32_t macro(uint32_t name) const;
    KNINJA_FIELDS(path, folder, text, heads, macros, is_waiting, was_announced, follows, edits,
                  repeats, is_light, process)
  };

  struct Facts {
    bool is_weighed = false;
    uint64_t weight = 0;           ///< Bytes of code.
    std::vector<uint32_t> macros;  ///< Those of the command line that it is known to look at.
    bool was_made = false;
    int64_t refused_until = 0;
    uint32_t misfires = 0;  ///< Compiles that had to be done again without it.

    KNINJA_FIELDS(is_weighed, weight, macros, was_made, refused_until, misfires)
  };

  /// What bears on one choice, besides the sources.
  struct Moment {
    int64_t time = 0;
    bool is_clang = false;
    unsigned other_jobs = 0;  ///< Compiles that run beside this one.
    uint64_t have = 0;        ///< The weight of the prefix that is at hand.
    double least_users = 0;   ///< A floor under the number of a head's users.
  };

  static uint32_t hash(std::string_view text);

  /// Notes sources that will soon be compiled, so many at a time. Those that still wait from
  /// long before are forgotten.
  void announce(std::vector<Source> waiting, unsigned at_once, int64_t time);
  /// Notes a source that is about to be compiled. Returns it with what is known of its past.
  Source add(Source source);
  Source* find(uint64_t path);

  /// How many compiles from now on would use this head as `source` would, its own included.
  double users(const Source& source, uint64_t head) const;
  /// How many other sources have been compiled with it so.
  size_t earlier_users(const Source& source, uint64_t head) const;
  /// Whether a source that read so many bytes in all can have no head that is worth weighing.
  static bool is_little(uint64_t header_size);
  /// Whether it would now help to have the source's folder in `folders`.
  bool asks_for_neighbours(const Source& source) const;

  /// Of the source's heads, the deepest that must be weighed before one can be chosen.
  std::optional<size_t> head_to_weigh(const Source& source, const Moment& moment) const;
  /// The one to precompile for it, if any would repay.
  std::optional<size_t> head_to_make(const Source& source, const Moment& moment) const;
  Facts facts_of(uint64_t head) const;

  std::vector<Source> sources;  ///< The latest last.
  std::map<uint64_t, Facts> facts;
  /// For a folder, how many of the sources in it have each head, whatever their flags.
  std::map<uint64_t, std::map<uint64_t, uint32_t>> folders;
  unsigned jobs = 1;  ///< Of the last announcement.
  int64_t announced_at = 0;

  KNINJA_FIELDS(sources, facts, folders, jobs, announced_at)

 private:
  /// Gives the source the past of its earlier self in `sources`, which it replaces.
  void inherit(Source& source);
  double users_in_time(const Source& source, uint64_t head, const Moment& moment) const;
  bool is_light(uint64_t head) const;
  bool shares(const Source& one, const Source& other, uint64_t head) const;
};

}  // namespace kninja
