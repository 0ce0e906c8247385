"""Constants from files that the real safetensors and NumPy packages wrote."""

import io
import json
import random
import re
import shutil
import struct
import time
import zipfile
import zlib

import pytest

from cache_tools import flip_byte
from harness import Project, need
from weights_tools import (
    DTYPES,
    KERNEL,
    MIB,
    Reader,
    Tensor,
    check_segments,
    need_module,
    noise,
    of_arrays,
    of_bytes,
)

np = need_module("numpy")
safetensors = need_module("safetensors")
save = need_module("safetensors.numpy").save

KINDS = ["shared", "static", "object", "executable"]
PLACEMENTS = ["library", "side"]


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype("float32")


def layer(seed=0):
    return {"dense.bias": floats(5, seed=seed), "dense.weight": floats(5, 7, seed=seed + 100)}


def assortment():
    generator = np.random.default_rng(1)
    arrays = {name: generator.integers(0, 100, (3, 5)).astype(name) for name in DTYPES}
    return arrays | {
        "scalar": np.array(2.5, "float32"),
        "empty": floats(0),
        "hollow": floats(4, 0, 3),
        "deep": floats(*[1] * 31, 2),
        "long": floats(100_003),
        "zeros": np.zeros(100_003, "int16"),
    }


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def npz(arrays, writer=np.savez):
    stream = io.BytesIO()
    writer(stream, **arrays)
    return stream.getvalue()


def npz_compressed(arrays):
    return npz(arrays, np.savez_compressed)


WRITERS = {
    "safetensors": ("w.safetensors", save),
    "savez": ("w.npz", npz),
    "savez_compressed": ("w.npz", npz_compressed),
}


def write_shards(project, arrays, count=3):
    names = list(arrays)
    places = {}
    for index in range(count):
        shard = f"model-{index + 1:05}-of-{count:05}.safetensors"
        part = {name: arrays[name] for name in names[index::count]}
        project.write(f"checkpoint/{shard}", save(part, {"format": "pt"}))
        places |= dict.fromkeys(part, shard)
    total = sum(array.nbytes for array in arrays.values())
    index = {"metadata": {"total_size": total}, "weight_map": places}
    project.write("checkpoint/model.safetensors.index.json", json.dumps(index))
    return {"file": "checkpoint/model.safetensors.index.json"}


def refusal(project, *constants):
    project.manifest([KERNEL], constants=constants)
    result = project.kninja("build", status=None)
    assert result.returncode in (1, 2), result.output
    assert not project.library().exists()
    return result.stderr


# Formats


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("writer", WRITERS)
def test_every_dtype_and_shape(project, writer, placement):
    file, write = WRITERS[writer]
    project.write(file, write(assortment()))
    tensors = Reader(project).embed({"file": file, "placement": placement})
    assert tensors == of_arrays(assortment())
    assert all(tensor.address % 64 == 0 for tensor in tensors.values())


def test_dtypes_that_numpy_lacks(project):
    widths = {"bfloat16": 2, "float4_e2m1fn_x2": 1}
    widths |= {
        f"float8_{kind}": 1 for kind in ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
    }
    buffers = {name: np.frombuffer(noise(6 * size, name), "uint8") for name, size in widths.items()}
    data = safetensors.serialize(
        {
            name: safetensors.TensorSpec(
                dtype=name, shape=[2, 3], data_ptr=buffer.ctypes.data, data_len=buffer.size
            )
            for name, buffer in buffers.items()
        }
    )
    project.write("w.safetensors", bytes(data))
    assert Reader(project).embed({"file": "w.safetensors"}) == {
        name: Tensor(t["dtype"], tuple(t["shape"]), len(t["data"]), zlib.adler32(t["data"]))
        for name, t in safetensors.deserialize(data)
    }


def test_npy_files_of_every_version(project):
    versions = [(1, 0), (2, 0), (3, 0)]
    for index, (name, array) in enumerate(assortment().items()):
        project.write(f"arrays/{name}.npy", npy(array, versions[index % 3]))
    constants = [{"file": f"arrays/{name}.npy"} for name in assortment()]
    assert Reader(project).embed(*constants) == of_arrays(assortment())


