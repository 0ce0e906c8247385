"""Cases in which one kernel could reach the next by a road that names do not show."""

from .case import NEXT, OPAQUE, PLAIN, Case, each

COUNTER = "static int n; static inline int set(int to) { return n = to; }\n"
CLIP = "namespace lib { inline int clip(int) { return 9; } }"

CPP = {
    "variable_as_a_template_argument": Case(
        each(
            "static constexpr int config = `; $ { constexpr int n = length<config>(); return n; }"
        ),
        header="template <auto& V> constexpr int length() { return sizeof(__PRETTY_FUNCTION__); }",
    ),
    "tag_that_its_use_declares": Case(
        [
            "using A = Counter<struct Tag>; $ { return A::next(); }",
            "namespace b { using B = Counter<struct Tag>; } $ { return b::B::next(); }",
        ],
        [1, 1],
        "template <class T> struct Counter { static int next() { static int n; return ++n; } };",
    ),
    "header_pastes_the_name_of_a_macro": Case(
        each("#define CONFIG_FAST `\n@$ { return fast(); }", 1, 0),
        [1, 0],
        "#define IS_1 0,\n#define SECOND(a, b, ...) b\n#define PICK(x) SECOND(x 1, 0, 0)\n"
        "#define PASTE(v) PICK(IS_##v)\n#define ON(x) PASTE(x)\n#define HAS(f) ON(CONFIG_##f)\n"
        "static inline int fast() { return HAS(FAST); }",
    ),
    "headers_constant_named_like_own_function": Case(
        [
            "$ { last = key<float>(); return 1; }",
            "static int id(int x) { return x; } $ { return id(last == key<float>()); }",
        ],
        [1, 1],
        "template <class T> const void* key() { static const char id = 0; return &id; }\n"
        "inline const void* last;",
    ),
    "namespace_of_the_same_name_elsewhere": Case(
        [
            "namespace ops::detail { static int one() { return 1; } } " + PLAIN,
            "namespace ops { static int go() { using namespace detail; return width(1); } }\n"
            "namespace gemm::detail {} $ { return ops::go(); }",
        ],
        [0, 4],
        "inline int width(double) { return 8; }\n"
        "namespace detail { inline int width(int) { return 4; } }",
    ),
    "class_from_a_macro": Case(
        each("DEFINE(`) $ { int (*volatile call)() = Op::get; return call(); }"),
        header="#define DEFINE(n) struct Op { static int get() { return n; } };",
    ),
    "length_of_a_name_with_a_parameter": Case(
        [
            "constexpr int N = 4;\n"
            "template <int N> int f() { return sizeof(__PRETTY_FUNCTION__); }\n"
            "$ { return f<N>(); }",
            "constexpr int N = 2; $ { return N; }",
        ]
    ),
    "length_of_a_name_in_a_header": Case(
        ["struct Acc {}; $ { return length<Acc>(); }"] * 2,
        header="template <class T> int length() {\n"
        "return sizeof(__extension__ __PRETTY_FUNCTION__); }",
    ),
    "two_initialisers_count_in_a_header": Case(
        each("static int id = next(); $ { return id; }"),
        [1, 1],
        "static int n; static inline int next() { return ++n; }",
    ),
    "initialiser_sets_a_headers_static": Case(
        ["static int old = set(5); " + PLAIN, "$ { return get(); }"],
        [0, 0],
        COUNTER + "static inline int get() { return n; }",
    ),
    "thread_initialisers_run_together": Case(
        [
            "static thread_local Ctx spare; " + PLAIN,
            "static thread_local Ctx c; $ { return c.id; }",
        ],
        [0, 1],
        "inline int made; struct Ctx { int id = ++made; };",
    ),
    "header_state_for_a_gpu_type": Case(
        [NEXT, NEXT],
        [1, 1],
        "struct __nv_bfloat16; template <class T> static int& slot() { static int n; return n; }\n"
        "template <class T = __nv_bfloat16> static int next() { return ++slot<T>(); }",
    ),
    "qualified_call_of_own_function": Case(
        each("using namespace lib; static int clip(int) { return `; } $ { return ::clip(0); }"),
        [1, 2],
        CLIP,
    ),
    "qualified_call_in_own_namespace": Case(
        each(
            "namespace mine { using namespace lib; static int clip(int) { return `; } }\n"
            "$ { return mine::clip(0); }"
        ),
        [1, 2],
        CLIP,
    ),
    "specialises_through_an_alias": Case(
        [
            "using B = Box<int>; template <> inline int B::get() { return 2; }\n"
            "$ { return B::get(); }",
            "$ { return Box<int>::get(); }",
        ],
        [2, 1],
        "template <class T> struct Box { static int get() { return 1; } };",
    ),
    "specialises_through_a_namespace_alias": Case(
        [
            "namespace l = lib; template <> struct l::Tile<int> { enum { n = 2 }; };\n"
            "$ { return l::Tile<int>::n; }",
            "$ { return lib::Tile<int>::n; }",
        ],
        [2, 1],
        "namespace lib { template <class T> struct Tile { enum { n = 1 }; }; }",
    ),
    "name_is_in_an_opened_enum": Case(
        each(
            "static const int Sum = `; static int own() { return Sum; }\n"
            "$ { using enum lib::Op; return int(Sum) * 10 + own(); }"
        ),
        [71, 72],
        "namespace lib { enum class Op { Sum = 7 }; }",
    ),
    "header_looks_for_a_member_template": Case(
        each(
            "static int scaled(int n) { return n * `; }\n"
            "struct Op { template <int N> int scaled() { return N * `; } };\n"
            "$ { return run(Op()) + scaled(10); }"
        ),
        [14, 28],
        "template <class Op> int run(Op op) {\n"
        "if constexpr (requires { op.template scaled<4>(); }) return op.template scaled<4>();\n"
        "return 0; }",
    ),
    "late_call_of_parenthesised_name": Case(
        each("struct M {}; static int (hook)(M) { return `; } $ { return lib::go(M()); }"),
        [1, 2],
        "namespace lib { inline int hook(...) { return 0; }\n"
        "template <class T> int go(T t) { return hook(t); } }",
    ),
    "opening_changes_its_own_typedef": Case(
        each(
            "namespace mine { typedef real narrow; using lib::real; }\n"
            "$ { return sizeof(mine::narrow); }"
        ),
        [4, 4],
        "typedef float real; namespace lib { typedef double real; }",
    ),
    "header_function_has_a_members_name": Case(
        [
            'extern "C" int relu() { return 0; } void* relu_of() { return (void*)lib::relu; }\n'
            + PLAIN,
            PLAIN,
            "/* In another batch. */\n#define ELSEWHERE\n#include <stddef.h>\n"
            "@void* relu_of(); $ { return relu_of() == (void*)lib::relu; }",
        ],
        [0, 0, 1],
        f"namespace lib {{ {OPAQUE} inline int relu(int x) {{ return x; }} }}",
    ),
    "one_address_in_own_inline_code": Case(
        each(
            f"struct At {{ const int* p; {OPAQUE} int index() const {{ return p - table; }} }};\n"
            "static volatile int two = 2; $ { return At{table + two}.index(); }"
        ),
        [2, 2],
        "static const int table[4] = {1, 2, 3, 4};",
        batches=True,
    ),
    "header_looks_for_an_enumerator": Case(
        each("enum Axis { X = ` - 1, Count }; $ { return count<Axis>(); }"),
        [1, 2],
        "template <class E> int count() {\n"
        "if constexpr (requires { E::Count; }) return E::Count; return -1; }",
    ),
    "bases_after_parentheses": Case(
        each(
            "constexpr int width = `; template <int> struct Op;\n"
            "template <> struct Op<sizeof(float)> : Base { int get() { return width; } };\n"
            "$ { return Op<4>().get(); }"
        ),
        [8, 8],
        "struct Base { int width = 8; };",
    ),
    "template_is_used_by_another_file": Case(
        [
            "template <class T> [[gnu::noinline, gnu::noclone]] T doubled(T n) { return n + n; }\n"
            "static volatile int one = 1; $ { return doubled<int>(one); }",
            "template <class T> T doubled(T); $ { return doubled(2); }",
        ],
        [2, 4],
        batches=True,
    ),
    "pragma_names_a_macro_for_a_macro": Case(
        each("#define ALIGN W\n#define W `\n@$ { return size; }"),
        None,
        "#pragma pack(push, ALIGN)\nstruct s { char c; int i; };\n#pragma pack(pop)\n"
        "enum { size = sizeof(s) };",
    ),
    "helper_is_a_scoped_enumerator": Case(
        each("static int gelu() { return `; } $ { return gelu(); }"),
        [1, 2],
        "enum class Activation { gelu };",
        batches=True,
    ),
}
