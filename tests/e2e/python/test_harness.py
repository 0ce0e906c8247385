"""A tuning harness that is a Python function."""

import json

from harness import need
from tuning_tools import write_sources

PRELUDE = """
    import os, pickle, numpy as np, pytest, kninja

    def statuses(tuning):
        return {t.candidate: t.status for t in tuning.shapes[0].timings}
"""


def test_its_timings_are_stored_and_dispatch_uses_them(project):
    write_sources(project)
    script = (
        PRELUDE
        + """
    rng = np.random.default_rng()

    def spec(sizes, factor=2, speeds=(1, 3)):
        def harness(n):
            print("made", n)
            x = rng.random(n, "f4")
            return {"x": x}, {"out": factor * x}

        return kninja.Spec(
            "scale.c", entry="scale", variants={"SPEED": speeds}, when="True",
            tune={"harness": harness, "shapes": [{"n": n} for n in sizes]},
            dispatch={"fallback": {"SPEED": 1}})
    """
    )
    first = """
    tuning = kninja.tune(spec([8, 512]))
    assert [shape.winner.candidate for shape in tuning.shapes] == ["SPEED=1", "SPEED=3"]
    """
    assert project.python(script + first).stdout == "made 8\nmade 512\n"
    second = """
    assert kninja.tune(spec([8, 512])).measured == 0
    library = pickle.loads(pickle.dumps(kninja.submit([spec([8, 512])])[0].result()))
    assert "3" in library.scale_variant(512) and "1" in library.scale_variant(8)
    library.scale(np.ones(512, "f4"), out := np.zeros(512, "f4"), 512)
    assert (out == 2).all()
    assert kninja.tune(spec([8, 9, 512])).measured == 2
    with pytest.raises(kninja.BuildError, match="no variant of scale for n=8 is right"):
        kninja.tune(spec([8], factor=3))
    """
    assert project.python("\n" + script + second).stdout == "made 9\nmade 8\n"
    assert not list((project.base / "tmp").glob("kninja-harness-*"))


def test_faults_are_blamed_on_their_variants(project):
    write_sources(project)
    project.python(
        PRELUDE
        + """
    def harness(n):
        # A harness may build kernels of its own.
        two = kninja.load_inline('extern "C" int two() { return 2; }').two()
        return {"x": np.ones(n, "f4")}, {"out": np.full(n, two, "f4")}

    tuning = kninja.tune(kninja.Spec(
        "scale.c", entry="scale", variants={"FAULT": [1, 2, 4, 5, 6, 7, 0]}, defines={"SPEED": 1},
        link="-Wl,-z,now", tune={"harness": harness, "shapes": {"n": 8}}))
    assert statuses(tuning) == {
        "FAULT=0": "ok", "FAULT=1": "unbuilt", "FAULT=2": "crashed", "FAULT=4": "wrong",
        "FAULT=5": "wrong", "FAULT=6": "wrong", "FAULT=7": "unbuilt"}, tuning.table
    """
    )


def test_each_kind_of_argument_arrives_and_a_bad_one_is_named(project):
    project.write(
        "k.cpp",
        """
        extern "C" int k(double* sum, float* scratch, const unsigned short* x, const void* none,
                         long n, signed char small, float half, double huge, bool on, int blocks,
                         int step = 3) {
          const bool sound = !none && small == -5 && half == 0.5f && huge < -1e308 && on;
          scratch[0] += 1;
          if (sound && blocks * BLOCK == n && step == 3) *sum += x[n - 1] * scratch[1];
          return 0;
        }
        """,
    )
    project.python(
        PRELUDE
        + """
    def tune(change={}, outputs={"sum": np.float64(8), "scratch": None}, harness=None):
        inputs = dict(
            sum=np.ones(1), scratch=np.ones(2, "f4"), x=np.arange(8, dtype="u2"), none=None,
            small=np.int8(-5), half=0.5, huge=-np.inf, on=True, blocks=lambda BLOCK: 8 // BLOCK)
        harness = harness or (lambda n: (inputs | change, outputs))
        return kninja.tune(kninja.Spec("k.cpp", entry="k", variants={"BLOCK": [2, 3, 4]},
                                       tune={"harness": harness, "shapes": {"n": 8}}))

    assert statuses(tune()) == {"BLOCK=2": "ok", "BLOCK=3": "wrong", "BLOCK=4": "ok"}
    for error, said, keys in [
        (TypeError, "'x' must be uint16, not float64", {"change": {"x": np.ones(8)}}),
        (TypeError, "gives 'z', and the entry takes: sum, ", {"change": {"z": 1}}),
        (OverflowError, "'small' does not fit", {"change": {"small": 128}}),
        (TypeError, "'blocks' takes 'TILE'", {"change": {"blocks": lambda TILE: 1}}),
        (TypeError, "'x' cannot be an output", {"outputs": {"x": np.ones(8, "u2")}}),
        (ValueError, "'sum' has another size", {"outputs": {"sum": np.ones(2)}}),
        (TypeError, "no value for 'scratch'", {"harness": lambda n: ({}, {"sum": np.ones(1)})}),
        (TypeError, "must return two dicts", {"harness": lambda n: None}),
        (ZeroDivisionError, "zero", {"harness": lambda n: n / 0}),
    ]:
        with pytest.raises(error, match=said):
            tune(**keys)

    size = 1
    spec = kninja.Spec("k.cpp", entry="k", variants={"BLOCK": [2]},
                       tune={"harness": lambda n: size, "shapes": {"n": 8}})
    size = 2
    with pytest.raises(RuntimeError, match="changed since the Spec was made"):
        kninja.tune(spec)
    """
    )


