"""The one Ray driver through which a user's builds on a machine send steps to a cluster.

Connecting to Ray takes seconds, and each compile is a process of its own, so they share this one.
It ends when it has been idle for a while, or has lost the head. driver/cluster/bridge.h has the
messages.
"""

import asyncio
import contextlib
import functools
import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
import zlib
from collections.abc import Callable
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import ray

import cluster_task
from cluster_start import knock

IDLE_SECONDS = 20
SILENT_SECONDS = 30
HEAD_SECONDS = 15
SHUN_SECONDS = 60
ATTEMPTS = 3
# Ray keeps a queue for each size that is asked for.
MEMORY_UNIT = 128 << 20

Message = dict[str, Any]


def join_if_outside(address: str) -> None:
    """A driver needs a node on its own machine. This one offers the cluster nothing."""
    host, _, port = address.rpartition(":")
    number = str(socket.getaddrinfo(host.strip("[]"), port)[0][4][0])
    names = "[^\0]*" if ip_address(number).is_loopback else f"{re.escape(host)}|{re.escape(number)}"
    wanted = re.compile(f"raylet\0.*--gcs-address=({names}):{port}\0".encode())
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if wanted.search(command.read_bytes()):
                return
    start = ["-m", "ray.scripts.scripts", "start", "--block", f"--address={address}"]
    nothing = ["--num-cpus=0", "--num-gpus=0", f"--object-store-memory={1 << 30}"]
    node = subprocess.Popen(
        [sys.executable, *start, *nothing],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
        preexec_fn=cluster_task.end_with_parent,
        text=True,
    )
    said = ""
    for line in node.stdout or ():
        said += line
        if "Ray runtime started" in line:
            threading.Thread(
                target=shutil.copyfileobj, args=(node.stdout, sys.stderr), daemon=True
            ).start()
            return
    raise ConnectionError(f"this machine cannot join it: {' '.join(said.split())[-300:]}")


@functools.cache
def libraries_of(program: str, stamp: str, search_path: str) -> dict[str, str]:
    """By the name that the loader asks for."""
    environment = {"PATH": os.defpath, "LC_ALL": "C", "LD_LIBRARY_PATH": search_path}
    listed = subprocess.run(["ldd", program], env=environment, capture_output=True, text=True)
    found = dict(re.findall(r"^\t([^/\s]+) => (/.*) \(0x", listed.stdout, re.M))
    loaders = re.findall(r"^\t(/.*?)(?: => .*)? \(0x", listed.stdout, re.M)
    if len(loaders) != 1 or "not found" in listed.stdout:
        raise OSError(f"cannot tell which libraries {program} loads")
    return found | {".loader": loaders[0]}


@functools.cache
def offer(path: str, stamp: str) -> tuple[str, Any]:
    """A tool's digest, and where a worker that lacks it can fetch it."""
    content = Path(path).read_bytes()
    return hashlib.sha256(content).hexdigest(), ray.put(content)


def tools_of(step: Message) -> dict[str, tuple[str, Any]]:
    files = {}
    for number, (program, *_) in enumerate(step["commands"]):
        files[program] = program
        needed = libraries_of(program, cluster_task.stamp_of(program), step["library_path"])
        files |= {f"/.libraries/{number}/{name}": path for name, path in needed.items()}
    return {place: offer(path, cluster_task.stamp_of(path)) for place, path in files.items()}


def pack(paths: list[str]) -> list[bytes]:
    return [zlib.compress(Path(path).read_bytes(), 1) for path in paths]