def test_a_sharded_checkpoint_follows_its_shards(either):
    arrays = assortment()
    reader = Reader(either)
    assert reader.embed(write_shards(either, arrays)) == of_arrays(arrays)
    arrays["long"][-1] += 1
    write_shards(either, arrays)
    either.make()
    assert reader.read() == of_arrays(arrays)


def test_shards_may_be_links_as_in_a_download_cache(project):
    constant = write_shards(project, layer(), count=2)
    (project.root / "blobs").mkdir()
    for index, path in enumerate(list((project.root / "checkpoint").iterdir())):
        path.rename(project.root / f"blobs/{index}")
        path.symlink_to(f"../blobs/{index}")
    assert Reader(project).embed(constant) == of_arrays(layer())


def test_name_and_format_override_the_file_name(project):
    files = {"a": save(layer(1)), "b": npz(layer(2)), "c": npy(floats(3)), "d.npy": npy(floats(4))}
    for name, data in files.items():
        project.write(name, data)
    (project.root / write_shards(project, layer(3), 2)["file"]).rename(
        project.root / "checkpoint/e"
    )
    assert Reader(project).embed(
        {"file": "a", "format": "safetensors", "name": "first"},
        {"file": "b", "format": "npz", "name": "second"},
        {"file": "c", "format": "npy", "name": "third"},
        {"file": "d.npy", "format": "raw", "name": "fourth"},
        {"file": "checkpoint/e", "format": "safetensors-index", "name": "fifth"},
    ) == {
        **of_arrays(layer(1), "first."),
        **of_arrays(layer(2), "second."),
        **of_arrays({"third": floats(3)}),
        "fourth": of_bytes(files["d.npy"]),
        **of_arrays(layer(3), "fifth."),
    }


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("writer", ["safetensors", "savez"])
def test_awkward_names(project, writer, placement):
    names = ["a.b", "a_b", "a/b", "a b", "0", "int", "é", "重み", "🙂", 'say "x"', "back\\slash\\"]
    names += ["new\nline", "\x017", "*/", "??/", "%s%n", "$x#;", "x" * 3000, "tensor", "a.npy", ""]
    arrays = {name: floats(2, seed=seed) for seed, name in enumerate(names)}
    file, write = WRITERS[writer]
    project.write(file, write(arrays))
    assert Reader(project).embed({"file": file, "placement": placement}) == of_arrays(arrays)


def test_awkward_paths(either):
    folder = "a b$:#&'\"\\é"
    either.write(f"{folder}/w.safetensors", save(layer()))
    assert Reader(either).embed({"file": f"{folder}/w.safetensors"}) == of_arrays(layer())


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_files_with_nothing_in_them(project, placement):
    project.write("none.safetensors", save({}))
    project.write("none.npz", npz({}))
    project.write("none.bin", b"")
    files = [{"file": name, "placement": placement} for name in ("none.safetensors", "none.npz")]
    reader = Reader(project, side=placement == "side")
    assert reader.embed(*files) == {}
    raw = {"file": "none.bin", "name": "none", "placement": placement}
    assert reader.embed(raw) == {"none": of_bytes(b"")}
    assert not reader.complaints


def test_thousands_of_tensors(project):
    arrays = {f"layers.{index}.w": np.array([index], "int32") for index in range(3000)}
    project.write("w.safetensors", save(arrays))
    assert Reader(project).embed({"file": "w.safetensors"}, kernels=[]) == of_arrays(arrays)


# Reaching them


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind(project, kind):
    project.write("w.safetensors", save(layer()))
    project.write("state.npz", npz(layer(1)))
    project.write("table.bin", b"abc")
    reader = Reader(project, kind)
    assert reader.embed(
        {"file": "w.safetensors"},
        {"file": "state.npz", "name": "state", "writable": True},
        {"file": "table.bin", "name": "table"},
    ) == {
        **of_arrays(layer()),
        **of_arrays(layer(1), "state.", writable=True),
        "table": of_bytes(b"abc"),
    }
    check_segments(reader.program)


