"""The Ray cluster of examples/cluster, for the tests and the benchmark."""

import secrets
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "examples/cluster/local_cluster.py"


class RayCluster:
    """A head and two workers of one core each, on loopback."""

    def __init__(self, python: str, folder: Path):
        folder.mkdir(parents=True)
        self.folder = folder
        self.variables = {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "KNINJA_PYTHON": python,
        }
        """What a build needs to use it."""
        self._process = subprocess.Popen(
            [python, SCRIPT, folder],
            env=self.variables | {"PATH": "/usr/bin:/bin"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.variables["KNINJA_CLUSTER"] = self._answer()

    def _answer(self) -> str:
        assert self._process.stdout
        if line := self._process.stdout.readline().strip():
            return line
        raise RuntimeError("Ray has ended")

    def kill(self, node: str) -> None:
        print("kill", node, file=self._process.stdin, flush=True)
        self._answer()

    def stop(self) -> None:
        self._process.communicate()
