"""What only an NVIDIA GPU can show. Without one these skip, in CI too."""

import importlib.util
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from calls import through, value
from harness import PREFIX, Project, need, need_package
from tuning_tools import HARNESS, tune, winners

SMI = shutil.which("nvidia-smi")
pytestmark = pytest.mark.skipif(
    not SMI or subprocess.run([SMI, "-L"], capture_output=True).returncode != 0,
    reason="there is no NVIDIA GPU",
)
needs_torch = pytest.mark.skipif(
    not importlib.util.find_spec("torch"), reason="this Python has no PyTorch"
)
GPU_HARNESS = HARNESS.replace(
    "{ for (int i = 0; i < n; ++i) out[i] = 2 * x[i]; }", "{ twice<<<n, 1>>>(x, out); }"
).replace(
    "static int n;",
    "static int n; __global__ void twice(float* x, float* y){ y[blockIdx.x] = 2 * x[blockIdx.x]; }",
)
SCALE = """
    __global__ static void run(const float* x, float* out, int n) {
      for (int i = blockIdx.x * 128 + threadIdx.x; i < n; i += BLOCKS * 128) out[i] = 2 * x[i];
      if (FAULT == 1) *(volatile float*)8 = 0;
      if (FAULT == 2) out[n - 1] = 5;
      while (FAULT == 3) *(volatile float*)out = 0;
    }
    extern "C" void scale(const float* x, float* out, int n) {
      run<<<BLOCKS, FAULT == 4 ? 4096 : 128>>>(x, out, n);
    }
"""
# The kernels of `python -m kninja.check_gpu`, read without importing the package.
CHECKED = runpy.run_path(
    str(Path(__file__).parents[3] / "driver/python/kninja/check_gpu/_sources.py")
)
RESULT_H = CHECKED["RESULT_H"]
# Each gives 100 * N, through names that all of its variants have.
SAME_NAMES = CHECKED["SAME_NAMES"] | {
    "unmangled": """
        extern "C" __global__ void fill_c(int* out) { *out = 100 * N; }
        extern "C" int unmangled() { return result_of([](int* out) { fill_c<<<1, 1>>>(out); }); }
    """,
    "functor": """
        struct Make { __device__ int operator()() const { return 100 * N; } };
        extern "C" int functor() {
          return result_of([](int* out) { apply<<<1, 1>>>(out, Make()); });
        }
    """,
    "dynamic": """
        extern __shared__ int tile[];
        static __global__ void pass(int* out) {
          tile[threadIdx.x] = N * threadIdx.x;
          __syncthreads();
          if (threadIdx.x == 0) *out = tile[100];
        }
        extern "C" int dynamic() { return result_of([](int* out) { pass<<<1, 128, 512>>>(out); }); }
    """,
}


def values(project, *symbols):
    """Calls each in one new process, so that no GPU context outlives the test."""
    code = (
        "import ctypes, sys; l = ctypes.CDLL(sys.argv[1]); print(*(l[s]() for s in sys.argv[2:]))"
    )
    run = project.run(sys.executable, "-c", code, project.library(), *symbols)
    return dict(zip(symbols, map(int, run.stdout.split()), strict=True))


@pytest.mark.parametrize("batch", ["auto", "off"])
def test_each_variant_launches_its_own_device_code(project, batch):
    need("nvcc")
    apply = "template <class F> __global__ void apply(int* out, F f) { *out = f(); }"
    project.write("result.h", RESULT_H + apply)
    for name, code in SAME_NAMES.items():
        project.write(f"{name}.cu", '#include "result.h"\n' + code)
    # The second library is cut out of the first one's objects.
    for numbers, compiled in (([1, 2, 3], 3 * len(SAME_NAMES)), ([2], 0)):
        kernels = [
            {"source": f"{name}.cu", "entry": name, "variants": {"N": numbers}}
            for name in SAME_NAMES
        ]
        project.manifest(kernels, cuda_archs="native", batch=batch)
        assert project.compiled("-j", 2) == compiled
        explained = project.kninja("explain").stdout
        assert ("in a batch of" in explained) == (batch == "auto")
        wanted = {f"{name}_{n}": 100 * n for name in SAME_NAMES for n in numbers}
        assert values(project, *wanted) == wanted


