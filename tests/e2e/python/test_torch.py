"""kninja.torch, with each Python that KNINJA_TEST_TORCH names, the newest PyTorch last."""

import os
from pathlib import Path

import pytest

from harness import PREFIX, missing, need

PYTHONS = os.environ.get("KNINJA_TEST_TORCH", "").split(":")
MODELS = Path(__file__).parents[3] / "examples/torch"
PRELUDE = """
    import contextlib, os, re, tempfile, torch, kninja.torch, models
    from torch._inductor import config, cpu_vec_isa, utils
    config.fx_graph_cache = torch._functorch.config.enable_autograd_cache = False
    kninja.torch.enable()

    if torch.__version__ < "2.8":
        # For the gradient of this max pool it writes C++ that declares an array twice.
        torch.nn.MaxPool2d = torch.nn.AvgPool2d

    def commands():
        # The compiles and links since the last call.
        with open("commands", "a+") as log:
            log.seek(0)
            lines = [line for line in log if " -o " in line and "/dev/null" not in line]
            log.truncate(0)
        return lines

    def compiled(function, inputs, **options):
        torch.compiler.reset()
        with utils.fresh_inductor_cache():
            return models.run(torch.compile(function, options=options), inputs)

    def check_against_stock(name):
        function, inputs = models.make(name)
        ours = compiled(function, inputs)
        ran = commands()
        assert ran and all("kninja" in line for line in ran), ran
        if cpu_vec_isa.x86_isa_checker():
            assert any("CPU_CAPABILITY_AVX" in line and "kninja.batch" in line for line in ran)
        kninja.torch.disable()
        stock = compiled(function, inputs)
        assert not any("kninja-scratch" in line for line in commands())
        kninja.torch.enable()
        torch.testing.assert_close(ours, stock, rtol=1e-5, atol=1e-6)
    """


CITIZEN = '''
    import copy, io
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx

    def refused(cause, function, *arguments):
        try:
            function(*arguments)
        except Exception as error:
            assert cause in str(error), error
        else:
            raise SystemExit(f"no error: {cause}")

    library = kninja.load_inline("""
        namespace c10 { struct BFloat16; }
        extern "C" {
        void scale(T* x, int n, float by = 2) { while (n--) x[n] *= by; }
        void halves(const _Float16* h, const c10::BFloat16* b) {}
        }""", defines={"T": torch.float32})
    library.halves(x.half(), x.bfloat16())
    refused("must be float16, not bfloat16", library.halves, x.bfloat16(), x.bfloat16())
    refused("must be bfloat16, not float32", library.halves, x.half(), x)

    y = torch.ones(3, requires_grad=True).exp()
    z = y.sum()
    library.scale(y, 3)
    refused("modified by an inplace operation", z.backward)

    emptied = torch.ones(4)
    emptied.untyped_storage().resize_(0)
    refused("argument 1", library.scale, emptied, 4)
    refused("resolve_neg", twice, torch.complex(x[:1], x[:1]).conj().imag, x, 1)
    refused("kninja.torch.operator", library.scale, FakeTensorMode().from_tensor(x), 1)
    for trace in (lambda f: torch.jit._trace.trace(f, x), lambda f: make_fx(f)(x)):
        refused("being traced", trace, lambda x: library.scale(x, 1) or x)

    module = torch.nn.Linear(1, 1)
    module.kernel = library.scale
    torch.save(copy.deepcopy(module), saved := io.BytesIO())
    torch.load(io.BytesIO(saved.getvalue()), weights_only=False).kernel(ones := torch.ones(2), 2)
    assert ones.tolist() == [2, 2]

    doubled = kninja.torch.operator(
        "test::twice", twice, outputs={"y": lambda x: torch.empty_like(x)},
        computed={"n": lambda x: x.numel()}, backward=lambda grad, x: doubled(grad))
    scaled = kninja.torch.operator(
        "test::scale", library.scale, computed={"n": lambda x: x.numel()})
    torch.library.opcheck(doubled, (x.clone().requires_grad_(),))

    class Model(torch.nn.Module):
        def forward(self, x):
            more = x.detach().clone()
            scaled(more.T, 3.0)
            return doubled(x.T) * more.T

    grid = x.view(2, 4).clone().requires_grad_()
    exported = torch.export.export(Model(), (grid,)).module()
    for model in (Model(), torch.compile(Model(), fullgraph=True, backend="aot_eager"), exported):
        result = model(grid)
        assert result.equal(6 * grid.T**2)
        assert torch.autograd.grad(result.sum(), grid)[0].equal(6 * grid)
'''


