"""A seeded generator of sources that fight over the same names, macros and headers.

A source is a few fragments. Each declares something under a name from a small pool and gives an
expression, and the entry returns a hash of those. Every source is valid when compiled alone.
"""

import random
from string import Template

from batching import SUFFIX, head

NAMES = ["helper", "acc", "tile", "load", "value", "step", "n", "sum", "half", "index2", "Vec", "K"]
HEADER = """\
#define CAT_(a, b) a##b
#define CAT(a, b) CAT_(a, b)
#define STR_(a) #a
#define STR(a) STR_(a)
#define LIMIT 100
#define FIELD(p) (p).x
struct pair { int x, value; };
#ifdef WIDE
typedef long word;
#else
typedef int word;
#endif
static int ticks;
static const int primes[] = {2, 3, 5, 7};
static inline int next_id(void) { static int id; return ++id; }
static inline int twice(int n) { return 2 * n; }
#ifdef __cplusplus
inline int& shared() { static int n; return n; }
inline int pick(int) { return 9; }
template <class T> struct Trait { enum { size = sizeof(T) }; };
struct Tag {};
namespace lib {
template <class T> int hook(T) { return 0; }
template <class T> static int call(T t) { return hook(t); }
inline int scale(int n) { return 3 * n; }
}
#endif
"""

# A declaration and an expression. $a and $b are names, and $n is a number from 1 to 9.
TAME = [
    ("static int $a(void) { return $n; }", "$a()"),
    ("__attribute__((noinline)) static int $a(int $b) { return $b * $n; }", "$a(3)"),
    ("static int $a = $n;", "$a++"),
    ("static __thread int $a = $n;", "$a++"),
    ("static int $a(void) { static int $b = $n; return $b++; }", "$a()"),
    ("static const short $a[$n] = {$n};", "$a[0] + sizeof $a"),
    ('static const char* volatile $a = "text $n";', "$a[5]"),
    ("typedef struct { char $b[$n]; } $a;", "sizeof($a)"),
    ("struct $a { char c; int $b[$n]; };", "sizeof(struct $a)"),
    ("enum { $a = $n, $b };", "$b"),
    ("static int $a(void) { return $n; }\nstatic int (*volatile $b)(void) = $a;", "$b()"),
    ("#define $a $n", "$a"),
    ("#ifndef $a\n#define $a $n\n#endif", "$a"),
    ("#define $a($b) \\\n  ($b + $n)", "$a(1)"),
    ("#undef LIMIT\n#define LIMIT $n", "LIMIT"),
    ("#if 0\nit's $a {\n#endif\nenum { $a = __LINE__ };", "$a"),
    ("/* } #include <$a>\n */", "LIMIT + __LINE__"),
    ("#line ${n}00", "__LINE__ + sizeof __FILE__"),
    ('#pragma GCC diagnostic ignored "-Wunused"', "twice(primes[$n % 4])"),
    ("", "sizeof(word)"),
]
TAME_CPP = [
    ("template <int I> struct $a { enum { $b = I + $n }; };", "$a<2>::$b"),
    ("struct $a { __attribute__((noinline)) int $b() const { return $n; } };", "$a().$b()"),
    ("static int $a(int) { return $n; }\nstatic int $a(double) { return -$n; }", "$a(1.0)"),
    ("namespace $a { constexpr int $b = $n; }", "$a::$b"),
    ("namespace { int $a = $n; }", "$a++"),
    ("static int $a() { try { throw $n; } catch (int $b) { return $b; } }", "$a()"),
    ("using $a = char[$n];", "Trait<$a>::size"),
    ("", "[](auto $a) { return $a + $n; }(pick(0L))"),
    ("", "lib::call(Tag()) + Trait<Tag>::size"),
    ("", "++shared()"),
]
WILD = [
    ("", "__COUNTER__"),
    ("", "++ticks"),
    ("", "next_id()"),
    ("", "sizeof __func__"),
    ("static int $a(void) { return sizeof __func__; }", "$a()"),
    ("static int $a = $n;", "$a + sizeof STR($a)"),
    ("static int $a = $n, ${a}_2 = 20;", "$a + CAT($a, _2)"),
    ("static struct pair $a = {$n, 4};\nstatic int x = $n;", "FIELD($a) + x"),
    ("#pragma pack(1)\nstruct $a { char c; int i; };", "sizeof(struct $a)"),
    ('#pragma push_macro("LIMIT")\n#undef LIMIT\n#define LIMIT $n', "LIMIT"),
    ("static int $a;\n__attribute__((constructor)) static void $b(void) { $a += $n; }", "$a"),
]
WILD_CPP = [
    ("static int pick(char) { return $n; }", "pick(0) + pick('c')"),
    ("template <> struct Trait<float> { enum { size = $n }; };", "Trait<float>::size"),
    ("using namespace lib;\nstatic int scale(long) { return $n; }", "scale(1)"),
    ("static int hook(pair) { return $n; }", "lib::call(pair())"),
    ("static int operator-(Tag) { return $n; }", "-Tag()"),
    ("static int $a = next_id() + $n;", "$a"),
    ("static int $a = $n;", "::$a"),
    ("static int $a() { return sizeof __PRETTY_FUNCTION__; }", "$a()"),
    ("namespace { struct $a { virtual int $b() { return $n; } }; }", "$a().$b()"),
]