class Bridge:
    def __init__(self, address: str) -> None:
        self.address = address
        self.task = ray.remote(cluster_task.run_step)
        self.nodes: dict[str, Message] = {}
        self.shunned: dict[str, float] = {}
        self.running = 0
        self.connections = 0
        self.last_used = time.monotonic()
        self.room = asyncio.Condition()
        self.offering = asyncio.Lock()

    def usable(self) -> list[Message]:
        """The resources of the nodes that may take a step."""
        now = time.monotonic()
        return [has for node, has in self.nodes.items() if self.shunned.get(node, 0) < now]

    def cores(self) -> int:
        return int(sum(has["CPU"] for has in self.usable()))

    async def look(self) -> None:
        """Raises an error if the head is gone."""
        asking = asyncio.ensure_future(asyncio.to_thread(ray.nodes))
        for _ in range(HEAD_SECONDS):
            if (await asyncio.wait([asking], timeout=1))[0]:
                break
            await asyncio.to_thread(knock, self.address)
        nodes = asking.result()
        self.nodes = {
            node["NodeID"]: node["Resources"]
            for node in nodes
            if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
        }
        async with self.room:
            self.room.notify(max(self.cores() - self.running, 0))

    async def attempt(
        self, step: Message, inputs: list[bytes], say: Callable[..., None]
    ) -> Message:
        shunned = [node for node, until in self.shunned.items() if until > time.monotonic()]
        signs = self.task.options(
            name=f"kninja {step['name']}",
            num_cpus=1,
            memory=-(-step["memory"] // MEMORY_UNIT) * MEMORY_UNIT,
            max_retries=0,
            label_selector={"ray.io/node-id": f"!in({','.join(shunned)})"} if shunned else None,
        ).remote(step, inputs)
        node = None
        try:
            while True:
                sign = await asyncio.wait_for(anext(signs), SILENT_SECONDS if node else None)
                if not isinstance(value := await sign, str):
                    return dict(value)
                if node is None:
                    say(state="started")
                node = value
        except asyncio.CancelledError:
            ray.cancel(signs)
            raise
        except (ray.exceptions.RayError, asyncio.TimeoutError) as error:
            ray.cancel(signs)
            if node:
                self.shunned[node] = time.monotonic() + SHUN_SECONDS
            cause = getattr(error, "cause", None) or error
            return {"fault": str(cause).strip().split("\n")[0] or "a worker stopped answering"}

    async def run(self, step: Message, say: Callable[..., None]) -> Message:
        if all(has.get("memory", 0) < step["memory"] + MEMORY_UNIT for has in self.usable()):
            return {}
        say(state="sent" if self.running < self.cores() else "queued")
        async with self.room:
            await self.room.wait_for(lambda: self.running < self.cores())
            self.running += 1
        try:
            say(state="sent")
            async with self.offering:
                step["tools"] = await asyncio.to_thread(tools_of, step)
            inputs = await asyncio.to_thread(pack, step["reads"])
            for _ in range(ATTEMPTS):
                result = await self.attempt(step, inputs, say)
                if "fault" not in result or not self.usable():
                    break
                say(state="sent", fault=result["fault"])
        finally:
            self.running -= 1
            async with self.room:
                self.room.notify()
        files = result.pop("files", [])
        for number, packed in enumerate(files):
            Path(step["results"], str(number)).write_bytes(zlib.decompress(packed))
        sizes = {"sent_bytes": sum(map(len, inputs)), "received_bytes": sum(map(len, files))}
        return result | sizes | {"done": bool(files)}

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def say(**message: Any) -> None:
            writer.write(json.dumps(message).encode() + b"\n")

        async def answer(step: Message) -> None:
            try:
                say(state="ended", **await self.run(step, say))
            except Exception as error:
                say(state="ended", fault=str(error))

        self.connections += 1
        work = None
        try:
            say(cores=self.cores())
            if (line := await reader.readline()).endswith(b"\n"):
                work = asyncio.create_task(answer(json.loads(line)))
                await reader.read()
        finally:
            # The build has hung up: it has the result, or runs the step itself, or was stopped.
            writer.close()
            # asyncio.wait_for loses a cancellation that comes together with its result.
            while work and work.cancel():
                await asyncio.wait([work], timeout=1)
            self.connections -= 1
            self.last_used = time.monotonic()


async def listen(address: str, path: str, ready: Callable[[], object]) -> None:
    bridge = Bridge(address)
    await bridge.look()
    await asyncio.start_unix_server(bridge.serve, path, limit=1 << 24, backlog=4096)
    ready()
    try:
        while bridge.connections or time.monotonic() < bridge.last_used + IDLE_SECONDS:
            await asyncio.sleep(1)
            await bridge.look()
        os.unlink(path)
    finally:
        # The steps are now cancelled. Ray may then wait for minutes for a head that is gone.
        ending = threading.Timer(2, os._exit, [0])
        ending.daemon = True
        ending.start()


def main(address: str, path: str, ready: Callable[[], object]) -> None:
    join_if_outside(address)
    ray.cloudpickle.register_pickle_by_value(cluster_task)
    ray.init(address, log_to_driver=False, logging_level="error")
    asyncio.run(listen(address, path, ready))
