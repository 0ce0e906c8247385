#include "rules/package/cmake_lists.h"

#include "rules/package/cmake_text.h"

namespace kninja {
namespace {

/// Not the library's name, which may be one that CMake reserves, such as "all" or "test".
std::string target_of(const std::string& library) { return "kninja_" + library; }

bool needs_cpp(const ExportedLibrary& library) {
  return library.languages.upper_bound(Language::C) != library.languages.end();
}

std::string dependencies(const Strings& places, std::string_view separator) {
  Strings words;
  for (const std::string& place : places) {
    const bool spellable = std::ranges::all_of(place, [](char c) {
      return is_word_char(c) || (c & 0x80) != 0 || contains("-+.,/ ", {&c, 1});
    });
    words.push_back(spellable ? cmake_quote(place) : "\"${kninja_always}\"");
  }
  sort_unique(words);
  return words.empty() ? "" : cat(separator, join(words, separator));
}

/// The linker runs in the build directory, so a path in the tree is spelled from @ROOT@.
std::string linker_word(const std::string& word, const ExportedLibrary& library,
                        const TreeLayout& layout) {
  const auto protect = [](std::string_view text) { return replace_all(text, "@", "@AT@"); };
  for (const std::string& path : library.linked_paths) {
    if (!word.ends_with(path)) continue;
    const std::string option = word.substr(0, word.size() - path.size());
    if (is_one_of(option, {"", "-L", "-T", "@"}) || option.ends_with('='))
      return cat(protect(option), "@ROOT@/", protect(layout.relocated(path)));
  }
  return protect(word);
}

Expected<std::string> link_text(const ExportedLibrary& library, const TreeLayout& layout) {
  const bool links = is_linked(library.kind);
  const std::string start = cat(target_of(library.name), links ? " PRIVATE " : " INTERFACE ");
  std::string text;
  const auto link = [&](const std::string& items) {
    text += cat("target_link_libraries(", start, items, ")\n");
  };
  for (const std::string& sibling : library.siblings) link(target_of(sibling));
  KNINJA_ASSIGN(LinkWords words, split_link_flags(library.link));
  if (!words.driver.empty()) link(cmake_quote(join(words.driver, " ")));
  for (std::string& word : words.linker) word = linker_word(word, library, layout);
  if (!words.linker.empty())
    text += cat("kninja_link_file(", start, cmake_quote(response_text(words.linker)), ")\n");
  if (library.languages.contains(Language::Cuda))
    link("\"${KNINJA_CUDA_RUNTIME}\" -lrt -lpthread -ldl");
  if (library.languages.contains(Language::Hip)) link("\"${KNINJA_HIP_RUNTIME}\"");
  if (!links && needs_cpp(library)) link("${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES}");
  link(library.weights.empty() ? "-lm" : "-lm ${CMAKE_DL_LIBS}");
  return text;
}

std::string object_target_text(const ExportedLibrary& library) {
  const std::string target = target_of(library.name);
  const std::string path =
      cat("\"${PROJECT_BINARY_DIR}/", output_names(library.name, library.kind).stable(), "\"");
  return cat("add_custom_command(OUTPUT ", path, " COMMAND \"${CMAKE_LINKER}\" -r -o ", path,
             " ${objects}\n  DEPENDS ${objects} VERBATIM)\n", "add_custom_target(", target,
             ".o ALL DEPENDS ", path, ")\n", "add_library(", target, " INTERFACE)\n",
             "add_dependencies(", target, " ", target, ".o)\n", "target_link_libraries(", target,
             " INTERFACE ", path, ")\n", "install(FILES ", path, " DESTINATION lib)\n");
}

std::string linked_target_text(const ExportedLibrary& library) {
  const std::string target = target_of(library.name);
  std::string text =
      library.kind == LibraryKind::Executable
          ? cat("add_executable(", target, " ${objects})\n")
          : cat("add_library(", target, library.kind == LibraryKind::Shared ? " SHARED" : " STATIC",
                " ${objects})\n");
  text += cat("set_target_properties(", target, " PROPERTIES OUTPUT_NAME \"", library.name,
              "\" LINKER_LANGUAGE ", needs_cpp(library) ? "CXX" : "C", ")\n");
  if (!library.properties.empty())
    text +=
        cat("set_target_properties(", target, " PROPERTIES ", join(library.properties, " "), ")\n");
  return cat(text, "install(TARGETS ", target, " DESTINATION ",
             output_names(library.name, library.kind).folder, ")\n");
}

Expected<std::string> library_text(const ExportedLibrary& library, const TreeLayout& layout) {
  const std::string target = target_of(library.name);
  std::string text = "\nset(objects)\n";
  for (const ExportedLibrary::Object& object : library.objects) {
    text += cat("kninja_object(", object.stem, dependencies(object.inputs, " "),
                object.is_kernel ? " ${headers})\n" : ")\n");
  }
  text += library.kind == LibraryKind::Object ? object_target_text(library)
                                              : linked_target_text(library);
  KNINJA_ASSIGN(const std::string links, link_text(library, layout));
  text +=
      cat(links, library.kind == LibraryKind::Executable ? "add_executable(" : "add_library(",
          library.name, "::", library.name, " ALIAS ", target, ")\n", "target_include_directories(",
          target, " INTERFACE \"${PROJECT_SOURCE_DIR}/include\")\n");
  for (const std::string& header : library.headers)
    text += cat("install(FILES ", cmake_quote(header), " DESTINATION ",
                cmake_quote(parent_path(header)), ")\n");
  const CmakeMacros macros = cmake_macros(library.defines);
  for (const std::string& item : macros.definitions)
    text += cat("target_compile_definitions(", target, " INTERFACE ", item, ")\n");
  for (const std::string& item : macros.options)
    text += cat("target_compile_options(", target, " INTERFACE ", item, ")\n");
  if (library.weights.empty()) return text;
  return cat(text, "configure_file(", library.weights, " ", library.weights, " COPYONLY)\n",
             "install(FILES \"${PROJECT_BINARY_DIR}/", library.weights, "\" DESTINATION ",
             parent_path(library.weights), ")\n");
}

}  // namespace

Expected<std::string> cmake_lists_text(const std::vector<ExportedLibrary>& libraries,
                                       const Strings& headers, const TreeLayout& layout) {
  Strings languages;
  for (const ExportedLibrary& library : libraries) {
    for (const Language language : library.languages)
      languages.emplace_back(language_name(language));
  }
  sort_unique(languages);
  const bool cpp = std::ranges::any_of(libraries, needs_cpp);
  std::string text =
      cat("# Generated by kninja. Build with: cmake -S . -B build && cmake --build build\n"
          "cmake_minimum_required(VERSION 3.20)\n"
          "project(kernels LANGUAGES C",
          cpp ? " CXX" : "", ")\n\nset(kninja_languages ", join(languages, " "), ")\n",
          "set(kninja_root ", cmake_quote(layout.place(".")), ")\n",
          "include(cmake/project.cmake)\n\n"
          "set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY \"${PROJECT_BINARY_DIR}/lib\")\n"
          "set(CMAKE_LIBRARY_OUTPUT_DIRECTORY \"${PROJECT_BINARY_DIR}/lib\")\n"
          "set(CMAKE_RUNTIME_OUTPUT_DIRECTORY \"${PROJECT_BINARY_DIR}/bin\")\n"
          "list(APPEND CMAKE_INSTALL_RPATH \"$ORIGIN/../lib\")\n"
          "set(CMAKE_BUILD_WITH_INSTALL_RPATH TRUE)\n"
          "file(MAKE_DIRECTORY \"${PROJECT_BINARY_DIR}/lib\")\n"
          "add_link_options(LINKER:-z,noexecstack)\n"
          "set(headers",
          dependencies(headers, "\n  "), ")\n");
  for (const ExportedLibrary& library : libraries) {
    KNINJA_ASSIGN(const std::string part, library_text(library, layout));
    text += part;
  }
  return text;
}

}  // namespace kninja
