"""Cases in which a name could find something else in a batch, or an address could be shared."""

from .case import OPAQUE, PLAIN, Case, each, ordinary

MATHS = {"link": ["m"]}


def own_address(name, header, expression):
    """One kernel gives an address from the header, and the other compares it with its own."""
    get = f"void* address_of_{name}(void)"
    return Case(
        [
            f"{get} {{ return (void*)({expression}); }} {PLAIN}",
            f"{get}; $ {{ return address_of_{name}() == (void*)({expression}); }}",
        ],
        [0, 0],
        header,
    )


def beside_another(header, source, expected):
    return Case([source, PLAIN], [expected, 0], header)


BOTH = {
    "address_of_text": own_address("text", 'static const char none[] = "";', "none"),
    "address_of_struct": own_address("struct", "static const struct { int n; } nil = {0};", "&nil"),
    "address_of_inner_constant": own_address(
        "inner",
        "static inline const int* nil(void) { static const int n = 1; return &n; }",
        "nil()",
    ),
    "address_through_a_call": own_address(
        "call",
        f"static const int n = 1; {OPAQUE} static const int* nil(void) {{ return &n; }}",
        "nil()",
    ),
    "address_in_a_table": own_address(
        "table", "static const int n = 1; static const int* const volatile at[] = {&n};", "at[0]"
    ),
    "address_of_function": own_address("function", "static void nop(void) {}", "nop"),
    "table_of_each": ordinary(
        "static volatile int i = `; $ { return table[i]; }",
        header="static const int table[] = {0, 1, 2};",
    ),
    "imports_differ_in_type": Case(
        [
            "int two_words[2] = {3, 4}; " + PLAIN,
            "extern int two_words[]; $ { return two_words[1]; }",
            "extern int two_words[2]; $ { return two_words[0]; }",
        ],
        [0, 4, 3],
        batches=True,
    ),
    "announced_with_attributes": Case(
        ["int announced(int n) { return n; } $ { return announced(1); }", PLAIN],
        [1, 0],
        '__attribute__((visibility("hidden"))) int announced(int);',
        batches=True,
    ),
    "header_calls_prototype": Case(
        ["int called_back(void) { return 5; } " + PLAIN, "$ { return call(); }"],
        [0, 5],
        "int called_back(void); static inline int call(void) { return called_back(); }",
    ),
    "header_has_inner_extern": Case(
        ["int far_away = 5; " + PLAIN, "$ { return peek(); }"],
        [0, 5],
        "static inline int peek(void) { extern int far_away; return far_away; }",
    ),
    "name_is_a_parameter": ordinary(
        "static int count = `; $ { return same(count); }",
        header="static inline int same(int count) { return count; }",
    ),
    "name_is_built_by_a_macro": ordinary(
        "HELPER(`) $ { return own_helper(); }",
        header="#define HELPER(n) static int own_##helper(void) { return n; }",
    ),
    "comparisons_among_declarators": Case(
        each("enum { A = 1, B = 2 }; static int a = A < B, n = ` * 2 > 1; $ { return a + n; }"),
        [2, 2],
    ),
}

C = {
    "shadows_a_builtin": Case(
        [
            "static float tanhf(float x) { return x / 2; } static volatile float one = 1;\n"
            "$ { return 100 * tanhf(one); }",
            "static volatile float one = 1; $ { return 100 * __builtin_tanhf(one); }",
        ],
        [50, 76],
        options=MATHS,
    ),
    "shadows_what_the_compiler_calls": Case(
        [
            "static void* memset(void* p, int c, __SIZE_TYPE__ n) { return (char*)p + c + n; }\n"
            "$ { return memset(0, 0, 0) == 0; }",
            "static char big[4096] = {7}; static volatile int n = 4096;\n"
            "$ { for (int i = 0, m = n; i < m; ++i) big[i] = 0; return big[0]; }",
        ],
        [1, 0],
    ),
    "tag_behind_attribute": ordinary(
        "struct a { struct __attribute__((packed)) b { char c[`]; } b; };\n"
        "$ { return sizeof(struct b); }"
    ),
}

