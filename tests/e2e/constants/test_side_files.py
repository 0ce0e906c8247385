"""Weights beside the library, and what a change of weights rebuilds."""

import re
import shutil
import struct
import time
import zlib

import pytest

from cache_tools import flip_byte
from harness import Project, need
from tensor_files import KINDS, PLACEMENTS, floats, layer, np, save
from weights_tools import (
    KERNEL,
    MIB,
    Reader,
    noise,
    of_arrays,
    of_bytes,
)

# Side files

SIDE = {"file": "w.safetensors", "placement": "side"}


def side_file(project):
    return project.out / "lib/libops.weights"


def side_file_of(project, name, arrays, **options):
    """Builds the arrays in another project, and returns its side file."""
    other = Project(project.base, name=name)
    other.write("w.safetensors", save(arrays))
    other.manifest([KERNEL], constants=[SIDE | options])
    other.make()
    return side_file(other)


def test_new_side_weights_link_nothing(either):
    log = either.base / "cc.log"
    cc = either.write("cc", f'#!/bin/sh\necho "$@" >> "{log}"\nexec cc "$@"\n')
    cc.chmod(0o755)
    either.env["CC"] = str(cc)
    tied = {"a": floats(9), "b": floats(9)}
    either.write("w.safetensors", save(tied))
    reader = Reader(either, side=True)
    assert reader.embed(SIDE) == of_arrays(tied)
    library, weights = either.library().resolve(), side_file(either).resolve()
    assert re.fullmatch(r"libops-[0-9a-f]{16}\.weights", weights.name)
    header = struct.pack("<8sQQQ", b"KNINJAW\n", 1, weights.stat().st_size, 2)
    assert re.match(re.escape(header) + b"[0-9a-f]{64}", weights.read_bytes())
    before = library.stat().st_mtime_ns, log.read_text()

    untied = {"a": floats(9, seed=1), "b": floats(9, seed=2)}
    either.write("w.safetensors", save(untied))
    either.make()
    assert reader.read() == of_arrays(untied)
    assert either.library().resolve() == library and side_file(either).resolve() != weights
    assert (library.stat().st_mtime_ns, log.read_text()) == before

    either.write("w.safetensors", save(layer()))
    either.make()
    assert reader.read() == of_arrays(layer())


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_finds_its_side_file(project, kind):
    project.write("w.safetensors", save(layer()))
    reader = Reader(project, kind, side=True)
    tensors = reader.embed(SIDE)
    if kind in ("static", "object"):
        assert "libops.weights" in reader.complaints
        assert reader.read(side_file(project)) == of_arrays(layer())
        shutil.copy(side_file(project), reader.program.parent)
        tensors = reader.read()
    assert not reader.complaints
    assert tensors == of_arrays(layer())


def test_a_side_file_moves_with_its_library_and_is_missed_without(project):
    project.write("w.safetensors", save(layer()))
    project.write("table.bin", b"abc")
    reader = Reader(project, side=True)
    wanted = {**of_arrays(layer()), "table": of_bytes(b"abc")}
    assert reader.embed(SIDE, {"file": "table.bin", "name": "table"}) == wanted
    folder = project.root / "else where"
    folder.mkdir()
    shutil.copy(project.library(), folder)

    tensors = reader.read(folder=folder)
    assert str(folder / "libops.weights") in reader.complaints
    assert tensors.pop("table") == wanted["table"]
    assert [tensor.address for tensor in tensors.values()] == [0, 0]
    assert reader.read(side_file(project), folder=folder) == wanted

    shutil.copy(side_file(project), folder)
    shutil.rmtree(project.out)
    assert reader.read(folder="else where") == wanted
    assert not reader.complaints