@pytest.mark.parametrize("flags", [["-rdc=true"], ["-dlto"], ["-rdc=true", "-cudart", "shared"]])
def test_a_device_call_reaches_into_an_archive(project, flags):
    need("nvcc")
    project.write("result.h", RESULT_H)
    project.write("callee.cu", "__device__ int callee(int x) { return x + 100; }")
    project.write(
        "caller.cu",
        """
        #include "result.h"
        __device__ int callee(int x);
        static __global__ void caller(int* out) { *out = callee(N); }
        extern "C" int call() { return result_of([](int* out) { caller<<<1, 1>>>(out); }); }
        """,
    )
    options = {"flags": flags, "cuda_archs": "native"}
    kernel = {"source": "caller.cu", "entry": "call", "variants": {"N": [1, 2]}}
    project.libraries(
        helpers={"kind": "static", "kernels": "callee.cu", **options},
        ops={"kernels": [kernel], "link": "helpers", **options},
    )
    project.build()
    assert values(project, "call_1", "call_2") == {"call_1": 101, "call_2": 102}


def test_the_driver_runs_device_only_outputs_as_files_and_embedded(project):
    need("nvcc")
    project.write("k.cu", 'extern "C" __global__ void fill(int* out) { *out = 100 + N; }')
    kernels = [{"source": "k.cu", "entry": "fill", "variants": {"N": [1, 2]}}]
    kinds = ("ptx", "cubin", "fatbin")
    project.libraries(**{k: {"kind": k, "kernels": kernels, "cuda_archs": "native"} for k in kinds})
    project.build()
    files = [
        shutil.copy(next(project.out.glob(f"device/{k}/fill_2.*")), project.root) for k in kinds
    ]
    arch = Path(files[1]).suffixes[0][1:]
    project.write("result.h", RESULT_H)
    project.write(
        "main.cu",
        """
        #include <stdio.h>
        #include <cuda.h>
        #include "ops.h"
        #include "result.h"
        int main(int argc, char** argv) {
          for (int i = 1; i < argc; ++i)
            printf("%d\\n", result_of([&](int* out) {
              CUmodule module = 0;
              CUfunction fill = 0;
              void* arguments[] = {&out};
              const kninja_device_binary* embedded = ops_device_binary("fill_2", argv[i]);
              embedded ? cuModuleLoadData(&module, embedded->data) : cuModuleLoad(&module, argv[i]);
              cuModuleGetFunction(&fill, module, "fill_2");
              if (cuLaunchKernel(fill, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0)) puts("failed");
            }));
        }
        """,
    )
    for file in files[1:]:
        binary = {"file": file, "kernel": "fill_2", "arch": arch}
        project.libraries(ops={"device_binaries": [binary]})
        project.build()
        project.run("nvcc", "main.cu", f"-I{project.out}/include", project.library(), "-lcuda")
        env = {"LD_LIBRARY_PATH": f"{project.out}/lib:{project.env.get('LD_LIBRARY_PATH', '')}"}
        assert project.run("./a.out", *files, arch, env=env).stdout.split() == ["102"] * 4


def test_a_package_is_judged_as_the_driver_judges_it(project):
    need("nvcc")
    project.write("result.h", RESULT_H)
    project.write("k.cu", '#include "result.h"\n' + SAME_NAMES["plain"])
    for archs in ("native", "7.5", "7.5+PTX", "9.0a", "12.0+PTX"):
        project.manifest("k.cu", cuda_archs=archs, defines={"N": 1})
        project.build()
        runs = values(project, "plain") == {"plain": 100}
        assert runs or archs not in ("native", "7.5+PTX")
        project.kninja("package", "-o", "ops.tar")
        assert (project.kninja("unpack", "ops.tar", archs, status=None).returncode == 0) == runs


