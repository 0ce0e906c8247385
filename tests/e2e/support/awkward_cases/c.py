"""Cases in C. Those in BOTH are C++ too."""

from .case import OPAQUE, PASTE, PLAIN, QUOTE, SIZE, Case, each, ordinary, per_file


def packing(before):
    return Case([before + SIZE, SIZE], [5, 8])


BOTH = {
    # Names that collide.
    "helper": ordinary("static int helper(void) { return `; } $ { return helper(); }"),
    "entry": ordinary("$ { return `; }", entry="kernel"),
    "types": ordinary("typedef struct acc { char c[`]; } acc_t; $ { return sizeof(acc_t); }"),
    "enumerator": ordinary("enum { TILE = ` }; $ { return TILE; }"),
    "table": ordinary("static const int table[] = {0, `}; $ { return table[1]; }"),
    "state": ordinary("static int n; $ { return n += `; }"),
    "inner_state": ordinary("$ { static int n; return n += `; }", entry="kernel"),
    "thread_state": ordinary("static __thread int n; $ { return n += `; }"),
    "pointer": ordinary(
        "static int one(void) { return `; } static int (*f)(void) = one; $ { return f(); }"
    ),
    "entry_is_a_field": ordinary(
        "$ { struct p p = {`}; return p.kernel; }",
        header="struct p { int kernel; };",
        entry="kernel",
    ),
    "helper_is_a_field": Case(
        each("static int x = `; $ { struct p p = {10}; return X(p) + x; }"),
        [11, 12],
        "struct p { int x; };\n#define X(p) p.x",
    ),
    "helper_is_an_attribute": Case(
        each(
            "static int packed = `; struct __attribute__((packed)) s { char c; int i; };\n"
            "$ { return sizeof(struct s) + packed; }"
        ),
        [6, 7],
    ),
    "helper_is_quoted": Case(
        each("static int n = `; $ { return sizeof STR(n) + n; }"), [3, 4], QUOTE
    ),
    "helper_is_pasted": Case(
        each("static int n = `, n2 = 10; $ { return CAT(n, 2) + n; }"), [11, 12], PASTE
    ),
    "helper_is_tested": Case(
        each("static int n = `;\n#ifdef n\n#error\n#endif\n$ { return n; }"), [1, 2]
    ),
    "name_is_pasted_in_a_condition": Case(
        each(
            "typedef short half;\n#define TYPE half\n#define IS_half 1\n#if CAT(IS_, TYPE)\n"
            "$ { return `; }\n#else\n$ { return 0; }\n#endif"
        ),
        [1, 2],
        PASTE,
    ),
    "calls_another_kernel": Case(
        [
            "int shared_by_two(void) { return 5; } $ { return 1; }",
            "int shared_by_two(void); $ { return shared_by_two(); }",
            "static int shared_by_two(void) { return 7; } $ { return shared_by_two(); }",
        ],
        [1, 5, 7],
    ),
    "reads_another_kernel": Case(
        ["int level = 5; $ { return level++; }", "extern int level; $ { return level; }"], [5, 6]
    ),
    "prototype_in_header": Case(
        ["int declared(void) { return 5; } $ { return 1; }", "$ { return declared(); }", PLAIN],
        [1, 5, 0],
        "int declared(void);",
    ),
    # Preprocessor state.
    "macro": ordinary("#define N `\n$ { return N; }"),
    "leading_macro": ordinary("#define N `\n@$ { return N; }"),
    "macro_default": ordinary("#ifndef N\n#define N `\n#endif\n$ { return N; }"),
    "undefined_macro": Case(
        ["#undef N\n#define N 1\n$ { return N; }", "$ { return N; }"], [1, 9], "#define N 9", True
    ),
    "keyword_macro": Case(
        ["#define float double\n$ { return sizeof(float); }", "$ { return sizeof(float); }"], [8, 4]
    ),
    "pushed_macro": Case(
        [
            '#pragma push_macro("N")\n#undef N\n#define N 1\n$ { return N; }',
            '#pragma pop_macro("N")\n$ { return N; }',
        ],
        [1, 9],
        "#define N 9",
    ),
    "pushed_by_header_macro": Case(
        ["PUSH\n" + PLAIN, "#undef N\n#define N 1\nPOP\n$ { return N; }"],
        [0, 1],
        QUOTE + '#define N 9\n#define PUSH _Pragma(STR(push_macro("N")))\n'
        '#define POP _Pragma(STR(pop_macro("N")))',
    ),
    "digraph": Case(each(" %:ifndef N\n %:define N `\n %:endif\n$ { return N; }"), [1, 2]),
    "split_directive": Case(
        each("#ifndef NN\n#def\\\nine N\\\nN `\n#endif\n$ { return NN; }"), [1, 2]
    ),
    "ends_in_a_comment": ordinary("$ { return `; } // \\"),
    "byte_order_mark": ordinary(
        "\ufeff@\r\n#define N \\\r\n`\r\n$ { return N + __LINE__ - 5; }\r\n"
    ),
    "carriage_returns": Case(each("#ifndef N\r#define N `\r#endif\r$ { return N; }\r"), [1, 2]),
    "pack": packing("#pragma pack(1)\n"),
    "pack_operator": packing('_Pragma("pack(1)")\n'),
    "visibility": Case(["$ { return 1; }\n#pragma GCC visibility push(hidden)\n", PLAIN], [1, 0]),
    "poison": Case(["#pragma GCC poison n\n" + PLAIN, "$ { int n = 3; return n; }"], [0, 3]),
    "diagnostic": ordinary('#pragma GCC diagnostic ignored "-Wunused"\n$ { return `; }'),
    "unroll": ordinary(
        "$ { int n = 0;\n#pragma GCC unroll 2\nfor (int i = 0; i < `; ++i) ++n; return n; }"
    ),
    # Macros that a header reads.
    "header_tests_macro": Case(
        ["#define WIDE\n@$ { return sizeof(word); }", *each("$ { return sizeof(word); }")],
        [8, 4, 4],
        "#ifdef WIDE\ntypedef long word;\n#else\ntypedef int word;\n#endif",
    ),
    "header_expands_macro": Case(
        each("#define N `\n@$ { return get(); }", 1, 2, 1),
        [1, 2, 1],
        "static inline int get(void) { return N; }",
    ),
    "header_pastes_macro": Case(
        each("#define NN `\n@$ { return get(); }"),
        [1, 2],
        PASTE + "enum { value = CAT(N, N) }; static inline int get(void) { return value; }",
    ),
    "header_redefines_macro": Case(
        each("#define N `\n@$ { return N; }"), [9, 9], "#undef N\n#define N 9"
    ),
    "defined_in_leading_macro": Case(
        each("#define HAS defined(A)\n#define `\n@$ { return n; }", "A", "B"),
        [1, 2],
        "#if HAS\nenum { n = 1 };\n#else\nenum { n = 2 };\n#endif",
    ),
    "probe_in_header_macro": Case(
        each("#if HAS\n$ { return `; }\n#else\n$ { return 0; }\n#endif"),
        [1, 2],
        '#define HAS (__has_include("0.c") || __has_include("0.cpp"))',
    ),
    "header_twice": Case(
        each("#define X(n) enum { n = ` };\n@#undef X\n#define X(n) + n\n$ { return 0\n@; }"),
        [2, 4],
        "X(a) X(b)",
    ),
    "computed_include": Case(each('#define H "h.h"\n@#include H\n$ { return `; }'), [1, 2]),
    "probe": Case(
        each('#if __has_include("0.c") || __has_include("0.cpp")\n$ { return `; }\n#endif'), [1, 2]
    ),
    # State and initialisers.
    "header_variable": per_file("static int n; static inline int next(void) { return ++n; }"),
    "header_inner_variable": per_file("static inline int next(void) { static int n; return ++n; }"),
    "header_thread_variable": per_file("static __thread int n;\n#define next() ++n"),
    "header_array_of_pointers": per_file(
        "static const char* p[1]; "
        'static inline int next(void) { return p[0] ? 2 : (p[0] = "", 1); }'
    ),
    "header_parenthesised_variable": per_file(
        "typedef int count; static count (n);\n#define next() ++n"
    ),
    "header_constant": ordinary(
        "$ { return table[`]; }", header="static const int table[] = {0, 1, 2};"
    ),
    "header_state_unused": ordinary(
        "$ { return `; }", header="static inline int next(void) { static int n; return ++n; }"
    ),
    "header_constructor": Case(
        ["int loads; $ { return loads; }", "$ { return loads; }"],
        [2, 2],
        "extern int loads; __attribute__((constructor)) static void on_load(void) { ++loads; }",
    ),
    "constructor": Case(
        each(
            "static int n; __attribute__((constructor)) static void init(void) { n += `; }\n"
            "$ { return n; }"
        ),
        [1, 2],
    ),
    "weak": Case(
        [
            "__attribute__((weak)) int tuned(void) { return 1; } $ { return tuned(); }",
            "int tuned(void) { return 2; } " + PLAIN,
            PLAIN,
        ],
        [2, 0, 0],
    ),
    "assembler_state": Case(
        each(
            '$ { int n; __asm__(".ifndef k\\n.set k, `\\n.endif\\n'
            '" : "=r"(n) : "0"(`)); return n; }'
        ),
        [1, 2],
    ),
    "assembler_name": Case(
        each('static volatile int n __asm__("label") = `; $ { return n; }'), [1, 2]
    ),
    "top_level_assembly": Case(each('__asm__(".set k, `"); $ { return `; }'), [1, 2]),
    # Position and count.
    "line": Case(
        ["\n\n$ { return __LINE__; }", "/*\n*/ @$ { return __LINE__; }"], [4, 3], batches=True
    ),
    "line_directive": Case(["#line 70\n$ { return __LINE__; }", "$ { return __LINE__; }"], [70, 2]),
    "line_before_include": Case(each("#line `0\n@$ { return __LINE__; }"), [11, 21]),
    "counter": Case(each("$ { return __COUNTER__; }"), [0, 0]),
    "counter_in_macro": Case(
        each("$ { return ID; }"), [1, 1], "enum { first = __COUNTER__ };\n#define ID __COUNTER__"
    ),
    "file": Case(each("$ { return sizeof __FILE__; }"), batches=True),
    "header_file": Case(each("$ { return size; }"), None, "enum { size = sizeof __FILE__ };"),
    "base_file": Case(each("$ { return sizeof __BASE_FILE__; }")),
    "header_base_file": Case(
        each("$ { return size; }"), None, "enum { size = sizeof __BASE_FILE__ };"
    ),
    "include_level": Case(
        each("$ { return __INCLUDE_LEVEL__ + depth; }"),
        [1, 1],
        "enum { depth = __INCLUDE_LEVEL__ };",
    ),
    "function_name": Case(each("$ { return sizeof __func__; }"), [7, 7], entry="kernel"),
    "helper_name": Case(
        each("static int f(void) { return sizeof __func__; } $ { return f(); }"), [2, 2]
    ),
    "reserved_prefix": Case(
        [
            "static int kninja_m1_n = 1; $ { return kninja_m1_n; }",
            *each("static int n = `; $ { return n; }"),
        ],
        [1, 1, 2],
    ),
    "large_source": Case([f"/* {'x' * 300_000} */ {PLAIN}", PLAIN], [0, 0]),
}