def test_other_weights_load_only_if_they_fit(project):
    project.write("w.safetensors", save(layer()))
    reader = Reader(project, side=True)
    reader.embed(SIDE)
    good = side_file_of(project, "good", layer(1))
    assert reader.read(good) == of_arrays(layer(1))
    assert not reader.complaints

    bias, weight = layer(2).values()
    misfits = {
        "shape": {"dense.bias": bias, "dense.weight": weight.reshape(7, 5)},
        "dtype": {"dense.bias": bias, "dense.weight": weight.view("int32")},
        "name": {"dense.bias": bias, "dense.height": weight},
        "count": {"dense.bias": bias},
    }
    bad = [side_file_of(project, name, arrays) for name, arrays in misfits.items()]
    data = good.read_bytes()

    def with_word(offset, value):
        return data[:offset] + struct.pack("<Q", value) + data[offset + 8 :]

    (second,) = struct.unpack_from("<Q", data, 104)
    damaged = {
        "empty": b"",
        "header": data[:40],
        "short": data[:-1],
        "long": data + b"\0",
        "magic": with_word(0, 0),
        "version": with_word(8, 2),
        "count": with_word(24, 2**61),
        "past the end": with_word(104, (len(data) + 63) // 64 * 64),
        "wraps around": with_word(104, 2**64 - 64),
        "misaligned": with_word(104, second - 4),
    }
    bad += [project.write(f"damaged/{name}", content) for name, content in damaged.items()]
    for path in [*bad, project.root / "absent", project.root / "w.safetensors", project.root]:
        assert reader.read(good, path) == of_arrays(layer(1)), path
        assert reader.complaints.count("refused: ") == 1, path

    side_file(project).unlink()
    side_file(project).symlink_to(bad[0])
    assert [tensor.address for tensor in reader.read().values()] == [0, 0]
    assert "not mapped: " in reader.complaints


def test_the_earlier_mapping_outlives_a_swap(project):
    project.write("w.safetensors", save({"w": np.array([1], "int32")}))
    other = side_file_of(project, "other", {"w": np.array([2], "int32")})
    also = (
        'const int* old = (const int*)ops_tensor("w")->data;'
        f'CHECK(!ops_load_weights("{other}"));'
        'CHECK(*old == 1 && *(const int*)ops_tensor("w")->data == 2);'
    )
    Reader(project, side=True, also=also).embed(SIDE)


def test_side_weights_are_mapped_before_a_kernel_s_constructor(project):
    project.write("w.safetensors", save(layer()))
    project.write(
        "early.cpp",
        """
        extern "C" const char* ops_weights_error();
        struct Head { const void *name, *dtype, *shape; unsigned long rank, size; void* data; };
        extern "C" const Head* ops_tensor(const char*);
        static const bool mapped = !ops_weights_error() && ops_tensor("dense.bias")->data;
        extern "C" int was_mapped() { return mapped; }
        """,
    )
    project.manifest(["early.cpp"], constants=[SIDE])
    project.make()
    assert project.value_elsewhere("was_mapped") == 1


# Rebuilds


@pytest.mark.parametrize("size", [1000, 8 * MIB])
def test_one_weight_byte_gives_a_new_library_and_compiles_no_kernel(either, size):
    marker = either.base / "kernel compiled"
    hook = (
        f'for word; do case $word in *.c) grep -q hot_spot "$word" && : > "{marker}" ;; esac; done'
    )
    either.env["CC"] = str(either.wrapper("gcc", hook))
    either.write("hot_spot.c", "int hot_spot(void) { return 1; }\n")
    path = either.write("w.bin", noise(size))
    reader = Reader(either)
    reader.embed({"file": "w.bin", "name": "w"}, kernels=["hot_spot.c"])
    first = either.library().resolve()
    marker.unlink()

    for same in (False, True):
        flip_byte(path, -1)
        either.make()
        assert (either.library().resolve() == first) == same
        assert reader.read() == {"w": of_bytes(path.read_bytes())}
    assert not marker.exists()
    assert either.compiled() == 0


def bytes_read(project):
    """Builds, and counts what every process reads or maps of the test's own files."""
    logs = project.base / "strace"
    shutil.rmtree(logs, ignore_errors=True)
    logs.mkdir()
    calls = "trace=read,readv,pread64,preadv,preadv2,mmap"
    strace = [need("strace"), "-ff", "-y", "-s0", "-e", calls, "-o", logs / "log"]
    project.run(*strace, *project.make_command(), env={"ASAN_OPTIONS": "detect_leaks=0"})
    total = 0
    for log in logs.iterdir():
        for line in log.read_text().splitlines():
            count = re.match(r"mmap\(\w+, (\d+)", line) or re.search(r"\) += (\d+)$", line)
            if count and f"<{project.base}/" in line:
                total += int(count[1])
    return total


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_kernel_edit_does_not_read_the_weights_again(either, placement):
    size = 16 * MIB
    arrays = {"w": np.frombuffer(noise(size), "uint8")}
    path = either.write("w.safetensors", save(arrays))
    either.write("k.c", "int k(void) { return 1; }\n")
    reader = Reader(either)
    reader.describe({"file": "w.safetensors", "placement": placement}, kernels=["k.c"])
    # The digest of a file that changed within a tick of its file system's clock is not trusted.
    time.sleep(0.2 if path.stat().st_ctime_ns % 10**9 else 3.2)
    cold = bytes_read(either)
    assert cold >= size or either.front == "ninja"

    either.write("k.c", "int k(void) { return 2; }\n")
    assert bytes_read(either) < size / 4
    assert bytes_read(either) < size / 4
    assert either.value("k") == 2
    reader.link()
    assert reader.read() == of_arrays(arrays)


@pytest.mark.parametrize(
    ("size", "placement"), [(20_000, "library"), (8 * MIB, "library"), (20_000, "side")]
)
def test_a_damaged_output_is_replaced(either, size, placement):
    data = noise(size)
    either.write("w.bin", data)
    either.manifest([KERNEL], constants=[{"file": "w.bin", "name": "w", "placement": placement}])
    either.make()
    path = (side_file(either) if placement == "side" else either.library()).resolve()
    good = path.read_bytes()
    for damage in (
        lambda: flip_byte(path, good.index(data[-32:])),
        lambda: flip_byte(path, 20),
        lambda: path.write_bytes(good[:-1]),
        path.unlink,
    ):
        path.chmod(0o755)
        damage()
        either.make()
        assert zlib.crc32(path.read_bytes()) == zlib.crc32(good)


@pytest.mark.parametrize("size", [20_000, 8 * MIB])
def test_weights_edited_during_a_build_never_get_the_old_name(project, size):
    old, new = noise(size, 1), noise(size, 2)
    weights = project.write("w.bin", old)
    source = project.write("new.bin", new)
    swap = f'if [ -e "{source}" ]; then cat "{source}" > "{weights}"; rm -f "{source}"; fi'
    project.env["CC"] = str(project.wrapper("gcc", swap))
    reader = Reader(project)
    reader.describe({"file": "w.bin", "name": "w"})
    assert project.make(status=None).returncode in (0, 1)
    for data in (old, new):
        project.write("w.bin", data)
        project.make()
        reader.link()
        assert reader.read() == {"w": of_bytes(data)}