def test_its_key_follows_what_it_uses_and_nothing_else(project):
    project.write("helper.py", "def twice(x): return 2 * x\ndef unused(): return 1\nK = 5")
    project.write("late.py", "SHIFT = 1")
    project.write(
        "user.py",
        """
        import dataclasses, functools, helper, numpy as np
        rng = np.random.default_rng()
        TABLE, NAMES, DTYPE = np.arange(3), {"a", "b", "c"}, np.dtype("f4")
        @dataclasses.dataclass
        class Model:
            bias: float
            def apply(self, x): return x + self.bias
        model = Model(0.5)
        @functools.cache
        def depth(n): return depth(n - 1) + 1 if n else 0
        @functools.singledispatch
        def setting(module): return 0
        setting.register(type(helper), lambda module: module.K * make.factor)
        def make(scale):
            def harness(n, extra=10):
                import late
                extra += setting(helper)
                x = rng.random(n, DTYPE) + TABLE.sum() + len(NAMES) + depth(n) + late.SHIFT
                return {"x": x}, {"y": model.apply(helper.twice(x)) * scale + extra}
            return harness
        make.factor = 30
        harness = functools.partial(make(7), extra=20)
        """,
    )
    changes = [
        ("helper", "2 * x", "3 * x"),
        ("helper", "K = 5", "K = 6"),
        ("user", "K * make", "K + make"),
        ("user", "= 30", "= 31"),
        ("late", "1", "2"),
        ("user", "arange(3)", "arange(4)"),
        ("user", '"c"', '"d"'),
        ("user", "f4", "f8"),
        ("user", "x + self", "x - self"),
        ("user", "0.5", "0.25"),
        ("user", "else 0", "else 1"),
        ("user", "make(7)", "make(8)"),
        ("user", "=10", "=11"),
        ("user", "=20", "=21"),
    ]
    others = [("helper", "return 1", "return 2"), ("user", "def make", "# Moved.\n\ndef make")]
    script = f"""
        import importlib, json, pathlib, sys
        from kninja._fingerprint import fingerprint

        def key(module="user", old="", new=""):
            path = pathlib.Path(module + ".py")
            text = path.read_text()
            assert old in text
            path.write_text(text.replace(old, new))
            for name in ("user", "helper", "late"):
                sys.modules.pop(name, None)
            harness = importlib.import_module("user").harness
            before = fingerprint(harness)
            harness(2)
            assert fingerprint(harness) == before
            path.write_text(text)
            return before

        print(json.dumps([[key(*c) for c in some] for some in ({changes}, {others} + [()])]))
    """
    one, two = (json.loads(project.python(script, env={"PYTHONHASHSEED": s}).stdout) for s in "12")
    assert one == two
    assert len(set(one[1])) == 1 and len({*one[0], *one[1]}) == len(changes) + 1


def test_a_cuda_kernel_is_timed_on_a_gpu_only(project):
    need("nvcc")
    project.python(
        PRELUDE
        + """
    spec = kninja.Spec({"code": "", "language": "cuda"}, entry="k", variants={"N": [1]},
                       tune={"harness": lambda n: None, "shapes": {"n": 1}})
    with pytest.raises(kninja.BuildError, match="its harness is for a GPU"):
        kninja.tune(spec)
    """,
        env={"CUDA_VISIBLE_DEVICES": ""},
    )