class Generator:
    def __init__(self, seed, language):
        self.random = random.Random(f"{language} {seed}")
        self.language = language
        self.tame = TAME + (TAME_CPP if language == "cpp" else [])
        self.wild = WILD + (WILD_CPP if language == "cpp" else [])
        self.flags = self.random.choice(["-O0", "-O1 -g", "-O3"])

    def chance(self, probability):
        return self.random.random() < probability

    def fragments(self):
        """Gives the declarations and the expressions of one source."""
        chosen = self.random.sample(self.tame, self.random.randint(1, 5))
        if self.chance(0.35):
            chosen.insert(self.random.randint(0, len(chosen)), self.random.choice(self.wild))
        pool = self.random.sample(NAMES, len(NAMES))
        filled = []
        for fragment in chosen:
            words = {"a": pool.pop(), "b": pool.pop(), "n": self.random.randint(1, 9)}
            filled.append([Template(text).substitute(words) for text in fragment])
        return zip(*filled, strict=True)

    def source(self, entry, is_variant):
        declarations, expressions = self.fragments()
        lines = ["// " + "-" * n for n in range(self.random.randint(0, 2))]
        lines += ["#define WIDE"] * self.chance(0.15)
        lines += [f"#define SEED {self.random.randint(1, 3)}", '#include "shared.h"', *declarations]
        lines += [head(self.language, entry) + " {", "  unsigned hash = SEED;"]
        terms = [*expressions, *["VARIANT"] * is_variant]
        lines += [f"  hash = hash * 31 + ({term});" for term in terms]
        text = "\n".join([*lines, "  return hash;", "}"]) + "\n" * self.chance(0.8)
        text = text.replace("\n", "\r\n") if self.chance(0.2) else text
        return "\ufeff" * self.chance(0.1) + text

    def kernel(self, name):
        """Gives a manifest entry, its source text, and the symbols that it exports."""
        spec, symbols = {"source": name + SUFFIX[self.language]}, [name]
        style = self.random.choice(["plain", "plain", "renamed", "variants"])
        if style == "renamed":
            spec |= {"entry": "kernel", "symbol": name}
        elif style == "variants":
            numbers = self.random.sample(range(1, 5), 2)
            spec |= {
                "entry": "kernel",
                "symbol": name + "_{VARIANT}",
                "variants": {"VARIANT": numbers},
            }
            symbols = [f"{name}_{number}" for number in numbers]
        return spec, self.source(spec.get("entry", name), style == "variants"), symbols
