"""KNINJA_LAUNCHER, with real distcc workers and no local fallback."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import servers
from fleet import builds_with_one_warning, check_values
from harness import need


def start_workers(fleet, compiler=None, real="gcc"):
    """`compiler` is shell text that stands for gcc on the workers."""
    need("distccd", "distcc")
    # A worker that root starts becomes nobody, who cannot enter pytest's folders.
    shared = Path(fleet.cleanup.enter_context(tempfile.TemporaryDirectory()))
    shared.chmod(0o777)
    gcc = shutil.which(real)
    (shared / "cc").write_text(
        f'#!/bin/sh\n[ -z "$WORKER" ] || {{ {compiler or ":"}; }}\nexec {gcc} "$@"\n'
    )
    (shared / "cc").chmod(0o755)
    options = "--daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 --enable-tcp-insecure"
    options += " --jobs 2 --log-stderr --log-level info"
    options += " --user nobody" if os.getuid() == 0 else ""
    workers = []
    for i in range(2):
        start = ["env", f"WORKER={i}", f"TMPDIR={shared}", "distccd", *options.split(), "--port"]
        workers.append(
            fleet.keep(
                servers.Server(
                    fleet.base / f"worker{i}", lambda port, start=start: [*start, str(port)]
                )
            )
        )
    hosts = " ".join(f"127.0.0.1:{worker.port}/2" for worker in workers)
    fleet.env |= {
        "KNINJA_LAUNCHER": "distcc",
        "DISTCC_HOSTS": hosts,
        "DISTCC_FALLBACK": 0,
        "CC": shared / "cc",
        "MAX_JOBS": 1,
    }
    return workers


def compiles_on(worker):
    return worker.log.read_text().count("COMPILE_OK")


def test_batches_fill_the_workers_and_the_launcher_is_in_no_key(fleet):
    workers = start_workers(fleet, "sleep 0.5")
    machine = fleet.machine(64)
    assert "warning" not in machine.kninja("build").stderr
    check_values(machine, 64)
    assert all(map(compiles_on, workers)) and sum(map(compiles_on, workers)) == 4
    assert machine.compiled(env={"KNINJA_LAUNCHER": None}) == 0
    machine.write("base.h", "#define BASE 200\n")
    machine.build()
    check_values(machine, 64, base=200)
    machine.write("k0.c", "\nint k0(void) { return missing; }")
    assert "k0.c:2:" in machine.kninja("build", status=1).stderr


def test_workers_that_die_in_mid_build_cost_one_warning(fleet):
    start_workers(fleet, "kill -KILL 0")
    builds_with_one_warning(fleet.machine(), "compiled here")


# clang refuses some of gcc's flags.
AS_CLANG = (
    'for a; do shift; case $a in -fno-*) ;; *) set -- "$@" "$a";; esac; done; exec CLANG "$@"'
)


@pytest.mark.parametrize("other", [AS_CLANG, 'set -- "$@" -funsigned-char'], ids=["clang", "flags"])
def test_another_compiler_on_the_workers_does_not_poison_the_cache(fleet, other):
    start_workers(fleet, other.replace("CLANG", need("clang")))
    machine = fleet.machine()
    machine.write("k0.c", "int k0(void) { return (char)-1 < 0 ? 100 : 0; }")
    builds_with_one_warning(machine, "distcc used a")
    assert b"clang" not in machine.library().read_bytes()


def test_a_missing_launcher_is_named(fleet):
    error = fleet.machine().kninja("build", env={"KNINJA_LAUNCHER": "distcx"}, status=2).stderr
    assert "KNINJA_LAUNCHER is 'distcx'" in error


def test_what_preprocessing_would_change_stays_here(fleet):
    need("clang")
    workers = start_workers(fleet, real="clang")
    machine = fleet.machine(1)
    machine.build()
    assert sum(map(compiles_on, workers)) == 1
    machine.write(
        "k0.c",
        "#define A 1\n#pragma pack(push, A)\nstruct S { char c; int i; };\n"
        "#pragma pack(pop)\nint k0(void) { return sizeof(struct S); }",
    )
    machine.build()
    assert machine.value("k0") == 5
    machine.write(
        "k0.c",
        "#define EQ(a, b) ((a) == (b))\nint g;\nint k0(void) { if (EQ(g, 0)) return 7; return 0; }",
    )
    assert "warning" not in machine.kninja("build", "--flags", "c=-Wall -Werror").stderr
    assert machine.value("k0") == 7


def test_sccache_takes_the_compiles(fleet):
    start = [
        "env",
        "SCCACHE_START_SERVER=1",
        "SCCACHE_NO_DAEMON=1",
        "SCCACHE_CONF=none",
        f"SCCACHE_DIR={fleet.data}",
    ]
    sccache = need("sccache")
    server = fleet.keep(
        servers.Server(fleet.folder, lambda port: [*start, f"SCCACHE_SERVER_PORT={port}", sccache])
    )
    fleet.env |= {"KNINJA_LAUNCHER": "sccache", "SCCACHE_SERVER_PORT": server.port}
    machine = fleet.machine()
    machine.write("k0.c", "#undef unix\nint k0(void) { int unix = 100; return unix; }")
    assert "warning" not in machine.kninja("build").stderr
    check_values(machine)
    stats = json.loads(machine.run(sccache, "--show-stats", "--stats-format=json").stdout)["stats"]
    assert stats["requests_executed"] > 0 == stats["requests_not_cacheable"]
