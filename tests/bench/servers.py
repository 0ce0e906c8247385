"""Real servers on loopback, for the tests and the benchmark."""

import contextlib
import math
import os
import queue
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

HOST = "127.0.0.1"


class Server:
    """A program and its children, listening on a port that `command` is given."""

    def __init__(
        self,
        folder: Path,
        command: Callable[[int], list[str]],
        environment: dict[str, str] | None = None,
    ):
        folder.mkdir(parents=True, exist_ok=True)
        self.log = folder / "log"
        # Another process may take the port first.
        for _ in range(5):
            with socket.create_server((HOST, 0)) as probe:
                self.port: int = probe.getsockname()[1]
            with self.log.open("a") as log:
                self._process = subprocess.Popen(
                    command(self.port),
                    cwd=folder,
                    env=environment,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            while self._process.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection((HOST, self.port)):
                    return
                time.sleep(0.01)
        raise RuntimeError(f"the server did not start:\n{self.log.read_text()}")

    @property
    def group(self) -> int:
        return self._process.pid

    def stop(self) -> None:
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.group, signal.SIGKILL)
            self._process.wait()


def redis(folder: Path, *options: str) -> Server:
    settings = ["--bind", HOST, "--save", "", *options]
    return Server(folder, lambda port: ["redis-server", "--port", str(port), *settings])


class DistantPort:
    """Passes connections on with a delay, and counts the round trips that follow one another."""

    def __init__(self, port: int, seconds: float, bytes_per_second: float = math.inf):
        self.round_trips = 0
        self._rate = bytes_per_second
        self._target, self._delay = port, seconds / 2
        self._listener = socket.create_server((HOST, 0), backlog=512)
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def stop(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection((HOST, self._target))
                depth = [0]
                self._relay(client, server, depth, is_request=True)
                self._relay(server, client, depth, is_request=False)

    def _relay(
        self, source: socket.socket, sink: socket.socket, depth: list[int], is_request: bool
    ) -> None:
        """A request is one deeper than any answer before it, and its answer is as deep."""
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        pieces: queue.SimpleQueue[tuple[float, int, bytes]] = queue.SimpleQueue()

        def read() -> None:
            with contextlib.suppress(OSError):
                while data := source.recv(1 << 20):
                    own = self.round_trips + 1 if is_request else depth[0]
                    pieces.put((time.monotonic() + self._delay, own, data))
                    time.sleep(len(data) / self._rate)
            pieces.put((0, 0, b""))

        def write() -> None:
            with contextlib.suppress(OSError):
                while (piece := pieces.get())[2]:
                    time.sleep(max(0, piece[0] - time.monotonic()))
                    if is_request:
                        depth[0] = piece[1]
                    else:
                        self.round_trips = max(self.round_trips, piece[1])
                    sink.sendall(piece[2])
                sink.shutdown(socket.SHUT_WR)

        for task in (read, write):
            threading.Thread(target=task, daemon=True).start()
