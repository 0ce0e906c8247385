// The ways in which compilers pack several words into one, or into a file.
#pragma once

#include "toolchains/support/text.h"

namespace kninja::options {

/// The words of clang's configuration file in `folder`, with its response files named from there.
Strings split_config_file(std::string_view text, std::string_view folder);

/// The words of nvcc's option file. Nothing if it has quoting whose meaning is in doubt.
std::optional<Strings> split_option_file(std::string_view text);

/// At every comma, as for -Wp, and -Wl. Empty pieces stay.
Strings split_commas(std::string_view text);

/// The items of an nvcc list, as typed. A comma after a backslash or between double quotes is part
/// of its item.
Strings split_nvcc_list(std::string_view text);
/// What an item stands for: it loses its backslashes, and keeps its quotes.
std::string nvcc_item_value(std::string_view item);

/// The item that stands for `value`.
std::string nvcc_item(std::string_view value);

/// The words that a tool gets from a list such as -Xcompiler's, which nvcc hands to a shell.
Strings nvcc_tool_words(std::string_view list);
/// The list that gives a tool this one word.
std::string nvcc_tool_list(std::string_view word);

}  // namespace kninja::options
