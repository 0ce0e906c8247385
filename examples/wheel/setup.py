"""Has kninja put the built kernels into the package, as the wheel is made."""

import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import setup  # type: ignore[import-untyped]
from setuptools.command.build_py import build_py  # type: ignore[import-untyped]


class BuildKernels(build_py):  # type: ignore[misc]
    def run(self) -> None:
        super().run()
        # An editable install imports the package from where its sources are.
        native = Path("." if self.editable_mode else self.build_lib, "smoothing", "native")
        command = ["install", "-B", "build/kninja", "--prefix", str(native)]
        subprocess.run([sys.executable, "-m", "kninja", *command], check=True)


setup(
    cmdclass={"build_py": BuildKernels},
    # The kernels use nothing of Python's, so one wheel serves every version of it on this platform.
    options={"bdist_wheel": {"plat_name": sysconfig.get_platform()}},
)
