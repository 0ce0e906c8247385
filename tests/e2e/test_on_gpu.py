"""What only an NVIDIA GPU can show. Without one these skip, in CI too."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import need, need_package
from tuning_tools import HARNESS, tune, winners

SMI = shutil.which("nvidia-smi")
pytestmark = pytest.mark.skipif(
    not SMI or subprocess.run([SMI, "-L"], capture_output=True).returncode != 0,
    reason="there is no NVIDIA GPU",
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


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="this Python has no PyTorch")
def test_python_passes_gpu_tensors(project):
    need("nvcc")
    need_package(project, "triton")
    project.write("scale.cu", SCALE)
    softmax = Path(__file__).parents[2] / "examples/triton/fused_softmax.py"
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
        with pytest.raises((TypeError, ValueError), match="GPU"):
            library.softmax(None, 12, 1, 1, out.cpu(), x, 200)
    """)