def torch_script(project, python, code, **options):
    prefix = Path(python or missing("a Python in KNINJA_TEST_TORCH")).parents[1]
    compiler = project.write(
        "bin/g++", f'#!/bin/sh\necho "$*" >> "{project.root}/commands"\nexec {need("g++")} "$@"\n'
    )
    compiler.chmod(0o755)
    env = {
        "CXX": compiler,
        "PYTHONPATH": f"{PREFIX}/python:{MODELS}",
        "CONDA_PREFIX": prefix,
        "TORCH_EXTENSIONS_DIR": project.base / "extensions",
    }
    # conda-forge's builds leave it to the process to have loaded this.
    env["LD_PRELOAD"] = next(prefix.glob("lib/libsleef.so.3"), None)
    return project.python(PRELUDE + code, interpreter=python, env=env, **options)


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("python", PYTHONS)
def test_models_equal_stock_and_a_new_cache_folder_compiles_nothing(project, python):
    """One process for all, since PyTorch's imports, probes and precompiled headers are slow."""
    names = ["training", "resnet18", "distilgpt2"] if python == PYTHONS[-1] else ["training"]
    torch_script(project, python, f"for name in {names}: check_against_stock(name)")
    torch_script(
        project,
        python,
        """
    config.compile_threads = 1
    function, inputs = models.make("training")
    eager = models.run(function, inputs)
    torch.testing.assert_close(compiled(function, inputs), eager, rtol=1e-3, atol=1e-4)
    assert commands() == []

    from torch._inductor.async_compile import AsyncCompile
    from torch._inductor.exc import CppCompileError
    kernel = AsyncCompile().cpp_pybinding(["float*"], 'extern "C" void kernel(float* p) { oops; }')
    try:
        kernel.result()
        raise SystemExit("no error")
    except CppCompileError as error:
        assert "oops" in str(error)
    """,
    )


@pytest.mark.parametrize("python", PYTHONS)
def test_cpp_wrapper_and_aot_inductor(project, python):
    torch_script(
        project,
        python,
        """
    config.cpp.simdlen = 1  # To save the time of the probes.
    config.cpp.vec_isa_ok = False
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("weight", torch.randn(600))
            self.register_buffer("calls", torch.zeros(600))

        def forward(self, x):
            self.calls.add_(1)
            return (x * self.weight).relu() + self.calls

    model, x = Model(), torch.randn(600)
    wanted = (x * model.weight).relu()
    for turn in range(2):
        wrapped = compiled(lambda x: x.sin() + 1, (x,), cpp_wrapper=True)
        torch.testing.assert_close(wrapped, [x.sin() + 1])
        with utils.fresh_inductor_cache():
            model.calls.zero_()
            program, path = torch.export.export(model, (x,)), os.path.abspath(f"{turn}.pt2")
            torch._inductor.aoti_compile_and_package(program, package_path=path)
        loaded = torch._inductor.aoti_load_package(path)
        torch.testing.assert_close([loaded(x), loaded(x)], [wanted + 1, wanted + 2])
        ran = commands()
        assert all("kninja" in line for line in ran), ran
        assert len(ran) >= 4 if turn == 0 else not any("kninja.o" in line for line in ran), ran
    """,
    )