C = {
    "nested_tag": ordinary(
        "struct a { struct b { char c[`]; } b; enum { K = ` } k; };\n"
        "$ { return sizeof(struct b) * K / `; }"
    ),
    "tentative": ordinary("static int n; static int n = `; $ { return n; }"),
    "old_style": Case(each("static int f(x) int x; { return x; } $ { return f(`); }"), [1, 2]),
    "tag_in_expression": Case(
        each("static int n = sizeof(struct t { char c[`]; }); $ { return n; }"), [1, 2]
    ),
    "imports_differ": Case(
        [
            "int abs(int); $ { return abs(-1); }",
            "static int abs(int x) { return x; } $ { return abs(-2); }",
        ],
        [1, -2],
    ),
    "own_library_function": Case(
        [
            f"{OPAQUE} static float cbrtf(float x) {{ return x + 7; }} static volatile float v;\n"
            f"$ {{ return cbrtf(v); }}",
            "static volatile float w = 8; $ { return __builtin_cbrtf(w); }",
        ],
        None,
        options={"link": ["m"]},
    ),
    "inner_declaration": Case(
        [
            "$ { extern int tick(void) __attribute__((const)); return 0; }",
            "$ { extern int tick(void); return tick() + tick(); }",
            "/* In another batch. */\n@#include <stddef.h>\n"
            "int tick(void) { static int n; return ++n; } " + PLAIN,
        ],
        [0, 3, 0],
    ),
    "completes_tag": Case(
        each(
            "struct impl { int n; }; $ { return _Generic((struct impl*)0, handle: `, default: 0); }"
        ),
        [1, 2],
        "typedef struct impl* handle;",
    ),
    "compound_literal": per_file("static int* const p = (int[]){0};\n#define next() ++*p"),
}
