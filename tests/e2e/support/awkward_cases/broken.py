"""The last kernel of each case fails alone, but a batch could make it good."""

from .case import PLAIN, Case

BROKEN = {
    "macro": Case(["#define N 1\n" + PLAIN, "$ { return N; }"]),
    "leading_macro": Case(["#define N 1\n@" + PLAIN, "$ { return N; }"]),
    "variable": Case(["static int n; $ { return n; }", "$ { return n; }"]),
    "imported_variable": Case(["extern int n; " + PLAIN, "$ { return n; }"]),
    "type": Case(["typedef int word; " + PLAIN, "$ { word w = 0; return w; }"]),
    "tag": Case(["struct s { int n; }; " + PLAIN, "$ { return sizeof(struct s); }"]),
    "enumerator": Case(["enum { K }; " + PLAIN, "$ { return K; }"]),
    "enumerator_in_expression": Case(
        ["static char c[sizeof(enum { K })]; " + PLAIN, "$ { return K; }"]
    ),
    "return_type": Case(["typedef int word; " + PLAIN, "auto f() -> word; " + PLAIN]),
    "tag_declared_by_a_use": Case(["struct Node* head; " + PLAIN, "$ { Node* p = 0; return !p; }"]),
    "stray_brace": Case([PLAIN, PLAIN + " } namespace again {"]),
    "open_declaration": Case([PLAIN, PLAIN + " __extension__"]),
    "open_condition": Case([PLAIN, PLAIN + "\n#if 1\n"]),
    "open_comment": Case([PLAIN, PLAIN + " /*"]),
    "redefines_header_type": Case(
        [PLAIN, "struct s { int n; }; " + PLAIN], header="struct s { int n; };"
    ),
    "redefines_header_enumerator": Case([PLAIN, "static int K; " + PLAIN], header="enum { K };"),
    "conflicts_with_prototype": Case(
        ["$ { return f != 0; }", "float f; " + PLAIN], header="int f(void);"
    ),
    "ignored_warning": Case(
        ['#pragma GCC diagnostic ignored "-Wunused-variable"\n' + PLAIN, "$ { int n; return 0; }"],
        options={"flags": ["-Werror=unused-variable"]},
    ),
    "system_header_marker": Case(
        ['# 1 "vendor.h" 3\n' + PLAIN, "$ { int n; return 0; }"],
        options={"flags": ["-Werror=unused-variable"]},
    ),
    "error_in_prelude": Case(["#define OK\n@" + PLAIN, PLAIN], header="#ifndef OK\n#error\n#endif"),
    "missing_entry": Case([PLAIN, "int other(void) { return 0; }"], entry="kernel"),
}