@pytest.mark.parametrize("python", PYTHONS)
def test_extensions_and_gpu_compiles(project, python):
    need("nvcc", "hipcc")
    project.write("value.h", "#define VALUE 3")
    project.write("plain.cpp", '#include "value.h"\nextern "C" int plain() { return VALUE; }')
    torch_script(
        project,
        python,
        """
    import ctypes, glob, inspect, shutil, subprocess
    from unittest import mock
    from torch.utils import cpp_extension
    for value in (3, 4):
        open("value.h", "w").write(f"#define VALUE {value}")
        cpp_extension.load(f"plain{value}", ["plain.cpp"], is_python_module=False)
        path = f"{os.environ['TORCH_EXTENSIONS_DIR']}/plain{value}/plain{value}.so"
        assert ctypes.CDLL(path).plain() == value
    open("start.cpp", "w").write('#include <stdlib.h>\\nint set = setenv("STARTED", "1", 1);')
    os.system("c++ -c -fPIC start.cpp && ar rc libstart.a start.o")
    whole = ["-Wl,--whole-archive", os.path.abspath("libstart.a"), "-Wl,--no-whole-archive"]
    cpp_extension.load("whole", ["plain.cpp"], extra_ldflags=whole, is_python_module=False)
    assert ctypes.CDLL(None).getenv(b"STARTED")
    source = "#include <pybind11/pybind11.h>\\n"
    source += 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.attr("answer") = 42; }'
    if "no_implicit_headers" in inspect.signature(cpp_extension.load_inline).parameters:
        assert cpp_extension.load_inline("inlined", source, no_implicit_headers=True).answer == 42
    else:
        # Here load_inline() is load() of a file that begins with all of PyTorch's headers.
        open("inlined.cpp", "w").write(source)
        assert cpp_extension.load("inlined", ["inlined.cpp"]).answer == 42
    ran = commands()
    assert len(ran) == 8 and all("kninja" in line for line in ran), ran

    for name, flag in (("split", "-gsplit-dwarf"), ("refused", "-xc")):
        open("either.cpp", "w").write("int plain_value = 5;")
        cpp_extension.load(name, ["either.cpp"], extra_cflags=[flag], is_python_module=False)
        path = f"{os.environ['TORCH_EXTENSIONS_DIR']}/{name}/{name}.so"
        assert ctypes.c_int.in_dll(ctypes.CDLL(path), "plain_value").value == 5

    def library(name, text, **options):
        open(f"{name}.cpp", "w").write(text)
        cpp_extension.load(name, [f"{name}.cpp"], is_python_module=False, **options)
        return ctypes.CDLL(f"{os.environ['TORCH_EXTENSIONS_DIR']}/{name}/{name}.so")
    given = 'extern "C" int given() { return GIVEN; }'
    assert library("shell", given, extra_cflags=["-DGIVEN=`echo 6`"]).given() == 6
    library("mapped", "", extra_ldflags=["-Wl,-Map=out.map"])
    assert os.path.exists(f"{os.environ['TORCH_EXTENSIONS_DIR']}/mapped/out.map")
    os.mkdir("beside")
    open("beside/value.h", "w").write("#define VALUE 9")
    open("beside/main.cpp", "w").write('#define H "value.h"\\n#include H\\nint seen = VALUE;')
    options = {"build_directory": "beside", "extra_include_paths": ["."], "is_python_module": False}
    cpp_extension.load("beside", ["beside/main.cpp"], **options)
    assert ctypes.c_int.in_dll(ctypes.CDLL("beside/beside.so"), "seen").value == 9
    try:
        library("broken", given)
        raise SystemExit("no error")
    except RuntimeError as error:
        assert re.match("Error building extension 'broken'.*GIVEN", str(error), re.S), error
    # Libraries share the variables of their headers' inline functions.
    open("count.h", "w").write("inline int count() { static int n; return ++n; }")
    counts = '#include "count.h"\\nextern "C" int next() { return count(); }'
    assert [library(name, counts).next() for name in ("one", "two")] == [1, 2]
    open("main.cpp", "w").write("int main() { return 8; }")
    options = {"is_standalone": True, "is_python_module": False}
    assert subprocess.call([cpp_extension.load("program", ["main.cpp"], **options)]) == 8

    # Stock PyTorch goes on in a folder that kninja has built in, and the other way round.
    for hook, number in ((kninja.torch.disable, 1), (kninja.torch.enable, 2)) * 2:
        hook()
        cpp_extension.JIT_EXTENSION_VERSIONER.entries.clear()
        library("turns", given, extra_cflags=[f"-DGIVEN={number}"])
        copy = tempfile.mktemp(dir=".")
        shutil.copy(f"{os.environ['TORCH_EXTENSIONS_DIR']}/turns/turns.so", copy)
        assert ctypes.CDLL(copy).given() == number

    import setuptools
    for folder in ("first", "second"):
        commands()
        setuptools.setup(
            ext_modules=[cpp_extension.CppExtension("made", ["plain.cpp"])],
            cmdclass={"build_ext": cpp_extension.BuildExtension},
            script_args=["-q", "build_ext", "-f", "-b", folder, "-t", "temp"],
            packages=[],
        )
        assert ctypes.CDLL(glob.glob(f"{folder}/made*.so")[0]).plain() == 4
        assert any(" -c " in line for line in commands()) == (folder == "first")
        shutil.rmtree("temp")

    from torch._inductor import codecache
    config.cuda.arch, config.cuda.cuda_cxx = "90", shutil.which("nvcc")
    # A build for the CPU alone does not look for it.
    cpp_extension.CUDA_HOME = os.path.realpath(config.cuda.cuda_cxx).removesuffix("/bin/nvcc")
    kernel = '__global__ void k(int* p) { *p = 1; }\\n'
    kernel += 'extern "C" __attribute__((visibility("default"))) int run() { return 7; }'
    path = codecache.CUDACodeCache.compile(kernel, "so")[0]
    assert b'"cuda_archs":["compute_90a","sm_90a"]' in open(path, "rb").read()

    # Inductor's own command needs AMD's layout and Composable Kernel, so this has its form.
    def command(sources, output, *rest):
        flags = "-O3 -x hip -std=c++17 --offload-arch=gfx90a -fno-gpu-rdc -fPIC -shared"
        return f"{shutil.which('hipcc')} {flags} -o {output} {sources[0]}"
    with mock.patch.object(codecache, "rocm_compile_command", command):
        codecache.ROCmCodeCache._logged_compiler_version = True
        path = codecache.ROCmCodeCache.compile("#include <hip/hip_runtime.h>\\n" + kernel, "so")[0]
    assert b'"hip_archs":["gfx90a"]' in open(path, "rb").read()
    assert ctypes.CDLL(path).run() == 7
    """,
    )


