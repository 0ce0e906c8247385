"""Entry points that pick a variant by shape, and the language of their guards."""

import ast
import ctypes
import operator
import random

import pytest

from tuning_tools import chosen, tunable, tune


def test_a_build_keeps_the_winners_and_never_measures(either):
    tunable(either, speeds=(1, 2, 3, 4))
    assert "run kninja tune" in either.make().output
    assert chosen(either, 8, 512) == ["SPEED=2"] * 2
    tune(either)
    assert "fallback" not in either.make().output
    assert chosen(either, 8, 512, 9) == ["SPEED=1", "SPEED=3", "SPEED=2"]
    assert "void scale(const float* /* x */," in either.header()
    assert not hasattr(either.load(), "scale_4")


def test_with_a_guard_other_shapes_get_the_nearest_winner(project):
    tunable(
        project,
        speeds=(1, 2, 3, 4),
        when="n % 4 == 0 and SPEED != 4",
        dispatch={"fallback": {"SPEED": 2}, "keep": "all"},
    )
    assert tune(project)["measured"] == 6
    project.build()
    assert chosen(project, 12, 400, 13) == ["SPEED=1", "SPEED=3", "SPEED=2"]
    assert hasattr(project.load(), "scale_4")


def test_guards_alone_pick_the_first_that_holds(project):
    code = 'extern "C" long width(unsigned n, const char*) { return W * 1000 + n; }'
    kernel = {"name": "k", "code": code, "entry": "width", "variants": {"W": [16, 8, 1]}}
    project.manifest(
        [kernel | {"when": "n % W == 0 and 64 // n > 0", "dispatch": {"fallback": {"W": 1}}}]
    )
    project.build()
    assert [project.value("width", n, None) for n in (32, 24, 7, 128, 0)] == [
        16032,
        8024,
        1007,
        1128,
        1000,
    ]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"when": "m > 1"}, "unknown name 'm'"),
        ({"when": "n // (SPEED - 1)"}, "division by zero"),
        ({"when": "n << 62"}, "overflows"),
        ({"when": "(" * 500 + "n" + ")" * 500}, "levels deep"),
        ({"dispatch": {}}, "needs a 'fallback'"),
        ({"dispatch": {"fallback": {"SPEED": 9}}}, "no variant has SPEED=9"),
        ({"tune": {"shapes": [{"rows": 4}]}}, "cannot see the size 'rows'"),
        ({"tune": {"shapes": [{"n": 1.5}]}}, "whole number"),
        ({"tune": {"serch": "descent"}}, "did you mean 'search'"),
        ({"tune": {"harness": "gone.c"}}, "gone.c"),
        ({"variants": None}, "'variants'"),
    ],
)
def test_bad_keys_have_a_place(project, keys, said):
    tunable(project, **keys)
    error = project.kninja("tune", status=2).stderr
    assert error.startswith("kninja.yaml:") and said in error


EDGES = [0, 1, -1, 2, 3, -7, 8, 63, 64, 2**31, 2**62, 2**62 + 1, 2**63 - 1, -(2**63)]
FUNCTIONS = {
    "min": min,
    "max": max,
    "ceildiv": lambda a, b: -(-a // b),
    "next_power_of_2": lambda a: 1 << max(a - 1, 0).bit_length(),
    "is_power_of_2": lambda a: a > 0 and a & (a - 1) == 0,
}


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "c", "a", "b", str(rng.choice(EDGES[:11]))])
    x, y, z = (random_expression(rng, rng.randrange(depth)) for _ in range(3))
    binary = rng.choice(["+", "-", "*", "//", "%", "**", "<<", ">>", "&", "|", "^", "and", "or"])
    order, other = rng.choices(["<", "<=", "==", "!=", ">", ">="], k=2)
    forms = [f"({x}) {binary} ({y})"] * 8 + [
        f"({x}) {order} ({y})",
        f"({x}) {order} ({y}) {other} ({z})",
        f"({x}) {rng.choice(['in', 'not in'])} ({y}, {z})",
        f"{rng.choice(['-', '~', 'not '])}({x})",
        f"{rng.choice(['min', 'max', 'ceildiv'])}({x}, {y})",
        f"{rng.choice(['next_power_of_2', 'is_power_of_2'])}({x})",
    ]
    return rng.choice(forms)


def within_64_bits(value):
    if not isinstance(value, int) or not -(2**63) <= value < 2**63:
        raise OverflowError
    return value


def small(operation):
    """Spares Python the numbers that would fill its memory."""
    return lambda a, b: operation(a, b if b < 70 else 70 + b % 2)


class Checked(ast.NodeTransformer):
    def visit(self, node):
        node = self.generic_visit(node)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow | ast.LShift):
            name = ast.Name(type(node.op).__name__, ast.Load())
            node = ast.Call(name, [node.left, node.right], [])
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
            return ast.Call(ast.Name("checked", ast.Load()), [node], [])
        return node


def in_python(text, values):
    """None for an error."""
    tree = ast.fix_missing_locations(Checked().visit(ast.parse(text, mode="eval")))
    names = {
        "checked": within_64_bits,
        "Pow": small(operator.pow),
        "LShift": small(operator.lshift),
    }
    try:
        return eval(compile(tree, "", "eval"), FUNCTIONS | names | values)
    except (ArithmeticError, ValueError):
        return None


def test_python_the_generated_c_and_guarded_entries_agree(project):
    rng = random.Random(7)
    points = [dict(zip("abc", rng.choices(EDGES, k=3), strict=True)) for _ in range(40)]
    texts = []
    while len(texts) < 120:
        text = random_expression(rng, 3)
        # A part that fails whatever the values are is refused when the manifest is read.
        parts = [
            ast.unparse(node)
            for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.BinOp | ast.Call)
        ]
        if all(any(in_python(part, point) is not None for point in points) for part in parts):
            texts.append(text)
    expected = [[in_python(text, point) for point in points] for text in texts]
    assert sum(row.count(None) for row in expected) > 100

    cases = " or ".join(f"which == {i} and ({text}) == wanted" for i, text in enumerate(texts))
    code = "int f(long which, long a, long b, long c, long wanted) { return V; }"
    kernel = {
        "name": "k",
        "language": "c",
        "code": code,
        "entry": "f",
        "variants": {"V": [1, 2, 0]},
    }
    # V is 1 if the value is right, 2 if there is another value, and 0 on an error.
    when = f"V != 0 and (V == 1) == ({cases})"
    project.manifest([kernel | {"when": when, "dispatch": {"fallback": {"V": 0}}}])
    project.build()
    function = project.load().f
    function.argtypes = [ctypes.c_long] * 5
    for which, row in enumerate(expected):
        for point, value in zip(points, row, strict=True):
            found = function(which, *point.values(), value or 0)
            assert found == (value is not None), (texts[which], point, value)

    project.python(f"""
        import kninja
        for text, row in zip({texts}, {expected}):
            kninja.store_entry(text, {{}}, guard=f"({{text}}) == wanted")
            for point, value in zip({points}, row):
                found = kninja.find_entry(text, {{}}, point | {{"wanted": value or 0}})
                assert found.status == ("bypass" if value is None else "hit"), (text, point, found)
    """)