@pytest.mark.parametrize(
    "command",
    ["gcc -std=c99", "g++ -xc++ -std=c++11", "clang -std=c11", "clang++ -xc++ -std=c++20"],
)
def test_the_header_is_strict_c_and_cpp(project, command):
    need(command.split()[0])
    project.write("table.bin", b"abc")
    project.write("scale.npy", npy(floats(4)))
    project.write("w.safetensors", save(layer()))
    also = (
        'CHECK((const void*)table_start == ops_tensor("table")->data);'
        "CHECK((uintptr_t)table_end - (uintptr_t)table_start == 3);"
        "CHECK((uintptr_t)gain_end - (uintptr_t)gain_start == 16);"
        "CHECK(one() == 1);"
    )
    reader = Reader(project, side=True, head='#include "ops.h"', also=also)
    reader.describe(
        {"file": "table.bin", "name": "table"},
        {"file": "scale.npy", "name": "gain"},
        {"file": "w.safetensors", "placement": "side"},
    )
    project.make()
    reader.link(*command.split(), "-pedantic", "-O2")
    assert reader.read() == {"table": of_bytes(b"abc"), **of_arrays({"gain": floats(4), **layer()})}


@pytest.mark.parametrize(("kind", "suffix"), [("shared", "so"), ("static", "a")])
def test_two_libraries_with_the_same_tensor_names_in_one_program(project, kind, suffix):
    libraries = {}
    for seed, name in enumerate(["text-net.v2", "vision"]):
        project.write(f"{name}.safetensors", save({"w": np.array([seed + 1], "int32")}))
        constants = [{"file": f"{name}.safetensors"}]
        libraries[name] = {"kind": kind, "kernels": [], "constants": constants}
    project.libraries(**libraries)
    project.make()
    project.write(
        "main.c",
        """
        #include "text-net.v2.h"
        #include "vision.h"
        int main(void) {
          return 10 * *(int*)text_net_v2_tensor("w")->data + *(int*)vision_tensor("w")->data;
        }
        """,
    )
    files = [project.out / f"lib/lib{name}.{suffix}" for name in libraries]
    project.run("cc", "-Werror", "main.c", f"-I{project.out}/include", *files, "-o", "main")
    project.run("./main", env={"LD_LIBRARY_PATH": project.out / "lib"}, status=12)


def test_kernels_declare_tensors_as_symbols(project):
    arrays = {"dense.weight": np.arange(4, dtype="int32"), "a.b": floats(1), "a-b": floats(2)}
    project.write("w.safetensors", save(arrays))
    project.write(
        "sum.c",
        """
        extern const int ops_dense_weight_start[], ops_dense_weight_end[];
        int sum(void) {
          int total = 0;
          for (const int* p = ops_dense_weight_start; p != ops_dense_weight_end; ++p) total += *p;
          return total;
        }
        """,
    )
    assert Reader(project).embed({"file": "w.safetensors"}, kernels=["sum.c"]) == of_arrays(arrays)
    assert project.value("sum") == 6


