"""A kernel as a Python function, and a library as a Python value."""

import json
import struct
from pathlib import Path

PRELUDE = """
    import copy, inspect, os, pickle, numpy as np, pytest, kninja
"""


def test_names_keywords_defaults_and_copies(project):
    project.write(
        "k.cpp",
        """
        extern "C" {
        double k(const float* x, int lambda, int = 1, long n = 4, float by = -0.5f,
                 bool on = true) {
          return (x[0] + lambda + n) * by * on;
        }
        int sized(int n = sizeof(int)) { return n; }
        int bits(const _Float16* h) { return *(const unsigned short*)h; }
        }
        """,
    )
    project.python(
        PRELUDE
        + """
    library = kninja.load("k.cpp")
    k, x = library.k, np.ones(1, "f4")
    assert k.__name__ == "k"
    assert list(inspect.signature(k).parameters) == ["x", "lambda_", "argument_3", "n", "by", "on"]
    assert (k(x, 1, 0), k(x, 1, 0, by=2, n=8), library.sized(n=3)) == (-3, 20, 3)
    with pytest.raises(TypeError, match=r"k\\(\\).*unexpected keyword argument 'm'"):
        k(x, 1, 0, m=1)
    assert library.bits(x.astype("f2")) == library.bits(np.array([0x3C00], "u2")) == 0x3C00
    with pytest.raises(TypeError, match="must be float16, not float32"):
        library.bits(x)

    assert copy.deepcopy([k, library]) == [k, library]
    saved = pickle.dumps([k, library])
    os.chdir("/")
    again, library = pickle.loads(saved)
    assert again(x, 1, 0) == library.k(x, 1, 0) == -3
    """
    )


def test_variants_take_pythons_and_numpys_values(project):
    project.python(
        PRELUDE
        + """
    code = 'extern "C" int f() { return A * 10 + B; }'
    library = kninja.load_inline(code, entry="f", variants={"A": range(1, 3), "B": [np.int64(4)]})
    assert (library.f_1_4(), library.f_2_4()) == (14, 24)
    types = {"T": [np.float32, np.dtype("f8")]}
    code = 'extern "C" int f() { return sizeof(T); }'
    library = kninja.load_inline(code, entry="f", variants=types)
    assert (library.f_float(), library.f_double()) == (4, 8)
    with pytest.raises(TypeError, match="an option cannot hold"):
        kninja.Spec("k.c", defines={"A": object()})
    """
    )


def test_inline_code_is_tuned_and_a_tuning_with_no_right_variant_fails(project):
    project.write(
        "harness.c",
        """
        #include <kninja_harness.h>
        static float *x, *y;
        void kninja_setup(void) {
          x = kninja_input(KNINJA_FLOAT32, 1);
          y = kninja_output(KNINJA_FLOAT32, 1);
        }
        void kninja_reference(void) { *y = 2 * *x; }
        void kninja_run(void* f) { ((void (*)(float*, float*, int))f)(x, y, 1); }
        """,
    )
    project.python(
        PRELUDE
        + """
    def spec(values):
        return kninja.Spec(
            {"code": 'extern "C" void f(float* x, float* y, int n) { *y = *x * T; }'},
            entry="f", variants={"T": values}, dispatch={"fallback": {"T": values[0]}},
            tune={"harness": "harness.c", "shapes": {"n": 1}})
    assert kninja.tune(spec([2, 3])).shapes[0].winner.candidate == "T=2"
    with pytest.raises(kninja.BuildError, match="no variant of f for n=1 is right"):
        kninja.tune(spec([4, 5]))
    """
    )


def test_an_openmp_kernel_runs_after_a_fork(project):
    project.write(
        "k.c",
        """
        int threads(void) {
          int count = 0;
        #pragma omp parallel num_threads(3) reduction(+ : count)
          count = 1;
          return count;
        }
        """,
    )
    project.python(
        PRELUDE
        + """
    import signal
    threads = kninja.load("k.c", openmp=True).threads
    assert threads() == 3
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(threads())
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == threads() == 3
    """
    )


def test_weights_are_arrays_with_no_copy(project):
    header = {
        "a.weight": {"dtype": "F32", "shape": [2, 1], "data_offsets": [0, 8]},
        "b": {"dtype": "BF16", "shape": [], "data_offsets": [8, 10]},
    }
    text = json.dumps(header).encode()
    project.write("w.safetensors", struct.pack("Q", len(text)) + text + struct.pack("ffH", 1, 2, 7))
    project.python(
        PRELUDE
        + """
    import gc
    code = 'extern "C" const void* same(const void* p) { return p; }'
    library = kninja.load_inline(code, name="m", constants="w.safetensors")
    weights = kninja.tensors(library)
    assert np.shares_memory(weights["b"], kninja.tensors(library)["b"])
    del library
    gc.collect()
    assert weights["a.weight"].tolist() == [[1], [2]] and weights["b"] == 7
    assert not weights["b"].flags.writeable
    assert kninja.tensors(kninja.load_inline(code)) == {}
    """
    )


def test_the_typed_options_are_the_manifests_keys(project):
    schema = json.loads((Path(__file__).parents[3] / "docs/kninja.schema.json").read_text())
    keys = {
        key for name in ("library", "kernel") for key in schema["definitions"][name]["properties"]
    }
    code = "from kninja._options import Options\nprint(*Options.__annotations__)"
    typed = set(project.python(code).stdout.split())
    assert typed - {"directory"} == keys - {"kernels", "source", "code"}