def test_cuda_variants_are_timed_by_events_and_their_faults_recorded(project):
    need("nvcc")
    project.write("harness.cu", GPU_HARNESS)
    kernel = {
        "source": str(project.write("scale.cu", SCALE)),
        "entry": "scale",
        "variants": {"BLOCKS": [1, 4096], "FAULT": [1, 2, 3, 4, 0]},
        "where": "BLOCKS == 1 or FAULT == 0",
        "tune": {
            "harness": "harness.cu",
            "shapes": [{"n": 1 << 22}],
            "bytes": "8 * n",
            "time_limit": 3,
        },
        "dispatch": {"fallback": {"BLOCKS": 1, "FAULT": 0}},
    }
    project.manifest([kernel])
    report = tune(project)
    print(project.kninja("tune").stdout)
    assert winners(report) == ["BLOCKS=4096,FAULT=0"]
    found = {t["candidate"]: t["status"] for t in report["shapes"][0]["timings"]}
    assert [found[f"BLOCKS=1,FAULT={i}"] for i in range(5)] == [
        "ok",
        "crashed",
        "wrong",
        "hung",
        "crashed",
    ]
    assert "fallback" not in project.kninja("build").stderr


def test_a_short_kernel_is_not_timed_at_the_rate_of_its_launches(project):
    """Each launch is made to take 20 microseconds of the CPU, and the kernel takes far less."""
    need("nvcc")
    slow = "for (clock_t start = clock(); clock() - start < 20;) continue; ((void (*)"
    project.write("harness.cu", GPU_HARNESS.replace("((void (*)", slow))
    project.write("scale.cu", SCALE)
    tuning = {"harness": "harness.cu", "shapes": [{"n": 128}]}
    variants = {"BLOCKS": [1], "FAULT": [0]}
    project.manifest(
        [{"source": "scale.cu", "entry": "scale", "variants": variants, "tune": tuning}]
    )
    assert tune(project)["shapes"][0]["timings"][0]["seconds"] < 10e-6


def test_triton_variants_are_tuned(project):
    need("nvcc")
    need_package(project, "triton")
    source = """
        import triton, triton.language as tl
        @triton.jit
        def scale(x, out, n, BLOCK: tl.constexpr):
            at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(out + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)
    """
    launch = "((int (*)(void*, unsigned, unsigned, unsigned, float*, float*, int))entry)"
    launch += '(0, n / kninja_value("BLOCK"), 1, 1, x, out, n);'
    project.write(
        "harness.cu",
        GPU_HARNESS.replace("((void (*)(const float*, float*, int))entry)(x, out, n);", launch),
    )
    project.write("scale.py", source)
    kernel = {
        "source": "scale.py",
        "language": "triton",
        "entry": "scale",
        "signature": "*fp32, *fp32, i32",
    }
    tuning = {"harness": "harness.cu", "shapes": [{"n": 1 << 22}], "bytes": "8 * n"}
    project.manifest([kernel | {"variants": {"BLOCK": [4, 1024]}, "tune": tuning}])
    assert winners(tune(project)) == ["BLOCK=1024"]
    print(project.kninja("tune").stdout)


