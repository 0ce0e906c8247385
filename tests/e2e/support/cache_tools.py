"""What the tests of the cache share: small libraries, and ways to watch and stop compilers."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import need, wait_until


def kernel_text(index, head='#include "v.h"', value="V"):
    return f"{head}\nint value_{index}(void) {{ return {value}; }}\n"


def write_kernels(project, count, **text):
    for index in range(count):
        project.write(f"src/k{index}.c", kernel_text(index, **text))
    return [f"src/k{index}.c" for index in range(count)]


def trio(project, head='#include "v.h"', value="V", **options):
    """Three kernels with one value: two that share a batch, and one that is compiled alone."""
    first, second, third = write_kernels(project, 3, head=head, value=value)
    project.manifest([first, second, {"source": third, "batch": "off"}], **options)
    project.env["MAX_JOBS"] = "1"


def set_value(project, value, header="src/v.h"):
    return project.write(header, f"#define V {value}\n")


def values(project, count=3, name="ops"):
    library = project.load(name)
    return [library[f"value_{index}"]() for index in range(count)]


def expect(project, value, count=3, **options):
    """Builds, and checks that every kernel returns `value`."""
    result = project.make(**options)
    assert values(project, count) == [value] * count, result.output
    return result


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def quoted(path):
    return shlex.quote(str(path))


def finish(process, status=0):
    """Waits for a process from Project.start(), and returns what it printed."""
    try:
        output = "".join(stream or "" for stream in process.communicate())
    finally:
        process.kill()
    assert "Sanitizer" not in output and ": runtime error: " not in output, output
    assert status in (None, process.returncode), f"{process.returncode}\n{output}"
    return output


def entries(cache, category="*"):
    return sorted(Path(cache).glob(f"v1/{category}/??/{'?' * 64}"))


def snapshot(folder):
    """Changes if anything under the folder is added, removed, written or touched."""
    paths = [folder, *folder.rglob("*")]
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_ctime_ns) for path in paths}


def stats(project, **options):
    return json.loads(project.kninja("cache", "stats", "--json", **options).stdout)


def forget_outputs(project):
    """The next build can draw only on the cache."""
    for path in project.out.glob("lib/*"):
        path.unlink()


def flip_byte(path, position=None):
    data = bytearray(path.read_bytes())
    if data:
        data[len(data) // 2 if position is None else position % len(data)] ^= 0x10
    rewrite_in_place(path, data)


def rewrite_in_place(path, data):
    """Keeps the inode and the mtime."""
    before = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def in_mount_namespace(project, mounts, commands):
    """Runs shell text that alone sees a tmpfs at each {folder: options} of `mounts`."""
    unshare = [need("unshare", "mount"), "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    setup = ""
    for folder, options in mounts.items():
        folder.mkdir(parents=True, exist_ok=True)
        setup += f"mount -t tmpfs -o mode=700,{options} tmpfs {quoted(folder)}\n"
    if subprocess.run([*unshare, "sh", "-ec", setup], capture_output=True).returncode != 0:
        pytest.skip("a private mount namespace is not allowed here")
    return project.run(*unshare, "sh", "-ec", setup + commands)


class Watch:
    """Stands in for a compiler and logs its real compiles.

    The hooks are shell text, in which $kernels lists the value_N functions being compiled.
    """

    def __init__(self, project, before="", after="", tool="gcc", variable="CC"):
        self.log = project.base / f"{tool}.log"
        self.log.write_text("")
        log = quoted(self.log)
        start = (
            "for word; do case $word in *.c|*.cu|*.hip) source=$word ;; esac; done\n"
            "kernels=$(grep -o 'value_[0-9][0-9]*' \"$source\")\n"
            f"echo start $kernels >> {log}\n"
            f'trap "echo end >> {log}" EXIT\n'
        )
        self.path = project.wrapper(tool, start + before, after)
        project.env[variable] = str(self.path)

    def take(self):
        """The kernels of each compile since the last call."""
        lines = [line.split() for line in self.log.read_text().splitlines()]
        self.log.write_text("")
        return sorted(sorted(set(words[1:])) for words in lines if words[0] == "start")

    def take_kernels(self):
        return sorted(name for names in self.take() for name in names)

    def most_at_once(self):
        running = most = 0
        for line in self.log.read_text().splitlines():
            running += 1 if line.startswith("start") else -1
            most = max(most, running)
        return most


class Gate:
    """While closed, holds the first process that runs the shell text `hook`.

    That process keeps a job slot of the machine, so a test must not need another meanwhile.
    """

    def __init__(self, project):
        self.closed = project.base / "gate-closed"
        self.held = project.base / "gate-held"
        closed, held = quoted(self.closed), quoted(self.held)
        self.hook = (
            f"if [ -e {closed} ] && ln -s $$ {held} 2>/dev/null; then\n"
            f"  while [ -e {closed} ]; do sleep 0.02; done\n"
            "fi"
        )

    def __enter__(self):
        self.held.unlink(missing_ok=True)
        self.closed.touch()
        return self

    def __exit__(self, *exception):
        self.closed.unlink()

    def wait(self, process):
        """Returns the id of the held process, which `process` is to start."""
        wait_until(lambda: self.held.is_symlink() or process.poll() is not None, "the gate")
        assert self.held.is_symlink(), finish(process, None)
        return int(os.readlink(self.held))
