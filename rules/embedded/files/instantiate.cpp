// A plug-in for g++, loaded only while a prefix is precompiled. g++ instantiates function templates
// at the end of a source, so a precompiled header holds only the list of those to come. This has it
// work through that list first, as clang's -fpch-instantiate-templates does.
//
// It declares what it uses, so g++'s plug-in headers need not be installed. A g++ that lacks one of
// these does not load it.
//
// g++ loads only plug-ins whose licence is compatible with the GPL. So for this file alone:
// SPDX-License-Identifier: MIT

#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming)
union tree_node;
enum insert_option { NO_INSERT };

void instantiate_pending_templates(int retries);
const char* cxx_printable_name(tree_node* declaration, int verbosity);
// The variables that are initialised as a program or a thread starts.
extern tree_node* static_aggregates;
extern tree_node* tls_aggregates;

extern "C" {
int plugin_is_GPL_compatible;
int get_named_event_id(const char* name, insert_option insert);
void register_callback(const char* plugin, int event, void (*call)(void*, void*), void* data);
}
// NOLINTEND(readability-identifier-naming)

static void after_declaration(void* declaration, void* /*data*/) {
  const char* name = cxx_printable_name(static_cast<tree_node*>(declaration), 0);
  if (__builtin_strcmp(name, "kninja_end_of_prefix") != 0) return;
  const tree_node* const before[] = {static_aggregates, tls_aggregates};
  instantiate_pending_templates(0);
  // Such an instance would be initialised before a source's own variables, not after them.
  if (static_aggregates != before[0] || tls_aggregates != before[1]) std::exit(1);
}

extern "C" int plugin_init(void* /*arguments*/, void* /*version*/) {
  const int event = get_named_event_id("PLUGIN_FINISH_DECL", NO_INSERT);
  if (event < 0) return 1;
  register_callback("instantiate", event, after_declaration, nullptr);
  return 0;
}
