"""Cases in C++, CUDA and HIP."""

from .case import NEXT, OPAQUE, PLAIN, Case, each, ordinary, per_file

HOOK = "struct V {}; namespace lib { template <class T> int hook(T) { return 0; }\n"
CPP = {
    "class": ordinary(
        f"struct Acc {{ {OPAQUE} int get() {{ return `; }} }}; $ {{ return Acc().get(); }}"
    ),
    "template": ordinary(
        f"template <class T> {OPAQUE} T get() {{ return `; }} $ {{ return get<int>(); }}"
    ),
    "own_specialisation": ordinary(
        "template <class T> struct N; template <> struct N<int> { enum { n = ` }; };\n"
        "$ { return N<int>::n; }"
    ),
    "namespaces": ordinary(
        "namespace { constexpr int n = `; } namespace detail { inline int get() { return n; } }\n"
        "$ { using namespace detail; return get(); }"
    ),
    "lambda": ordinary("$ { return [](auto n) { return n; }(`); }", entry="kernel"),
    "linkage_block": ordinary('extern "C" { static int get() { return `; } } $ { return get(); }'),
    "throws": ordinary("$ { try { throw `; } catch (int n) { return n; } }"),
    "table_set_on_load": ordinary(
        "$ { return Table<int>::steps[`]; }",
        header="template <class T> struct Table { static T* steps; };\n"
        "template <class T> T* Table<T>::steps = new T[3]{0, 1, 2};",
    ),
    "template_static_counts_on_load": Case(
        ["$ { return Id<int>::value + count; }", "$ { return Id<long>::value + count; }"],
        None,
        "static int count;\ntemplate <class T> struct Id { static int value; };\n"
        "template <class T> int Id<T>::value = ++count;",
    ),
    "registrar_writes_a_template_static": Case(
        ["$ { return C<int>::n; }"] * 4,
        None,
        "template <class T> struct C { static int n; };\n"
        "template <class T> int C<T>::n = *new int(0);\ntemplate struct C<int>;\n"
        "namespace { struct R { R() { ++C<int>::n; } } r; }",
    ),
    "state_behind_two_calls": per_file(
        "static int count; static int step() { return ++count; }\n"
        "static int next() { return step(); }"
    ),
    "mangled_export": Case(
        [
            "struct P { int n; }; int area(P* a, P* b) { return a->n * b->n; } " + PLAIN,
            "struct P { int n; }; int area(P*, P*); $ { P p{3}; return area(&p, &p); }",
        ],
        [0, 9],
    ),
    "hides_overload": Case(
        each("static int pick(long) { return `; } $ { return pick(0); }"),
        [9, 9],
        "inline int pick(int) { return 9; }",
    ),
    "hides_parenthesised_overload": Case(
        each("static int pick(long) { return `; } $ { return pick(0); }"),
        [9, 9],
        "typedef int Int; inline Int (pick)(Int) { return 9; }",
    ),
    "hides_opened_overload": Case(
        each("using namespace lib; static int pick(long) { return `; } $ { return pick(0); }"),
        [9, 9],
        "namespace lib { inline namespace v1 { inline int pick(int) { return 9; } } }",
    ),
    "opens_own_namespace": Case(
        each(
            "namespace my { static int pick(long) { return `; } } using namespace my;\n"
            "$ { return pick(0); }"
        ),
        [9, 9],
        "inline int pick(int) { return 9; }",
    ),
    "imports_overload": Case(
        each("using lib::pick; $ { return pick(0); }"),
        [9, 9],
        "inline int pick(int) { return 9; } namespace lib { inline int pick(long) { return 1; } }",
    ),
    "hides_operator": Case(
        each("static int operator+(V, long) { return `; } $ { return V() + 0; }"),
        [9, 9],
        "namespace lib { struct V {}; } using lib::V; inline int operator+(V, int) { return 9; }",
    ),
    "global_qualifier": Case(each("static int n = `; $ { int n = 10; return ::n + n; }"), [11, 12]),
    "reopens_namespace": Case(
        each("namespace lib { static int pick(long) { return `; } } $ { return lib::pick(0); }"),
        [9, 9],
        "namespace lib { inline int pick(int) { return 9; } }",
    ),
    "specialises": Case(
        [
            "template <> struct N<int> { enum { n = 1 }; }; $ { return N<int>::n; }",
            *each("$ { return N<int>::n; }"),
        ],
        [1, 9, 9],
        "template <class T> struct N { enum { n = 9 }; };",
    ),
    "specialises_qualified": Case(
        [
            "template <class T> struct lib::N<T*> { enum { n = 1 }; }; " + PLAIN,
            "$ { return lib::N<int*>::n; }",
        ],
        [0, 9],
        "namespace lib { template <class T> struct N { enum { n = 9 }; }; }",
    ),
    "instantiates": Case(
        [
            "template int made<int>(); " + PLAIN,
            "extern template int made<int>(); $ { return made<int>(); }",
        ],
        [0, 9],
        f"template <class T> {OPAQUE} int made() {{ return 9; }}",
    ),
    "completes_type": Case(
        each("struct Impl {}; $ { return pick((Impl*)0); }"),
        [9, 9],
        "typedef struct Impl* Handle; inline int pick(Handle) { return 9; }\n"
        "inline int pick(void*) { return 1; }",
    ),
    "late_call": Case(
        each("static int hook(V) { return `; } $ { return lib::go(V()); }"),
        [1, 2],
        HOOK + "template <class T> static int go(T t) { return hook(t); } }",
    ),
    "late_call_beside_parameter": Case(
        each("static int hook(V) { return `; } $ { return lib::W<V, `>().go({}); }"),
        [1, 2],
        HOOK
        + "template <class T, int> struct W { void set(int hook); int go(T t) { return hook(t); "
        "} }; }",
    ),
    "late_call_after_word_operator": Case(
        each("static int hook(V) { return `; } $ { return lib::go(V()); }"),
        [1, 2],
        HOOK + "template <class T> static int go(T t) { return 0 xor hook(t); } }",
    ),
    "own_std": Case(
        each(
            "namespace std { template <class T> struct tuple_size { enum { value = 1 }; };\n"
            "template <decltype(sizeof 0), class T> struct tuple_element { using type = int; }; "
            "}\nstruct S { int n = 0; template <int> int get() { return `; } };\n"
            "$ { auto [n] = S(); return n; }"
        ),
        [1, 2],
    ),
    "global_template_through_type": Case(
        each("struct M {}; $ { return lib::go(M()); }"),
        [9, 9],
        "namespace lib { inline int hook(...) { return 0; }\n"
        "template <class T> static int go(T t) { return hook(t); } }\n"
        "template <class T> int hook(T) { return 9; }",
    ),
    "global_function_through_type": Case(
        each("enum E { e }; $ { return lib::go(e); }"),
        [9, 9],
        "namespace lib { inline int hook(...) { return 0; }\n"
        "template <class T> static int go(T t) { return hook(t); } }\n"
        "inline int hook(int) { return 9; }",
    ),
    "global_function_from_namespace": Case(
        each(
            "enum E { e }; namespace my { static int pick(long) { return `; }\n"
            "static int go() { return pick(e); } } $ { return my::go(); }"
        ),
        [9, 9],
        "inline int pick(int) { return 9; }",
    ),
    "range_for": Case(
        each(
            "static const int* begin(const R& r) { return r.n; }\n"
            "static const int* end(const R& r) { return r.n + `; }\n"
            "$ { int s = 0; for (int n : R()) s += n; return s; }"
        ),
        [1, 2],
        "struct R { int n[2] = {1, 1}; };",
    ),
    "pretty_function": Case(
        each("static int f() { return sizeof __PRETTY_FUNCTION__; } $ { return f(); }")
    ),
    "header_names_type": Case(
        each("struct M {}; $ { return size<M>(); }"),
        None,
        "template <class T> int size() { return sizeof __PRETTY_FUNCTION__; }",
    ),
    "header_names_caller": Case(
        each("$ { return size(); }"),
        [6, 6],
        "inline int size(const char* f = __builtin_FUNCTION()) { return __builtin_strlen(f); }",
        entry="kernel",
    ),
    "type_name": Case(
        each("struct M {}; $ { return typeid(M).name()[0]; }"), [49, 49], "#include <typeinfo>"
    ),
    "throws_across": Case(
        [
            "struct Oops {}; void raise_oops() { throw Oops(); } " + PLAIN,
            "struct Oops {}; void raise_oops();\n"
            "$ { try { raise_oops(); } catch (Oops&) { return 1; } catch (...) {} return 2; }",
        ],
        [0, 1],
    ),
    "inline_variable": Case(each("inline int total; $ { return total += `; }"), [1, 3]),
    "header_inline_state": Case(
        [NEXT, NEXT], [1, 2], "inline int next() { static int n; return ++n; }", True
    ),
    "header_unnamed_namespace": per_file(
        "namespace { struct C { static inline int n; }; int next() { return ++C::n; } }"
    ),
    "header_lambda": per_file("const auto next = [] { static int n; return ++n; };"),
    "header_mutable": per_file("struct C { mutable int n; }; const C c{};\n#define next() ++c.n"),
    "header_constexpr_mutable": per_file(
        "struct C { mutable int n; }; constexpr C c{};\n#define next() ++c.n"
    ),
    "header_unnamed_union": per_file("static union { int n; float f; };\n#define next() ++n"),
    "header_temporary": per_file("static int&& n = 0;\n#define next() ++n"),
    "header_state_by_local_type": per_file(
        "template <class T> int count() { static int n; return ++n; }\n"
        "namespace { struct Tag; }\n#define next() count<Tag>()"
    ),
    "header_member_by_local_type": per_file(
        "template <class T> struct C { static int n; }; template <class T> int C<T>::n;\n"
        "namespace { struct Tag; }\n#define next() ++C<Tag>::n"
    ),
    "header_initialiser": Case(
        each("$ { return id; }"), [1, 2], "inline int ids; static const int id = ++ids;"
    ),
    "initialiser_order": Case(
        [*each("static int id = ++order; $ { return id; }", 1, 2, 3)],
        [1, 2, 3],
        "inline int order;",
    ),
    "mutable_lambda_copy": Case(
        each("static auto f = [n = `]() mutable { return n++; }; $ { return f(); }"), [1, 2]
    ),
}

