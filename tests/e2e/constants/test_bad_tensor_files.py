"""Malformed, truncated and unusable tensor files."""

import json
import random
import struct
import zipfile

import pytest

from cache_tools import flip_byte
from tensor_files import (
    WRITERS,
    floats,
    layer,
    np,
    npy,
    npz,
    npz_compressed,
    refusal,
    save,
    write_shards,
)
from weights_tools import (
    KERNEL,
)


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


def test_damage_to_a_zips_records_is_refused_or_harmless(project, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    data = npz_compressed({"gain": floats(3)})
    project.manifest([KERNEL], constants=[{"file": "w.npz"}])
    statuses = set()
    for at in range(data.index(b"PK\1\2"), len(data), 5):
        project.write("w.npz", data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :])
        statuses.add(project.kninja("gen", status=None).returncode)
    assert statuses == {0, 2}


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
