// A program that uses the C++ library. Its argument names a scenario; it exits 0 if all holds.
#include <dlfcn.h>
#include <kninja/entries.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

namespace {

void check(bool holds, const char* text) {
  if (!holds) throw std::logic_error(std::string("does not hold: ") + text);
}
#define CHECK(condition) check(condition, #condition)

kninja::Spec returning(const std::string& value, const std::string& before = "") {
  kninja::Spec spec;
  spec.sources = {
      {"#include <cmath>\n" + before + "\nextern \"C\" int kernel() { return " + value + "; }"}};
  return spec;
}

int value_of(const kninja::Future& future) { return future.get().function<int()>("kernel")(); }

std::string error_of(const kninja::Future& future) {
  try {
    future.get();
  } catch (const kninja::BuildError& error) {
    return error.what();
  }
  return "";
}

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

void wait_for_file(const char* path) {
  while (!std::filesystem::exists(path)) std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

void together() {
  std::vector<kninja::Spec> specs;
  specs.reserve(13);
  for (int i = 0; i < 12; ++i)
    specs.push_back(
        returning("helper()", "static int helper() { return " + std::to_string(i) + "; }"));
  specs.push_back(specs[3]);
  const std::vector<kninja::Future> futures = kninja::submit_all(specs);
  kninja::KernelCount last;
  for (const kninja::Future& future : futures)
    future.wait([&](kninja::KernelCount count) { last = count; });
  CHECK(last.done == last.total);
  for (int i = 0; i < 13; ++i) CHECK(value_of(futures[i]) == (i == 12 ? 3 : i));
  CHECK(futures[0].get().find("cos") == nullptr);
  std::cout << last.total;
}

void failures() {
  std::vector<kninja::Spec> specs = {returning("1"),
                                     returning("undeclared"),
                                     returning("3"),
                                     returning("4"),
                                     returning("5"),
                                     returning("6"),
                                     returning("also_bad"),
                                     returning("absent()", "int absent();"),
                                     returning("9", "#warning mind this")};
  specs[3].options = "isa: avx3";
  specs[4].sources[0] = {"", "missing.cpp"};
  specs[5].link = {"no_such_library"};
  const std::vector<kninja::Future> futures = kninja::submit_all(specs);
  CHECK(value_of(futures[0]) + value_of(futures[2]) + value_of(futures[8]) == 13);
  CHECK(has(error_of(futures[1]), ".cpp:3:") && has(error_of(futures[1]), "undeclared"));
  CHECK(!has(error_of(futures[1]), "also_bad") && has(error_of(futures[6]), "also_bad"));
  CHECK(has(error_of(futures[3]), "did you mean 'avx2'?"));
  CHECK(has(error_of(futures[4]), "'missing.cpp' does not exist"));
  CHECK(has(error_of(futures[5]), "'no_such_library' was not found"));
  CHECK(has(error_of(futures[7]), "undefined symbol"));
  CHECK(has(futures[8].warnings(), "mind this") && futures[0].warnings().empty());
}

void bad_specs() {
  const auto says = [](const kninja::Spec& spec, const std::string& text) {
    const std::string error = error_of(kninja::submit(spec));
    if (!has(error, text)) std::cerr << error << '\n';
    return has(error, text);
  };
  kninja::Spec spec;
  CHECK(says(spec, "has nothing in it"));
  spec.sources = {{"", "", "entry: f"}, {"", "", "{entry: f}"}};
  CHECK(says(spec, "<sources[1]>:1:9: error: duplicate symbol 'f'\n{entry: f}\n"));
  CHECK(says(spec, "the first is in <sources[0]>"));
  spec.sources = {{"int a;", "a.c"}};
  CHECK(says(spec, "'source' or 'code', not both"));
  spec.sources = {{""}};
  spec.options = "flags: [";
  CHECK(says(spec, "<options>:3:1: error: invalid YAML"));
  // A field takes the place of the same key in the options.
  spec.options = "defines: {1A: 1}";
  spec.defines = {{"A", "ends\\"}};
  CHECK(says(spec, "<defines>:1:1: error: a macro's value cannot end with a backslash\nends"));
  spec.flags = {std::string("-O\0002", 4)};
  CHECK(says(spec, "<flags>:1:3: error: a value cannot hold a NUL"));
}

void reload() {
  std::filesystem::create_directory("it's");
  std::ofstream("it's/k.c")
      << "#include <value.h>\nint calls;\nint kernel(void) { return VALUE + MORE + calls++; }";
  std::ofstream("it's/value.h") << "#define VALUE 10";
  kninja::Spec spec;
  spec.sources = {{"", "it's/k.c"}};
  spec.include_dirs = {"it's"};
  spec.defines = {{"MORE", "(sizeof \"a, b: c\" - 8)"}};
  std::string path;
  {
    const kninja::Library old = kninja::submit(spec).get();
    CHECK(old.function<int()>("kernel")() == 10);
    CHECK(kninja::submit(spec).compiled() == 0);
    std::ofstream("it's/value.h") << "#define VALUE 20";
    CHECK(value_of(kninja::submit(spec)) == 20);
    CHECK(old.function<int()>("kernel")() == 11);
    path = old.path();
    CHECK(::dlclose(::dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD)) == 0);
  }
  CHECK(::dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr);
}

void threads() {
  std::vector<std::thread> all;
  std::vector<int> sums(8);
  all.reserve(sums.size());
  for (int i = 0; i < 8; ++i) {
    all.emplace_back([&sums, i] {
      for (int round = 0; round < 6; ++round)
        sums[i] += value_of(kninja::submit(returning(std::to_string((i + round) % 3))));
    });
  }
  for (std::thread& thread : all) thread.join();
  CHECK(sums == std::vector<int>(8, 6));
}

/// The compiler waits for the file "go".
void forked() {
  const kninja::Future pending = kninja::submit(returning("7"));
  wait_for_file("started");
  const pid_t child = ::fork();
  std::ofstream("go") << "";
  if (child == 0) std::exit(value_of(pending) + value_of(kninja::submit(returning("8"))));
  int status = 0;
  CHECK(::waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 15);
  CHECK(value_of(pending) == 7);
}

void cancelled() {
  const std::vector<kninja::Future> futures = kninja::submit_all({returning("1"), returning("2")});
  wait_for_file("started");
  futures[0].cancel();
  CHECK(has(error_of(futures[0]), "cancelled"));
  CHECK(!futures[1].wait_for(std::chrono::milliseconds(300)));
  futures[1].cancel();
  pid_t compiler = 0;
  std::ifstream("started") >> compiler;
  while (std::filesystem::exists("/proc/" + std::to_string(compiler) + "/cwd"))
    std::this_thread::yield();
}

void host_state() {
  const auto state = [] {
    std::string text = std::filesystem::current_path();
    for (char** entry = environ; *entry != nullptr; ++entry) text += *entry;
    std::ifstream status("/proc/thread-self/status");
    for (std::string line; std::getline(status, line);) {
      // glibc catches a signal of its own once there are threads, above these bits.
      if (has(line, "SigIgn") || has(line, "SigCgt") || has(line, "SigBlk"))
        text += line.substr(line.size() - 7);
    }
    return text;
  };
  std::signal(SIGCHLD, SIG_IGN);
  const std::string before = state();
  CHECK(value_of(kninja::submit(returning("5"))) == 5);
  CHECK(has(error_of(kninja::submit(returning("bad"))), "bad"));
  CHECK(state() == before);
}

void tuned() {
  kninja::Spec spec;
  spec.sources = {{"", "scale.c",
                   "entry: scale, variants: {SPEED: [1, 2]}, dispatch: {fallback: {SPEED: 2}}, "
                   "tune: {harness: harness.c, shapes: [{n: 8}]}"}};
  const kninja::Timings timings = kninja::tune(spec).shapes.at(0);
  CHECK(timings.winner()->candidate == "SPEED=1");
  kninja::put_timings({timings.key, {{"by hand", 100}}});
  CHECK(kninja::get_timings(timings.key).timings.at(2).candidate == "by hand");

  kninja::store_entry({"graph", {{"dtype", "f32"}}},
                      {"n <= 8", "payload", {spec}, {timings.key}, 60});
  const kninja::Found found = kninja::find_entry({"graph", {{"dtype", "f32"}}}, {{"n", 8}});
  CHECK(found.status == kninja::Found::Status::Hit && found.payload == "payload");
  CHECK(has(found.kernels.at(0).get().function<const char*(int)>("scale_variant")(8), "SPEED=1"));
  CHECK(has(kninja::explain_entry({"graph", {{"dtype", "f16"}}}, {{"n", 8}}), "'dtype' changed"));
}

void package() { std::cout << kninja::Library::open("ops.tar").function<int()>("kernel")(); }

}  // namespace

int main(int /*count*/, char** arguments) try {
  const std::map<std::string, void (*)()> scenarios = {
      {"together", together},   {"failures", failures},     {"bad_specs", bad_specs},
      {"reload", reload},       {"threads", threads},       {"forked", forked},
      {"cancelled", cancelled}, {"host_state", host_state}, {"package", package},
      {"tuned", tuned}};
  scenarios.at(arguments[1])();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