@pytest.mark.parametrize(
    ("kind", "placement"), [("shared", "library"), ("static", "library"), ("shared", "side")]
)
def test_alignment_holds_even_for_equal_bytes(project, kind, placement):
    constants = []
    for align in (1, 2, 16, 128, 4096):
        for name, seed in ((f"same_{align}", 0), (f"own_{align}", align)):
            project.write(name, noise(3, seed))
            constants.append({"file": name, "name": name, "align": align, "placement": placement})
    tensors = Reader(project, kind).embed(*constants)
    for constant in constants:
        name = constant["name"]
        assert tensors[name] == of_bytes((project.root / name).read_bytes())
        assert tensors[name].address % constant["align"] == 0


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_equal_tensors_are_stored_once(project, placement):
    tied = floats(MIB // 4)
    nearly = tied.copy()
    nearly[-1] += 1
    arrays = {"embed": tied, "head": tied.reshape(-1, 4), "bits": tied.view("int32"), "no": nearly}
    project.write("w.safetensors", save(arrays))
    project.write("w.npz", npz_compressed({"again": tied}))
    files = [{"file": file, "placement": placement} for file in ("w.safetensors", "w.npz")]
    tensors = Reader(project).embed(*files)
    assert tensors == of_arrays({**arrays, "again": tied})
    assert len({tensor.address for tensor in tensors.values()}) == 2
    stored = sum(path.stat().st_size for path in project.out.glob("lib/libops.*"))
    assert 2 * MIB < stored < 3 * MIB


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_writable_tensors_are_private_and_never_merged(project, placement):
    data = noise(5000)
    project.write("w.bin", data)
    names = {"a": True, "b": True, "c": False}
    reader = Reader(project)
    wanted = {name: of_bytes(data, writable) for name, writable in names.items()}
    common = {"file": "w.bin", "placement": placement}
    tensors = reader.embed(*({**common, "name": n, "writable": w} for n, w in names.items()))
    assert tensors == wanted
    assert len({tensor.address for tensor in tensors.values()}) == 3
    assert reader.read() == wanted


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("size", [100, 8 * MIB])
def test_read_only_tensors_cannot_be_written(project, size, placement):
    project.write("w.bin", noise(size))
    reader = Reader(project, also='*(volatile char*)ops_tensor("fixed")->data = 1;')
    common = {"file": "w.bin", "placement": placement}
    reader.describe({**common, "name": "fixed"}, {**common, "name": "state", "writable": True})
    project.make()
    reader.link()
    project.run(reader.program, env={"LD_LIBRARY_PATH": project.out / "lib"}, status=-11)


# Bad files


def with_header(data, change):
    (length,) = struct.unpack_from("<Q", data)
    header = json.loads(data[8 : 8 + length])
    header["dense.weight"] = {k: v for k, v in (header["dense.weight"] | change).items() if v != ""}
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data[8 + length :]


BAD_ENTRIES = {
    "unknown dtype": {"dtype": "F33"},
    "wider dtype": {"dtype": "F64"},
    "no dtype": {"dtype": ""},
    "no shape": {"shape": ""},
    "smaller shape": {"shape": [5, 6]},
    "negative shape": {"shape": [-5, -7]},
    "fractional shape": {"shape": [2.5, 14]},
    "shape that wraps around": {"shape": [2**62 + 35]},
    "33 dimensions": {"shape": [1] * 32 + [35]},
    "no offsets": {"data_offsets": ""},
    "one offset": {"data_offsets": [20]},
    "reversed offsets": {"data_offsets": [160, 20]},
    "negative offset": {"data_offsets": [-4, 136]},
    "past the end": {"data_offsets": [24, 164]},
    "offsets that wrap around": {"data_offsets": [2**64 - 141, 2**64 - 1]},
    "overlap": {"data_offsets": [0, 140]},
}


@pytest.mark.parametrize("fault", BAD_ENTRIES)
def test_a_bad_safetensors_entry_is_named(project, fault):
    project.write("w.safetensors", with_header(save(layer()), BAD_ENTRIES[fault]))
    message = refusal(project, {"file": "w.safetensors"})
    assert "w.safetensors" in message and "dense.weight" in message


@pytest.mark.parametrize("writer", [*WRITERS, "npy"])
def test_a_file_cut_anywhere_is_refused(project, writer):
    file, write = WRITERS.get(writer, ("w.npy", lambda arrays: npy(arrays["dense.weight"])))
    data = write(layer())
    for length in (0, 3, 8, 9, 40, len(data) // 2, len(data) - 1):
        project.write(file, data[:length])
        assert file in refusal(project, {"file": file})


def test_truncated_data_is_named(project):
    project.write("w.safetensors", save(layer())[:-1])
    message = refusal(project, {"file": "w.safetensors"})
    assert "dense.weight" in message and "dense.bias" not in message
    project.write("w.npy", npy(floats(9))[:-1])
    assert "gain" in refusal(project, {"file": "w.npy", "name": "gain"})
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(project.root / "w.npz", "w", method) as archive:
            archive.writestr("gain.npy", npy(floats(9))[:-1])
            archive.writestr("other.npy", npy(floats(9)))
        assert "gain" in refusal(project, {"file": "w.npz"})


@pytest.mark.parametrize("write", [npz, npz_compressed])
def test_a_damaged_npz_member_is_named(project, write):
    path = project.write("w.npz", write({"gain": floats(5000)}))
    flip_byte(path)
    assert "gain" in refusal(project, {"file": "w.npz"})


UNUSABLE_ARRAYS = {
    "big-endian": floats(3).astype(">f4"),
    "Fortran order": np.asfortranarray(floats(2, 3)),
    "objects": np.array([{}, None]),
    "text": np.array(["a", "b"]),
    "records": np.zeros(2, [("x", "<f4"), ("y", "<i4")]),
    "dates": np.zeros(2, "datetime64[s]"),
}


@pytest.mark.parametrize("fault", UNUSABLE_ARRAYS)
def test_an_unusable_array_is_named(project, fault):
    project.write("w.npy", npy(UNUSABLE_ARRAYS[fault]))
    assert "gain" in refusal(project, {"file": "w.npy", "name": "gain"})
    project.write("w.npz", npz_compressed({"fine": floats(2), "gain": UNUSABLE_ARRAYS[fault]}))
    assert "gain" in refusal(project, {"file": "w.npz"})


def test_an_index_that_disagrees_with_its_shards(project):
    constant = write_shards(project, layer(), count=2)
    second = "model-00002-of-00002.safetensors"
    project.write(f"checkpoint/{second}", save({"other": floats(2)}))
    assert "dense.weight" in refusal(project, constant)
    (project.root / "checkpoint" / second).unlink()
    assert second in refusal(project, constant)
    project.write(constant["file"], '{"weight_map": {"dense.weight": 3}}')
    assert "dense.weight" in refusal(project, constant)
    for text in ("", "[]", "{}", '{"weight_map": []}', "[" * 100_000):
        project.write(constant["file"], text)
        assert "model.safetensors.index.json" in refusal(project, constant)


def test_a_deeply_nested_header_is_refused(project):
    header = b'{"w":' + b"[" * 200_000 + b"]" * 200_000 + b"}"
    project.write("w.safetensors", struct.pack("<Q", len(header)) + header)
    assert "w.safetensors" in refusal(project, {"file": "w.safetensors"})


def test_a_name_with_a_nul_is_refused(project):
    project.write("w.safetensors", save({"gain\0x": floats(2)}))
    assert "gain" in refusal(project, {"file": "w.safetensors"})


def test_one_name_in_two_files_is_refused(project):
    project.write("w.safetensors", save({"gain": floats(2)}))
    project.write("w.npz", npz({"gain": floats(3)}))
    assert "gain" in refusal(project, {"file": "w.safetensors"}, {"file": "w.npz"})


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"align": 0}, "align"),
        ({"align": 48}, "align"),
        ({"align": 8192}, "align"),
        ({"format": "gguf"}, "format"),
        ({"placement": "beside"}, "placement"),
        ({"writable": "perhaps"}, "writable"),
        ({"name": "a b"}, "a b"),
        ({"format": "raw"}, "name"),
        ({"file": "absent.npz"}, "absent.npz"),
        ({"file": "folder.npz"}, "folder.npz"),
    ],
)
def test_bad_options(project, options, word):
    project.write("w.npz", npz(layer()))
    (project.root / "folder.npz").mkdir()
    assert word in refusal(project, {"file": "w.npz", **options})


def mutate(data, generator):
    data = bytearray(data)
    at = generator.randrange(len(data))
    edits = [b"", b"\xff" * 4, b"\0", b"9" * 20, b"-", b"[", b'"', b"(", generator.randbytes(1)]
    edit = generator.choice(edits)
    data[at : at + generator.choice([len(edit), len(edit), 1])] = edit or b"\x7f"
    return bytes(data)


@pytest.mark.parametrize("writer", [*WRITERS, "npy"])
def test_mutated_files_never_crash(project, writer):
    file, write = WRITERS.get(writer, ("w.npy", lambda arrays: npy(arrays["a"])))
    data = write({"a": floats(1, 2), "b": np.array(3, "int8")})
    project.manifest([KERNEL], constants=[{"file": file}])
    generator = random.Random(writer)
    for _ in range(40):
        mutant = mutate(data, generator)
        project.write(file, mutant)
        result = project.kninja("build", status=None)
        assert result.returncode in (0, 1, 2), (mutant, result.output)
        assert result.returncode == 0 or file in result.stderr, (mutant, result.output)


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
