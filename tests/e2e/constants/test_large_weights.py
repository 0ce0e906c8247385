"""Constants from 8 MiB up, which get a segment of their own and bypass the linker.

KNINJA_TEST_LARGE=1 runs the cases of several GiB with every linker, and strips them.
"""

import json
import os
import shutil
import struct
import sys
import zlib
from pathlib import Path

import pytest

from harness import KNINJA, Project, need
from weights_tools import (
    EDGE,
    GIB,
    KERNEL,
    LINKERS,
    MIB,
    Reader,
    Tensor,
    check_segments,
    noise,
    of_bytes,
    use_linker,
)

EVERY_CASE = os.environ.get("KNINJA_TEST_LARGE") == "1"

# The variables show whether the code's own data and .bss are where it expects them.
USES_SYMBOLS = """
extern const unsigned char big_start[], big_end[];
extern unsigned char state_start[], state_end[];
static const unsigned char* volatile in_data = big_end;
static volatile int initialised = 7;
static volatile char zeroed[100000];
static __thread volatile int of_thread = 3;

unsigned long big_size(void) { return (unsigned long)big_end - (unsigned long)big_start; }
int big_last(void) { return in_data[-1]; }
void* state_address(void) { return state_start; }
int variables(void) {
  for (unsigned long i = 0; i < sizeof zeroed; ++i) {
    if (zeroed[i]++) return -1;
  }
  return initialised + of_thread;
}
"""
CALLS = (
    "unsigned long big_size(void); int big_last(void), variables(void); void* state_address(void);"
)
STATE = noise(5001, "state")


def reader_of_symbols(project, kind, size, last):
    project.write("uses.c", USES_SYMBOLS)
    project.write("state.bin", STATE)
    also = (
        f"CHECK(big_size() == {size}ul); CHECK(big_last() == {last}); CHECK(variables() == 10);"
        'CHECK(state_address() == ops_tensor("state")->data);'
        'CHECK(ops_tensor("big")->size == big_size());'
    )
    return Reader(project, kind, head=CALLS if kind == "executable" else "", also=also)


BOTH = [
    {"file": "big.bin", "name": "big", "align": 4096},
    {"file": "state.bin", "name": "state", "writable": True},
]


@pytest.mark.parametrize("kind", ["shared", "executable"])
@pytest.mark.parametrize("linker", LINKERS)
def test_a_segment_of_their_own(project, linker, kind):
    data = noise(8 * MIB + 1)
    project.write("big.bin", data)
    wanted = {"big": of_bytes(data), "state": of_bytes(STATE, writable=True)}
    reader = reader_of_symbols(project, kind, len(data), data[-1])
    tensors = reader.embed(*BOTH, kernels=["uses.c"], link=use_linker(linker))
    assert tensors == wanted
    assert tensors["big"].address % 4096 == 0 and tensors["state"].address % 64 == 0
    assert reader.read() == wanted
    check_segments(reader.output)
    assert not project.run(need("readelf"), "--all", "--wide", reader.output).stderr
    assert reader.output.stat().st_size < len(data) + MIB
    assert sum(p.stat().st_size for p in project.cache.rglob("*") if p.is_file()) < 4 * MIB
    assert reader.read_stripped() == wanted
    if tool := shutil.which("llvm-strip"):
        assert reader.read_stripped(tool) == wanted


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("shared", ["-Wl,--gc-sections", "-s"]),
        ("shared", ["-Wl,-z,max-page-size=65536", "-Wl,-z,now", "-Wl,--build-id"]),
        ("executable", ["-no-pie"]),
        ("executable", ["-static"]),
    ],
    ids=["gc-sections", "big-pages", "no-pie", "static"],
)
@pytest.mark.parametrize("linker", LINKERS)
def test_common_link_flags(project, linker, kind, flags):
    data = noise(8 * MIB)
    project.write("big.bin", data)
    reader = reader_of_symbols(project, kind, len(data), data[-1])
    tensors = reader.embed(*BOTH, kernels=["uses.c"], link=use_linker(linker) + flags)
    assert tensors == {"big": of_bytes(data), "state": of_bytes(STATE, writable=True)}
    check_segments(reader.output)


@pytest.mark.parametrize("writable", [False, True])
@pytest.mark.parametrize("linker", LINKERS)
def test_only_one_sort_of_data(project, linker, writable):
    data = noise(8 * MIB)
    project.write("big.bin", data)
    project.write("none.bin", b"")
    reader = Reader(project)
    wanted = {"big": of_bytes(data, writable), "none": of_bytes(b"", not writable)}
    tensors = reader.embed(
        {"file": "big.bin", "name": "big", "writable": writable},
        {"file": "none.bin", "name": "none", "writable": not writable},
        link=use_linker(linker),
    )
    assert tensors == wanted
    assert reader.read_stripped() == wanted


@pytest.mark.parametrize("kind", ["shared", "executable"])
@pytest.mark.parametrize("linker", LINKERS)
def test_two_segments(project, linker, kind):
    data, state = noise(8 * MIB + 1), noise(8 * MIB + 2, "state")
    reader = reader_of_symbols(project, kind, len(data), data[-1])
    project.write("big.bin", data)
    project.write("state.bin", state)
    wanted = {"big": of_bytes(data), "state": of_bytes(state, writable=True)}
    link = [*use_linker(linker), "-Wl,--build-id"]
    assert reader.embed(*BOTH, kernels=["uses.c"], link=link) == wanted
    assert reader.read_stripped() == wanted
    # Debuggers and crash reporters find the build ID through a note segment.
    segments = project.run(need("readelf"), "--segments", "--wide", reader.output).stdout
    assert segments.count(".note.gnu.build-id") == 2