@needs_torch
def test_python_passes_gpu_tensors(project):
    need("nvcc")
    need_package(project, "triton")
    project.write("scale.cu", SCALE)
    softmax = Path(__file__).parents[3] / "examples/triton/fused_softmax.py"
    project.python(f"""
        import kninja, pytest, torch
        x = torch.randn(12, 200, device="cuda")
        out = torch.zeros_like(x)
        kninja.load("scale.cu", defines=dict(BLOCKS=8, FAULT=0)).scale(x, out, x.numel())
        assert torch.equal(out, 2 * x)
        library = kninja.load("{softmax}", language="triton", entry="softmax",
                              signature="*fp32, *fp32, i32", params=dict(BLOCK=256))
        assert library.softmax(torch.cuda.current_stream().cuda_stream, 12, 1, 1, out, x, 200) == 0
        assert torch.allclose(out, x.softmax(1))
        out.zero_()
        torch.cuda.synchronize()
        stream = torch.cuda.Stream()
        assert library.softmax(stream.cuda_stream, 12, 1, 1, out, x, 200) == 0
        stream.synchronize()
        assert torch.allclose(out, x.softmax(1))
        with pytest.raises((TypeError, ValueError), match="GPU"):
            library.softmax(None, 12, 1, 1, out.cpu(), x, 200)
    """)


@needs_torch
def test_triton_launches_with_much_shared_memory_on_any_stream_and_thread(project):
    need_package(project, "triton")
    project.write(
        "product.py",
        """
        import triton, triton.language as tl
        @triton.jit
        def product(out, a, b, scale, shift, N: tl.constexpr):
            at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
            tl.store(out + at, tl.dot(tl.load(a + at), tl.load(b + at)) * scale + shift)
        """,
    )
    project.python("""
        import kninja, torch
        from concurrent.futures import ThreadPoolExecutor
        product = kninja.load("product.py", language="triton", entry="product",
                              signature="*fp32:16, *fp16:16, *fp16:16, fp32, i64",
                              params=dict(N=128, num_warps=8)).product
        a, b = torch.randint(-4, 5, (2, 128, 128), device="cuda").half()
        wanted = (a @ b).float() * 0.5 - 3
        outs = torch.zeros(3, 128, 128, device="cuda")
        torch.cuda.synchronize()
        # A new thread has no context.
        launch = ThreadPoolExecutor().submit(product, None, 1, 1, 1, outs[0], a, b, 0.5, -3)
        assert launch.result() == 0
        assert product(torch.cuda.Stream().cuda_stream, 1, 1, 1, outs[1], a, b, 0.5, -3) == 0
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            stream = torch.cuda.current_stream().cuda_stream
            assert product(stream, 1, 1, 1, outs[2], a, b, 0.5, -3) == 0
        assert not outs[2].any()
        graph.replay()
        torch.cuda.synchronize()
        assert all(out.equal(wanted) for out in outs)
    """)


@needs_torch
def test_python_checks_gpu_tensors_and_unloads_gpu_libraries(project):
    need("nvcc")
    project.write("scale.cu", SCALE)
    project.python("""
        import gc, kninja, pytest, torch
        x = torch.randn(64, 64, device="cuda")
        for turn in range(3):
            scale = kninja.load("scale.cu", defines=dict(BLOCKS=8, FAULT=0)).scale
            for given in (x, x[5:], x[:0], torch.nn.Parameter(x), x.cpu().pin_memory()):
                out = torch.zeros(given.shape, device="cuda")
                scale(given, out, given.numel())
                assert out.equal(2 * given.cuda())
            for given, cause in ((x.half(), "must be float32"), (x.T, "must be contiguous")):
                with pytest.raises((TypeError, ValueError), match=cause):
                    scale(given, x, 0)
            del scale
            gc.collect()
        with pytest.raises(ValueError, match="is on a GPU"):
            kninja.load_inline('extern "C" void f(float* p) { *p = 0; }').f(x)
    """)


TORCH_PRELUDE = """
        import os, warnings, torch, kninja.torch
        from torch._inductor import utils
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "kninja")
            kninja.torch.enable()

        def is_ours(path):
            return b'"cuda_archs"' in open(path, "rb").read()
"""


