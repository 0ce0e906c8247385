"""Times `pip install` of real PyTorch extensions, from their source archives."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import report
import torch_models
from builders import CCACHE_AT_ITS_BEST, BenchError, Setup, timed
from source_packages import SourcePackage


@dataclass(frozen=True)
class PipPackage:
    source: SourcePackage
    variables: dict[str, str]
    """They keep it from downloading a binary, and choose what it builds."""
    check: str
    """Python that fails unless the installed package is right."""
    uses_ninja: bool = True

    def title(self, scale: float) -> str:
        return f"pip install of {self.source.name} {self.source.version}, without build isolation"

    def reason_to_skip(self, directory: Path, scale: float) -> str | None:
        return torch_models.reason_to_skip(directory, scale)

    def install(self, setup: Setup, tool: str, folder: Path, cache: Path) -> float:
        """From a copy of the sources, into a new environment with its own copy of PyTorch."""
        python = new_environment(folder / "environment")
        source = shutil.copytree(self.source.unpacked(), folder / "source")
        environment = os.environ | self.variables
        environment |= {
            "PATH": f"{python.parent}:{os.environ['PATH']}",
            "MAX_JOBS": str(setup.jobs),
            "KNINJA_CACHE_DIR": str(cache),
        }
        command = [str(python), "-m", "pip", "install", "--no-build-isolation", "--no-deps", "."]
        summary = folder / "report.json"
        if tool == "kninja":
            switches = ["--map-paths", "--report", str(summary)]
            command = [setup.kninja, "wrap", *switches, "--", *command]
        else:
            # PyTorch puts ccache before its compilers only in a package that builds with Ninja.
            if tool == "ccache" and not self.uses_ninja:
                environment |= {"CC": "ccache gcc", "CXX": "ccache g++"}
            environment |= CCACHE_AT_ITS_BEST | {
                "CCACHE_DIR": str(cache),
                "CCACHE_BASEDIR": str(folder),
                "CCACHE_NOHASHDIR": "1",
                "CCACHE_DISABLE" if tool == "plain" else "CCACHE_NODISABLE": "1",
            }
        seconds = timed(command, environment, source)[0]
        timed([str(python), "-c", self.check], environment, folder)
        if tool == "ccache" and not cache.exists():
            raise BenchError("the build did not use ccache")
        if tool == "kninja":
            print(f"  {folder.name}: {json.loads(summary.read_text())['compiles']}", flush=True)
        shutil.rmtree(folder)
        return seconds

    def measure(self, setup: Setup, scale: float, repeat: int, directory: Path) -> str:
        peer = "ccache" if setup.peers else "plain"
        if setup.peers and not shutil.which("ccache"):
            raise BenchError("ccache is not installed")
        times: dict[tuple[str, str], list[float]] = {}
        for turn in range(repeat):
            for tool in (peer, "kninja")[:: -1 if turn % 2 else 1]:
                for row in ("cold", "again")[: 1 if tool == "plain" else 2]:
                    cache = directory / f"cache-{tool}-{turn}"
                    seconds = self.install(setup, tool, directory / f"{tool}-{row}", cache)
                    times.setdefault((row, tool), []).append(seconds)
        rows = [["", "kninja", peer, "speed-up"]]
        for row, name in (("cold", "cold"), ("again", "from a new folder and environment")):
            ours, theirs = times[row, "kninja"], times.get((row, peer), times["cold", peer])
            ratio = f"{median(theirs) / median(ours):.2f}x"
            rows.append([name, report.cell(ours), report.cell(theirs), ratio])
        return report.indented(report.table(rows))


def new_environment(home: Path) -> Path:
    """Its packages are links to those of TORCH_PYTHON, but PyTorch's headers are new files."""
    python = os.environ["TORCH_PYTHON"]
    subprocess.run([python, "-m", "venv", "--without-pip", home], check=True)
    ask = "import sysconfig; print(sysconfig.get_path('purelib'))"
    old = Path(subprocess.check_output([python, "-c", ask], text=True).strip())
    new = next(home.glob("lib/python*/site-packages"))
    (new / "torch").mkdir()
    shutil.copytree(old / "torch/include", new / "torch/include", copy_function=shutil.copyfile)
    for path in [*old.iterdir(), *(old / "torch").iterdir()]:
        if not (link := new / path.relative_to(old)).exists():
            link.symlink_to(path)
    return home / "bin/python"


PACKAGES = {
    "torch-cluster": PipPackage(
        SourcePackage(
            "torch-cluster",
            "1.6.3",
            "78d5a930a5bbd0d8788df8c6d66addd68d6dd292fe3edb401e3dacba26308152",
            folder="torch_cluster-1.6.3",
            needs_torch=True,
        ),
        {"FORCE_ONLY_CPU": "1"},
        """if True:
            import glob, sysconfig, torch
            for path in glob.glob(sysconfig.get_path("platlib") + "/torch_cluster/*.so"):
                torch.ops.load_library(path)
            points = torch.tensor([[0.0], [1], [10], [12]])
            nearest = torch.ops.torch_cluster.knn(points, points[:3] + 1.1, None, None, 1, False, 1)
            assert nearest[1].tolist() == [1, 1, 3], nearest""",
        uses_ninja=False,
    ),
    "causal-conv1d": PipPackage(
        SourcePackage(
            "causal-conv1d",
            "1.7.0",
            "3202758494eaa7b597ce1c282dfa188889506bfcb92cad3c407d26736bfcd32b",
            folder="causal_conv1d-1.7.0",
            needs_torch=True,
        ),
        # Its nine archs would take most of an hour.
        {
            "CAUSAL_CONV1D_FORCE_BUILD": "TRUE",
            "PYTORCH_NVCC": str(torch_models.SOURCES / "one_arch.sh"),
        },
        "import torch, causal_conv1d_cuda as module; module.causal_conv1d_fwd",
    ),
}