@pytest.mark.parametrize("kind", ["static", "object"])
def test_archives_and_objects_hold_the_bytes_themselves(project, kind):
    data = noise(8 * MIB + 1)
    project.write("big.bin", data)
    reader = reader_of_symbols(project, kind, len(data), data[-1])
    tensors = reader.embed(*BOTH, kernels=["uses.c"])
    assert tensors == {"big": of_bytes(data), "state": of_bytes(STATE, writable=True)}
    check_segments(reader.program)


def test_another_library_of_the_manifest_links_to_them(either):
    data = noise(8 * MIB)
    either.write(
        "main.c",
        """
        extern const unsigned char big_end[];
        int main(void) { return big_end[-1]; }
        """,
    )
    either.libraries(
        ops={"kernels": [KERNEL], "constants": BOTH[:1]},
        app={"kind": "executable", "kernels": ["main.c"], "link": ["ops"]},
    )
    for last in (5, 6):
        either.write("big.bin", data + bytes([last]))
        either.make()
        either.run(either.out / "bin/app", status=last)


def test_the_same_bytes_from_another_checkout_and_cache(tmp_path):
    libraries = []
    for name in ("first", "second"):
        project = Project(tmp_path / name)
        project.write("big.bin", noise(8 * MIB))
        project.manifest([KERNEL], constants=BOTH[:1])
        digest = project.build("--reproducible")["libraries"]["ops"]["digest"]
        libraries.append((digest, zlib.crc32(project.library().read_bytes())))
    assert libraries[0] == libraries[1]


# Several GiB


@pytest.fixture
def roomy(project):
    """A project that leaves nothing on the disk, even if its test fails."""
    yield project
    shutil.rmtree(project.base)


def need_space(project, size):
    # Other tests may be filling the disk at the same time.
    wanted = size + 6 * GIB
    if shutil.disk_usage(project.base).free < wanted:
        pytest.skip(f"{project.base} has less than {wanted / GIB:.1f} GiB free")


def append_sparse(path, size):
    """Appends zeros between marked ends."""
    first, last = noise(EDGE, "first"), noise(EDGE - 1, "last") + b"\x2a"
    path.touch()
    with path.open("r+b") as file:
        start = file.seek(0, os.SEEK_END)
        file.write(first)
        file.seek(start + size - EDGE)
        file.write(last)
    return Tensor("U8", (size,), size, zlib.adler32(first + last))


def build_in_flat_memory(project):
    # A child's peak starts from its parent's, so a small parent measures it.
    measure = (
        "import os, sys;"
        "_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0);"
        "print(usage.ru_maxrss); sys.exit(status != 0)"
    )
    output = project.run(sys.executable, "-S", "-c", measure, KNINJA, "build").stdout
    sanitized = b"__asan_init" in Path(KNINJA).read_bytes()
    assert int(output.split()[-1]) * 1024 < (1024 if sanitized else 100) * MIB


HUGE = [("lld", "executable", 2.5), ("bfd", "shared", 4.5)]
if EVERY_CASE:
    HUGE = [(linker, "shared", gib) for linker in LINKERS for gib in (2.5, 4.5)]
    HUGE += [(linker, "executable", 2.5) for linker in LINKERS]


@pytest.mark.parametrize(("linker", "kind", "gib"), HUGE)
def test_gigabytes(roomy, linker, kind, gib):
    size = int(gib * GIB) + 3
    need_space(roomy, 2 * size if EVERY_CASE else size)
    wanted = {
        "big": append_sparse(roomy.root / "big.bin", size),
        "state": of_bytes(STATE, writable=True),
        "tail": of_bytes(b"beyond the big one"),
    }
    roomy.write("tail.bin", b"beyond the big one")
    reader = reader_of_symbols(roomy, kind, size, 0x2A)
    tail = {"file": "tail.bin", "name": "tail"}
    reader.describe(*BOTH, tail, kernels=["uses.c"], link=use_linker(linker))
    build_in_flat_memory(roomy)
    check_segments(reader.output)
    reader.link("cc", *use_linker(linker))
    assert reader.read() == wanted
    if EVERY_CASE:
        assert reader.read_stripped() == wanted


@pytest.mark.skipif(not EVERY_CASE, reason="needs KNINJA_TEST_LARGE=1")
def test_a_checkpoint_past_4_gib_in_a_side_file(roomy):
    size = int(4.5 * GIB)
    need_space(roomy, size)
    header = {
        "big": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]},
        "tail": {"dtype": "U8", "shape": [4], "data_offsets": [size, size + 4]},
    }
    text = json.dumps(header).encode()
    path = roomy.write("w.safetensors", struct.pack("<Q", len(text)) + text)
    wanted = {"big": append_sparse(path, size), "tail": of_bytes(b"tail")}
    with path.open("ab") as file:
        file.write(b"tail")
    reader = Reader(roomy, side=True)
    reader.describe({"file": "w.safetensors", "placement": "side"})
    build_in_flat_memory(roomy)
    reader.link()
    assert reader.read() == wanted


def test_too_much_for_an_archive_points_to_a_side_file(roomy):
    append_sparse(roomy.root / "big.bin", 2 * GIB + 1)
    roomy.manifest([KERNEL], kind="static", constants=BOTH[:1])
    result = roomy.kninja("build", status=None)
    assert result.returncode in (1, 2)
    assert "2 GiB" in result.stderr and "placement" in result.stderr