@pytest.mark.parametrize("python", PYTHONS)
def test_a_kernel_takes_tensors_and_refuses_those_that_are_no_plain_array(project, python):
    torch_script(
        project,
        python,
        """
    import weakref
    twice = kninja.load_inline(
        'extern "C" void twice(const float* x, float* y, int n) { while (n--) y[n] = 2 * x[n]; }'
    ).twice
    x = torch.arange(8.0)
    learned = [x.clone().requires_grad_(), torch.nn.Parameter(x)]
    for given in [x, x[4:], x[:0], x[3], x.view(2, 4), x[None].T, *learned]:
        out = torch.zeros(given.shape)
        twice(given, out, given.numel())
        assert out.equal(2 * given)
    for given, cause in [
        (x.double(), "must be float32, not float64"),
        (x.bfloat16(), "must be float32, not bfloat16"),
        (x[::2], "must be contiguous"),
        (x.view(2, 4).T, "must be contiguous"),
        (x.to_sparse(), "a dense tensor with data"),
        (x.to("meta"), "a dense tensor with data"),
    ]:
        try:
            twice(out, given, 0)
            raise SystemExit("no error")
        except (TypeError, ValueError) as error:
            assert "argument 2 (y)" in str(error) and cause in str(error), error
    held = weakref.ref(out)
    del out
    assert held() is None
    """
        + CITIZEN,
    )


def test_other_hooks_give_one_warning(project):
    said = torch_script(
        project,
        PYTHONS[0],
        """
    kninja.torch.disable()
    from torch._inductor.async_compile import AsyncCompile
    AsyncCompile.cpp_pybinding = changed = lambda self, argtypes, source_code, more: None
    wait = AsyncCompile.wait
    kninja.torch.enable()
    kninja.torch.enable()
    assert (AsyncCompile.cpp_pybinding, AsyncCompile.wait) == (changed, wait)
    """,
    ).stderr
    assert said.count("kninja leaves this PyTorch") == 1
