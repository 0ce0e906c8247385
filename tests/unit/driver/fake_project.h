// A project in a temporary folder. Its compiler is a few lines of shell, which answer the probes.
#pragma once

#include "driver/base/scratch.h"
#include "driver/manifest/manifest.h"
#include "driver/plan/planner.h"

namespace kninja {

class FakeProject {
 public:
  FakeProject() {
    set_compiler("");
    environment = {{"PATH", path("tools")},
                   {"CC", path("tools/cc")},
                   {"CXX", path("tools/cc")},
                   {"KNINJA_CACHE_DIR", path("cache")},
                   {"KNINJA_PRECOMPILE", "0"}};
    request.build_dir = path("out");
    request.jobs = 2;
  }

  std::string path(std::string_view name) const { return join_path(scratch_.path(), name); }

  void write(std::string_view name, std::string_view text, mode_t mode = 0644) const {
    const std::string file = join_path(root, name);
    llvm::cantFail(make_directories(std::string(parent_path(file))));
    llvm::cantFail(write_file(file, text, mode));
  }

  /// `on_compile` is shell text for all that is no probe.
  void set_compiler(std::string_view on_compile) const {
    write(path("tools/cc"),
          cat("#!/bin/sh\n", R"(case " $* " in
                *" -### "*) echo "Target: x86_64-linux-gnu"; echo "gcc version 1"; exit ;;
                *" -dM "* | *" -print-"*) echo nothing; exit ;;
              esac
              )",
              on_compile, "\n"),
          0755);
  }

  /// `libraries` is what stands under that key in the manifest, in flow style.
  ProjectSpec spec(std::string_view libraries) const {
    write("kninja.yaml", cat("libraries: {", libraries, "}"));
    return llvm::cantFail(load_manifest(join_path(root, "kninja.yaml"), request.build_dir));
  }

  std::unique_ptr<Planner> planner(std::string_view libraries) const {
    return llvm::cantFail(Planner::create(request, spec(libraries), environment));
  }

 private:
  Scratch scratch_ = llvm::cantFail(Scratch::create("/tmp"));

 public:
  std::string root = path("project");
  Environment environment;
  Request request;
};

}  // namespace kninja
