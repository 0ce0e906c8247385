"""The Ray cluster of examples/cluster, for the tests and the benchmark."""

import contextlib
import secrets
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "examples/cluster/local_cluster.py"


def _family(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for listed in lists for child in listed.read_text().split()]
    return [pid, *(member for child in children for member in _family(child))]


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

    def processes(self) -> list[int]:
        return _family(self._process.pid)

    def bridges(self) -> list[int]:
        """The processes through which kninja talks to it."""
        address = self.variables["KNINJA_CLUSTER"].removeprefix("ray://")
        found = []
        for command in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if f"cluster_start.py\0{address}\0".encode() in command.read_bytes():
                    found.append(int(command.parent.name))
        return found

    def kill(self, node: str) -> None:
        print("kill", node, file=self._process.stdin, flush=True)
        self._answer()

    def stop(self) -> None:
        self._process.communicate()
