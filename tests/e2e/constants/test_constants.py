"""Constants from files that the real safetensors and NumPy packages wrote."""

import ctypes
import zipfile
import zlib

import pytest

from harness import need
from tensor_files import (
    KINDS,
    PLACEMENTS,
    WRITERS,
    assortment,
    floats,
    layer,
    np,
    npy,
    npz,
    npz_compressed,
    safetensors,
    save,
    write_shards,
)
from weights_tools import (
    MIB,
    Reader,
    Tensor,
    check_segments,
    noise,
    of_arrays,
    of_bytes,
)

# Formats


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("writer", WRITERS)
def test_every_dtype_and_shape(project, writer, placement):
    file, write = WRITERS[writer]
    project.write(file, write(assortment()))
    tensors = Reader(project).embed({"file": file, "placement": placement})
    assert tensors == of_arrays(assortment())
    assert all(tensor.address % 64 == 0 for tensor in tensors.values())


@pytest.mark.parametrize("limit", [0, 1000])
@pytest.mark.parametrize("write", [npz, npz_compressed])
def test_npz_in_zip64(project, monkeypatch, write, limit):
    """Python writes every size and offset past the limit, which is 2 GiB, in 64 bits."""
    arrays = {"small": floats(3), "large": floats(5000), "far": floats(7, seed=1)}
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", limit)
    assert b"PK\6\6" in project.write("w.npz", write(arrays)).read_bytes()
    assert Reader(project).embed({"file": "w.npz"}) == of_arrays(arrays)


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


@pytest.mark.parametrize("suffix", ["c", "cpp", "cu"])
def test_kernels_reach_constants_through_the_header(project, suffix):
    if suffix == "cu":
        need("nvcc")
    linkage = "" if suffix == "c" else 'extern "C"'
    project.write("table.bin", b"\1\2\3")
    project.write("w.npy", npy(np.array([40], "int32")))
    bodies = {"a": "table_end - table_start", "b": '*(int*)ops_tensor("w")->data'}
    for name, body in bodies.items():
        text = f'#include "ops.h"\n{linkage} int {name}(void) {{ return {body}; }}\n'
        project.write(f"{name}.{suffix}", text)
    constants = [{"name": "table", "file": "table.bin"}, {"file": "w.npy", "placement": "side"}]
    project.manifest([f"*.{suffix}"], constants=constants, include_dirs=["include"])
    built = project.build("-j1")
    assert (project.value_elsewhere("a"), project.value_elsewhere("b")) == (3, 40)
    assert "in a batch of 2" in project.kninja("explain").stdout

    project.write("table.bin", b"\1\2\3\4")
    project.write("w.npy", npy(np.array([41], "int32")))
    rebuilt = project.build()
    assert rebuilt["kernels"]["compiled"] == 0
    assert rebuilt["libraries"]["ops"]["weights"] != built["libraries"]["ops"]["weights"]
    assert (project.value_elsewhere("a"), project.value_elsewhere("b")) == (4, 41)

    project.kninja("package", "--sources")
    tree = project.out / "ops-src"
    project.run(need("cmake"), "-S", tree, "-B", "exported", "-G", "Ninja")
    project.run("cmake", "--build", "exported")
    assert ctypes.CDLL(str(project.root / "exported/lib/libops.so")).b() == 41

    project.write("include/ops.h", "#error mine\n")
    assert "mine" in project.kninja("build", status=1).stderr