RUNTIME = "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif\n"
LAUNCH = "$ { void* volatile p = (void*)fill; return p ? ` : 0; }"
GPU = {
    "static_kernel": ordinary(
        "static __device__ int get() { return `; }\n"
        "static __global__ void fill(int* p) { __shared__ int s[2]; s[0] = get(); *p = s[1]; }\n"
        + LAUNCH,
        header=RUNTIME,
        entry="kernel",
    ),
    "kernel_of_its_own": Case(
        each("__global__ void fill`(int* p) { *p = `; }\n" + LAUNCH.replace("fill", "fill`")),
        [1, 2],
        RUNTIME,
        batches=True,
    ),
    "kernel_of_a_header": ordinary(
        "$ { int* volatile p = 0; if (p) fill<int><<<1, 1>>>(p); return `; }",
        header=RUNTIME + "template <class T> static __global__ void fill(T* p) { *p = 1; }",
    ),
    "address_of_a_headers_kernel": Case(
        each(LAUNCH.replace("fill", "fill<int>")),
        [1, 2],
        RUNTIME + "template <class T> static __global__ void fill(T* p) { *p = 1; }",
    ),
    "device_macro": Case(
        each("#define N `\n@$ { return get(); }"),
        [1, 2],
        RUNTIME + "static __host__ __device__ inline int get() { return N; }",
    ),
}

# C++ that could leave a symbol undefined, and so keep a library of many cases from loading.
LINKAGE = {
    "inner_prototype": Case(
        each("static int f() { int pick(int); return pick(`); } $ { return f(); }"),
        [1, 2],
        "inline int pick(int n) { return n; }",
    ),
    "friend_definition": Case(
        ["struct K { friend int declared() { return 5; } }; $ { return declared(); }", PLAIN],
        [5, 0],
        "int declared();",
    ),
    "library_variable": ordinary("extern int optind; $ { return optind * `; }"),
    "thread_variable": Case(
        [
            "thread_local int n = 4; $ { return n++; }",
            "extern thread_local int n; $ { return n; }",
            PLAIN,
        ],
        [4, 5, 0],
    ),
}
