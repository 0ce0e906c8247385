// What the planner hands to a Ninja edge, and what the edge hands back.
//
// Jobs and results are files in the build directory's work folder, so the graph itself holds no
// text of the user's. They live for one build, and only the program that wrote them reads them.
#pragma once

#include "driver/job/step_run.h"
#include "driver/job/work_file.h"
#include "driver/remote/fault.h"
#include "driver/store/digest_cache.h"
#include "rules/compile/compile.h"
#include "rules/dispatch/dispatch.h"
#include "rules/link/description.h"
#include "rules/link/link.h"
#include "rules/spec/reason.h"

namespace kninja {

inline constexpr const char* kShareInstancesSwitch = "KNINJA_SHARE_INSTANCES";

/// Paths from the build directory, where Ninja runs.
inline constexpr std::string_view kPrivateFolder = ".kninja";
inline constexpr std::string_view kWorkFolder = ".kninja/work";
inline constexpr std::string_view kFailedFolder = ".kninja/failed";
inline constexpr std::string_view kTuneFolder = ".kninja/tune";
inline constexpr std::string_view kDigestFile = ".kninja/digests";

std::string job_file(std::string_view job);
std::string result_file(std::string_view job);
/// The build's own copy of a blob, which no collection can take away.
std::string object_file(const Digest& digest);
/// Where inline code lies for people and editors.
std::string inline_file(const Kernel& kernel);

struct ClusterSettings {
  std::string address;  ///< HOST:PORT. Empty if no cluster is set.
  std::string python;

  KNINJA_FIELDS(address, python)
};

struct JobContext {
  std::string root;
  std::string build_dir;
  StoreLocation store;
  Environment tool_environment;  ///< All that a compiler or linker gets.
  std::string temp_dir;
  std::string source_date_epoch;
  uint32_t jobs = 1;        ///< Edges at once.
  uint32_t local_jobs = 1;  ///< Compilers at once on this machine. Fewer if others help.
  uint64_t time_limit_ms = 0;
  uint64_t memory_limit = 0;  ///< 0 leaves it to the machine and its control groups.
  bool colors = true;
  bool independent = false;  ///< See Request.
  bool precompiles = true;
  bool verifies = false;  ///< KNINJA_VERIFY
  Strings launcher;
  bool uses_steps = true;  ///< KNINJA_STEPS
  bool reproducible = false;
  bool keeps_going = false;  ///< After a failure.
  bool shares_instances = false;
  ClusterSettings cluster;

  KNINJA_FIELDS(root, build_dir, store, tool_environment, temp_dir, source_date_epoch, jobs,
                time_limit_ms, memory_limit, colors, independent, precompiles, verifies, local_jobs,
                launcher, uses_steps, reproducible, keeps_going, shares_instances, cluster)
};

struct KernelAction {
  Kernel kernel;
  RecipeKey key;
  RecipeKey history_name;
  KeyParts parts;
  bool may_batch = true;
  Reason alone_reason;  ///< If the planner knows one.
  uint64_t expected_memory = 0;

  bool is_support = false;  ///< See KernelSpec.
  RecipeKey own_key;        ///< `key`, before --reproducible adds its batch to that.

  KNINJA_FIELDS(kernel, key, history_name, parts, may_batch, alone_reason, expected_memory,
                is_support, own_key)
};

enum class CompileMode : uint8_t {
  Shared,  ///< Compiles what no other process has compiled or is compiling.
  Whole,   ///< Takes all kernels from the store, or compiles them all: for the same bytes anywhere.
  Compare,  ///< Compiles all and stores nothing.
};

/// Kernels of one setup that may make one batch.
struct CompileJob {
  JobContext context;
  CompileSetup setup;
  KeyParts setup_parts;
  DeclaredFiles declared;
  CompileMode mode = CompileMode::Shared;
  std::vector<KernelAction> actions;
  /// By file name, the headers through which kernels reach the project's constants. They are in no
  /// key: a kernel that reads one has it among its inputs, as a variable of that name.
  Environment kernel_headers;

  /// Those of `setup_parts` that a C++ generator's own compile depends on.
  KeyParts generator_parts;
  Reason uncached_reason;  ///< If its flags forbid storing any result.
  uint64_t alike = 0;      ///< How many kernels the whole build compiles with this setup.

  KNINJA_FIELDS(context, setup, setup_parts, declared, mode, actions, kernel_headers,
                generator_parts, uncached_reason, alike)
};

struct LinkMember {
  std::string name;
  RecipeKey key;
  uint32_t group = 0;     ///< Into LinkJob::groups.
  std::string file;       ///< For a device-only library: see device_file_name().
  std::string aux_name;   ///< Its folder among its library's auxiliary files, if it has one.
  Strings named_outputs;  ///< See AuxNeeds.

  KNINJA_FIELDS(name, key, group, file, aux_name, named_outputs)
};

struct LinkJob {
  JobContext context;
  LinkSetup setup;
  KeyParts parts;  ///< All of its key but its objects and siblings.
  DeclaredFiles declared;
  Constants constants;
  Requirements requirements;
  std::vector<LinkMember> members;
  Strings siblings;  ///< Libraries of the project that it links, users before what they use.
  Strings sources;   ///< The jobs whose results hold its members and siblings.

  std::vector<IsaGroup> groups;

  bool has_dispatch() const {
    return std::ranges::any_of(groups, [](const IsaGroup& group) { return !group.list.empty(); });
  }

  KNINJA_FIELDS(context, setup, parts, declared, constants, requirements, members, siblings,
                sources, groups)
};

struct KernelResult {
  RecipeKey key;
  Record record;
  bool compiled = false;  ///< By this job.

  bool is_support = false;

  KNINJA_FIELDS(key, record, compiled, is_support)
};

/// Sends a build's results to the remote, once its other jobs have ended.
struct UploadJob {
  JobContext context;
  Strings sources;
  RecipeKey index;
  bool is_whole = true;  ///< Not a shard.
  bool has_warned = false;

  KNINJA_FIELDS(context, sources, index, is_whole, has_warned)
};

struct LibraryResult {
  std::string name;
  Digest digest;
  std::string path;  ///< Absolute, with the hashed name.

  std::string weights;  ///< Likewise its side file, or empty.

  KNINJA_FIELDS(name, digest, path, weights)
};

struct Failure {
  std::string summary;  ///< One line: what failed, and of what.
  std::string output;
  std::string command;  ///< For a shell, to see it fail again.

  std::vector<RecipeKey> kernels;  ///< Those that it is about, if not all of its job's.

  KNINJA_FIELDS(summary, output, command, kernels)
};

/// A stretch of work, for the trace. Nanoseconds on the wall clock.
struct TraceEvent {
  std::string name;
  std::string detail;
  int64_t begin = 0;
  int64_t end = 0;
  std::vector<StepRun> steps;  ///< Of a compile that ran in steps.

  KNINJA_FIELDS(name, detail, begin, end, steps)
};

struct JobResult {
  std::vector<KernelResult> kernels;
  std::vector<LibraryResult> libraries;
  Strings messages;  ///< kninja's own notes, and the linker's warnings.
  std::vector<Failure> failures;
  std::vector<TraceEvent> events;
  std::vector<KernelResult> links;  ///< The records of `libraries`.
  RemoteFaults remote_faults;

  void add(const JobResult& more);

  KNINJA_FIELDS(kernels, libraries, messages, failures, events, links, remote_faults)
};

}  // namespace kninja