@needs_torch
def test_torch_runs_a_cuda_extension_and_inductors_cuda_code(project):
    need("nvcc")
    project.write("scale.cu", "#define BLOCKS 8\n#define FAULT 0\n" + SCALE)
    project.write(
        "binding.cpp",
        """
        #include <torch/extension.h>
        extern "C" void scale(const float* x, float* out, int n);
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
          m.def("twice", [](torch::Tensor x) {
            torch::Tensor out = torch::empty_like(x);
            scale(x.data_ptr<float>(), out.data_ptr<float>(), x.numel());
            return out;
          });
        }
        """,
    )
    script = """
        import ctypes
        from torch._inductor.codecache import CUDACodeCache
        from torch.utils import cpp_extension
        x = torch.randn(5000, device="cuda")
        module = cpp_extension.load("twice", ["binding.cpp", "scale.cu"])
        assert is_ours(module.__file__) and module.twice(x).equal(2 * x)

        visible = '"C" __attribute__((visibility("default")))'
        path = CUDACodeCache.compile(open("scale.cu").read().replace('"C"', visible), "so")[0]
        out = torch.zeros_like(x)
        ctypes.CDLL(path).scale(*(ctypes.c_void_p(t.data_ptr()) for t in (x, out)), len(x))
        assert is_ours(path) and out.equal(2 * x)
    """
    project.python(TORCH_PRELUDE + script)


@needs_torch
@pytest.mark.parametrize("mode", ["compile", "cpp_wrapper", "aot"])
def test_torch_compiles_a_model_for_the_gpu(project, mode):
    need("nvcc")
    script = """
        import zipfile
        nn, mode = torch.nn, os.environ["MODE"]
        model = nn.Sequential(nn.Linear(64, 256), nn.LayerNorm(256), nn.GELU(), nn.Linear(256, 8))
        model, x = model.cuda().requires_grad_(False), torch.randn(16, 64, device="cuda")
        for turn in range(2):
            torch.compiler.reset()
            with utils.fresh_inductor_cache():
                if mode == "aot":
                    program, path = torch.export.export(model, (x,)), os.path.abspath(f"{turn}.pt2")
                    torch._inductor.aoti_compile_and_package(program, package_path=path)
                    package = zipfile.ZipFile(path)
                    assert any(is_ours(package.extract(name)) for name in package.namelist())
                    found = torch._inductor.aoti_load_package(path)(x)
                else:
                    found = torch.compile(model, options={"cpp_wrapper": mode != "compile"})(x)
            torch.testing.assert_close(found, model(x), rtol=1e-4, atol=1e-4)
    """
    project.python(TORCH_PRELUDE + script, env={"MODE": mode})
    # Without the wrapper there is only Triton's code, which stays with Triton.
    assert mode == "compile" or any(project.cache.glob("v1/records/*"))


@pytest.mark.parametrize("mapped", ["", "1"])
def test_an_object_from_the_launchers_cache_runs(tmp_path, mapped):
    source = '#include "result.h"\n' + SAME_NAMES["variables"]
    outcomes = []
    for name, number in (("one", 1), ("two", 2), ("two", 1)):
        project = Project(tmp_path, name=name)
        project.env["KNINJA_MAP_PATHS"] = mapped
        project.write("result.h", f"#define N {number}\n" + RESULT_H)
        project.write("k.cu", source)
        flags = ["-arch=native", "-Xcompiler=-fPIC"]
        outcomes.append(through(project, need("nvcc"), *flags, "-c", "k.cu")[1])
        assert value(project, "k.o", symbol="variables", linker="nvcc") == 100 * number
    assert outcomes[:2] == ["compiled", "compiled"]
    assert outcomes[2] == "cached" or not mapped


def test_the_gpu_check_passes(project):
    need("nvcc")
    env = {"PYTHONPATH": PREFIX / "python", "PYTHONDONTWRITEBYTECODE": 1}
    said = project.run(sys.executable, "-m", "kninja.check_gpu", env=env).stdout
    assert said.count("ok  ") >= 4
