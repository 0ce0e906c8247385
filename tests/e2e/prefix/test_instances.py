"""Prefixes that hold template instances, behind kninja-cc."""

import pytest

from calls import through, value
from harness import need
from heavy_header import HEAVY

# Each inline function here uses an instance that a later declaration could change.
LIBRARY = f"""#pragma once
{HEAVY}
struct Shape {{}};
struct Later;
template <class T> int area(T) {{ return 1; }}
template <class T> int side(T) {{ return 1; }}
template <int N, class T> int part(T&&, long) {{ return 1; }}
template <class T> int operator+(T&, long) {{ return 1; }}
template <class T> struct Handler;
template <class T> struct Box {{ template <class U> Box(U) {{}} Box(T) {{}} char c[sizeof(T)]; }};
template <class T, int N> int shifted(T&, long) {{ return 1; }}
enum class Color : int;
template <class T> int red(decltype(T::kRed)*) {{ return 2; }}
template <class T> int red(...) {{ return 1; }}
inline namespace v1 {{ namespace geo {{
struct Point {{}};
template <class T> int rank(T) {{ return 1; }}
}} }}
namespace lib {{
struct Own {{}};
template <class T> int weight(T) {{ return 1; }}
template <class T> int special() {{ return 1; }}
template <class T> struct Trait {{ enum {{ n = 1 }}; }};
template <class T> int whole(char (*)[sizeof(T)]) {{ return 2; }}
template <class T> int whole(...) {{ return 1; }}
template <class T, class U, class V> int all(T shape, U own) {{
  return area(shape) * side(own) * part<1>(shape, 0) * (shape + 0) * weight(own) * special<T>() *
         Trait<T*>::n * whole<V>(nullptr);
}}
template <class T, class P, class C> int more(T shape, P point) {{
  Box box{{shape}};
  return whole<Handler<T>>(nullptr) * sizeof(box) * shifted<T, sizeof(T) << 1>(shape, 0) *
         red<C>(nullptr) * rank(point);
}}
inline int product() {{
  return all<Shape, Own, Later>({{}}, {{}}) * more<Shape, geo::Point, Color>({{}}, {{}});
}}
}}
"""
CALL = 'extern "C" int k() { return lib::product(); }\n'
LATER = [
    "int area(Shape) { return 2; }",
    "#define DECLARE(a, b) int a##b(Shape) { return 2; }\nDECLARE(ar, ea)",
    "namespace mine { int area(Shape) { return 2; } }\nusing mine::area;",
    "template <int N> int part(Shape&, int) { return 2; }",
    "int operator+(Shape&, int) { return 2; }",
    "namespace lib { int weight(Own) { return 2; } }",
    "template <> int lib::special<Shape>() { return 2; }",
    "template <class T> struct lib::Trait<T*> { enum { n = 2 }; };",
    "struct Later {};",
    "template <> struct Handler<Shape> {};",
    "struct Two { Two(Shape); char c[2]; };\nBox(Shape) -> Box<Two>;",
    "template <class T, int N> int shifted(Shape&, int) { return 2; }",
    "enum class Color : int { kRed };",
    "namespace geo { int rank(Point) { return 2; } }",
]


@pytest.fixture
def compiled(project, request):
    """Compiles a source behind the library, once its prefix has been made."""
    project.env |= {"KNINJA_PRECOMPILE": None, "KNINJA_SHARE_INSTANCES": "1"}
    project.write("include/library.h", LIBRARY + getattr(request, "param", ""))

    def compile_source(name, text=None):
        if text is not None:
            project.write(name, f"#include <library.h>\n{text}\n{CALL}")
        return through(project, need("g++"), "-Iinclude", "-fPIC", "-c", name, "-o", "k.o")[1]

    for i in range(6):
        project.write(f"k{i}.cpp", f"#include <library.h>\n{CALL}")
    assert [compile_source(f"k{i}.cpp") for i in range(2)] == ["compiled", "compiled, prefix"]
    return compile_source


def used_instances(project, compiled, name):
    """Such a result is not served to a call that does not ask for them."""
    project.env["KNINJA_SHARE_INSTANCES"] = None
    outcome = compiled(name)
    project.env["KNINJA_SHARE_INSTANCES"] = "1"
    return outcome != "cached"


def test_a_source_that_could_not_change_them_uses_them(project, compiled):
    # side() is called too, but for no type of the global namespace.
    harmless = "int side(lib::Own) { return 2; }\nnamespace mine { int area(Shape); }"
    assert compiled("harmless.cpp", harmless) == "compiled, prefix"
    assert value(project, "k.o") == 1
    assert compiled("harmless.cpp") == "cached"
    assert used_instances(project, compiled, "harmless.cpp")


def test_a_later_declaration_has_its_usual_effect(project, compiled):
    for i, text in enumerate(LATER):
        compiled(f"later{i}.cpp", text)
        assert value(project, "k.o") == 2, text


def test_the_instances_are_in_the_prefix(project, compiled):
    """A system header is trusted, and so is the one place from which they can be seen."""
    project.write("system/overload.h", LATER[0])
    project.write("trusted.cpp", f"#include <library.h>\nint i;\n#include <overload.h>\n{CALL}")
    project.env["CPLUS_INCLUDE_PATH"] = "system"
    for name in ("k0.cpp", "k1.cpp", "trusted.cpp"):
        compiled(name)
    assert value(project, "k.o") == 1


INITIALISED = """
extern int scale;
template <class T> int doubled = 2 * scale;
template <class T> int get() { return doubled<T>; }
namespace lib { inline int use() { return get<int>(); } }
"""


@pytest.mark.parametrize("compiled", [INITIALISED], ids=["variable"], indirect=True)
def test_an_instance_is_initialised_after_the_sources_own_variables(project, compiled):
    text = 'volatile int n = 21;\nint scale = n;\nextern "C" int use() { return lib::use(); }'
    assert compiled("late.cpp", text) == "compiled, prefix"
    assert value(project, "k.o", symbol="use") == 42