HALVE = "template <class T> requires (sizeof(T) == 8) && Any<T> T halve(T x) { return x / 2; }"
CPP = {
    "opened_overload_beside_a_struct": beside_another(
        "#include <algorithm>\ninline int max(int a, int b) { return a < b ? b : a; }\n"
        "template <class T> T larger(T a, T b) { return max(a, b); }",
        "using namespace std; struct Any {}; $ { return 10 * max(1.5f, 2.5f); }",
        25,
    ),
    "constrained_overload": beside_another(
        "template <class T> concept Any = true;\n" + HALVE,
        "static int halve(int n) { return n / 2; } $ { return 10 * halve(5.0); }",
        25,
    ),
    "own_constrained_overload": Case(
        each("template <class T> concept Any = true;\n" + HALVE + " $ { return 10 * halve(5.0); }"),
        [25, 25],
        "inline int halve(int n) { return n / 2; }",
    ),
    "later_overload_through_own_type": beside_another(
        "typedef float real; inline int area(const void*, real) { return 1; }\n"
        "template <class T> int total(const T& s) { return area(&s, real(2)); }\n"
        "template <class T> int area(const T*, real) { return 2; }",
        "struct Shape {}; $ { return total(Shape()); }",
        2,
    ),
    "call_finds_a_headers_namespace": Case(
        each("static int norm(int) { return `; } $ { return norm(lib::V()); }"),
        [9, 9],
        "namespace lib { struct V { operator int() { return 0; } };\n"
        "inline int norm(V) { return 9; } }",
    ),
    "call_finds_a_friend": Case(
        each("static int norm(int) { return `; } $ { return norm(V()); }"),
        [9, 9],
        "struct V { operator int() { return 0; } friend int norm(V) { return 9; } };",
    ),
    "name_is_inherited": Case(
        each(
            "constexpr int width = `; struct D : B { int get() { return width; } };\n"
            "$ { return D().get(); }"
        ),
        [9, 9],
        "struct B { int width = 9; };",
    ),
    "header_looks_for_a_member": Case(
        each("constexpr int lanes = `; struct D { enum { lanes = 4 }; }; $ { return of<D>(); }"),
        [4, 4],
        "template <class T> int of() { if constexpr (requires { T::lanes; }) return 4; return 0; }",
    ),
    "name_is_in_an_opened_namespace": Case(
        each(
            "constexpr int rank = `; namespace lib { static int get() { return rank; } }\n"
            "$ { return lib::get(); }"
        ),
        [9, 9],
        "namespace lib { enum { rank = 9 }; }",
    ),
    "directive_stays_in_force": Case(
        ["using namespace lib; $ { return pick(0); }", *each("$ { return pick(0); }")],
        [9, 1, 1],
        "inline int pick(long) { return 1; } namespace lib { inline int pick(int) { return 9; } }",
    ),
    "same_opening": ordinary(
        "using namespace lib; using T = int; using lib::pick; $ { return pick(T(`)); }",
        header="namespace lib { inline int pick(int n) { return n; } }",
    ),
    "opened_namespace_is_shared": Case(
        [
            "namespace detail { inline int one() { return 1; } } using namespace detail;\n"
            "$ { return one(); }",
            "namespace detail { inline int pick(int) { return 9; } }\n"
            "inline int pick(long) { return 2; } $ { return pick(0); }",
        ],
        [1, 2],
    ),
    "shared_namespace": ordinary(
        "namespace ops::detail { constexpr int n = `; } $ { return ops::detail::n; }"
    ),
    "hidden_friends": ordinary(
        "struct V { int n; friend V operator+(V a, V b) { return {a.n + b.n}; } };\n"
        "$ { return (V{`} + V{0}).n; }"
    ),
    "members_out_of_line": ordinary(
        "namespace { struct S { S(); int get(); int n; }; S::S() : n(`) {} }\n"
        "int S::get() { return n; } $ { return S().get(); }"
    ),
    "announced_in_a_namespace": Case(
        [
            "int lib::first() { return 1; } $ { return lib::first(); }",
            "namespace lib { int second() { return 2; } } $ { return lib::second(); }",
        ],
        [1, 2],
        "namespace lib { int first(); int second(); }",
        batches=True,
    ),
    "live_assertion": ordinary("$ { assert(` > 0); return `; }", header="#include <cassert>"),
    "header_names_enumerator": Case(
        each("enum Colour { red }; $ { return size<red>(); }"),
        None,
        "template <auto> constexpr int size() { return sizeof __PRETTY_FUNCTION__; }",
    ),
    "initialiser_counts_in_a_header": Case(
        ["static int id = next(); $ { return id; }", "$ { return next(); }"],
        [1, 1],
        "static int n; static int step() { return ++n; } static int next() { return step(); }",
    ),
}
