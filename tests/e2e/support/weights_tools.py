"""What the tests of constants share: checkpoints to embed, and a program that reads them back."""

import importlib
import os
import random
import struct
import zlib
from dataclasses import dataclass, field

import pytest

from harness import need

MIB = 1 << 20
GIB = 1 << 30
STRICT = ("-Wall", "-Wextra", "-Werror")
LINKERS = {"bfd": "ld.bfd", "lld": "ld.lld", "mold": "ld.mold"}
DTYPES = {
    "bool": "BOOL",
    "int8": "I8",
    "uint8": "U8",
    "int16": "I16",
    "uint16": "U16",
    "int32": "I32",
    "uint32": "U32",
    "int64": "I64",
    "uint64": "U64",
    "float16": "F16",
    "float32": "F32",
    "float64": "F64",
    "complex64": "C64",
}
KERNEL = {"name": "one", "language": "c", "code": "int one(void) { return 1; }"}

# Of a tensor above WHOLE bytes, only EDGE bytes at each end are read.
WHOLE, EDGE = 64 * MIB, 4096

# An executable's own kernels cannot include the header that is made from them.
DECLARATIONS = """
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
typedef struct kninja_tensor {
  const char* name;
  const char* dtype;
  const int64_t* shape;
  uint64_t rank;
  uint64_t size;
  void* data;
  bool writable;
} kninja_tensor;
const kninja_tensor* ops_tensor(const char* name);
const kninja_tensor* ops_tensor_at(size_t index);
size_t ops_tensor_count(void);
const char* ops_weights_error(void);
const char* ops_load_weights(const char* path);
"""

# Valid as C and as C++. It inverts both ends of each writable tensor once it has printed it.
READER = r"""
#include <stdio.h>
#include <stdlib.h>

#define CHECK(x) if (!(x)) { fprintf(stderr, "failed: %s\n", #x); exit(3); }

static uint32_t adler(uint32_t sum, const unsigned char* bytes, uint64_t size) {
  uint32_t a = sum & 0xffff, b = sum >> 16;
  for (uint64_t i = 0; i < size; ++i) a = (a + bytes[i]) % 65521, b = (b + a) % 65521;
  return b << 16 | a;
}

int main(int argc, char** argv) {
  (void)argc, (void)argv;
#ifdef SIDE
  if (ops_weights_error()) fprintf(stderr, "not mapped: %s\n", ops_weights_error());
  for (int i = 1; i < argc; ++i) {
    const char* why = ops_load_weights(argv[i]);
    CHECK(why ? *why : !ops_weights_error());
    if (why) fprintf(stderr, "refused: %s\n", why);
  }
#endif
#ifdef ALSO
  ALSO
#endif
  CHECK(!ops_tensor("there is no such tensor"));
  for (size_t i = 0; i < ops_tensor_count(); ++i) {
    const kninja_tensor* t = ops_tensor_at(i);
    CHECK(ops_tensor(t->name) == t);
    unsigned char* bytes = (unsigned char*)t->data;
    long long sum = -1;
    if (t->size == 0 || (bytes && t->size <= WHOLE)) sum = adler(1, bytes, t->size);
    else if (bytes) sum = adler(adler(1, bytes, EDGE), bytes + t->size - EDGE, EDGE);
    printf("x");
    for (const char* c = t->name; *c; ++c) printf("%02x", (unsigned char)*c);
    printf(" %s %llu %lld %d %llu", t->dtype, (unsigned long long)t->size, sum, (int)t->writable,
           (unsigned long long)(uintptr_t)bytes);
    for (uint64_t axis = 0; axis < t->rank; ++axis) printf(" %lld", (long long)t->shape[axis]);
    printf("\n");
    if (t->writable && bytes && t->size > 1) bytes[0] ^= 0xff, bytes[t->size - 1] ^= 0xff;
  }
  return 0;
}
"""


def need_module(name):
    """As harness.need(), for a Python package."""
    try:
        return importlib.import_module(name)
    except ImportError:
        pass
    if os.environ.get("KNINJA_TEST_REQUIRE_TOOLS") == "1":
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed", allow_module_level=True)


def use_linker(name):
    need(LINKERS[name])
    return [f"-fuse-ld={name}"]


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


@dataclass
class Tensor:
    dtype: str
    shape: tuple
    size: int
    checksum: int
    """-1 if the data is not mapped."""
    writable: bool = False
    address: int = field(default=0, compare=False)


def of_bytes(data, writable=False):
    return Tensor("U8", (len(data),), len(data), zlib.adler32(data), writable)


def of_arrays(arrays, prefix="", writable=False):
    return {
        prefix + name: Tensor(
            DTYPES[a.dtype.name], a.shape, a.nbytes, zlib.adler32(a.tobytes()), writable
        )
        for name, a in arrays.items()
    }


def parse(output):
    tensors = {}
    for line in output.splitlines():
        name, dtype, *numbers = line.split()
        size, checksum, writable, address, *shape = map(int, numbers)
        tensors[bytes.fromhex(name[1:]).decode()] = Tensor(
            dtype, tuple(shape), size, checksum, bool(writable), address
        )
    assert list(tensors) == sorted(tensors, key=str.encode)
    return tensors


class Reader:
    """The library "ops", of any kind, and a program that prints its tensors.

    `also` is C statements for the program to run first, and `head` what they need declared.
    """

    def __init__(self, project, kind="shared", side=False, head="", also=""):
        self.project = project
        self.kind = kind
        self.text = f"{head}\n#define WHOLE {WHOLE}\n#define EDGE {EDGE}\n#define ALSO {also}\n"
        self.text += "#define SIDE\n" * side + READER
        names = {"static": "lib/libops.a", "object": "lib/ops.o", "executable": "bin/ops"}
        self.output = project.out / names.get(kind, "lib/libops.so")
        self.program = self.output if kind == "executable" else project.base / "reader"

    def describe(self, *constants, kernels=(KERNEL,), **options):
        if self.kind == "executable":
            kernels = [
                *kernels,
                {"name": "main", "language": "c", "code": DECLARATIONS + self.text},
            ]
        self.project.manifest(list(kernels), kind=self.kind, constants=constants, **options)

    def link(self, *command):
        if self.kind == "executable":
            return
        source = self.project.write("reader.c", f'#include "ops.h"\n{self.text}'.encode())
        out = self.project.out
        library = [f"-L{out}/lib", "-lops"] if self.kind == "shared" else [self.output]
        self.project.run(
            *(command or ["cc"]),
            *STRICT,
            f"-I{out}/include",
            source,
            "-xnone",
            *library,
            "-Wl,--fatal-warnings",
            "-o",
            self.program,
        )

    def read(self, *files, folder=None):
        """Leaves what the program said about side files in `complaints`."""
        env = {"LD_LIBRARY_PATH": folder or self.project.out / "lib"}
        result = self.project.run(self.program, *files, env=env)
        self.complaints = result.stderr
        return parse(result.stdout)

    def read_stripped(self, tool="strip"):
        folder = self.project.base / "stripped"
        folder.mkdir(exist_ok=True)
        copy = folder / self.output.name
        result = self.project.run(need(tool), "-o", copy, self.output)
        assert not result.output
        check_segments(copy)
        if self.kind == "executable":
            return parse(self.project.run(copy).stdout)
        return self.read(folder=folder)

    def embed(self, *constants, **options):
        self.describe(*constants, **options)
        self.project.make()
        self.link()
        return self.read()


def check_segments(path):
    """The stack is not executable, and the loadable segments are as the ELF standard wants them."""
    load, stack, execute, write = 1, 0x6474E551, 1, 2
    with open(path, "rb") as file:
        start, size, count = struct.unpack_from("<Q14xHH", file.read(64), 32)
        file.seek(start)
        headers = list(struct.iter_unpack("<IIQQQQQQ", file.read(size * count)))
    assert [flags & execute for kind, flags, *_ in headers if kind == stack] == [0]
    end = 0
    for kind, flags, offset, address, _, in_file, in_memory, alignment in headers:
        if kind != load:
            continue
        assert address >= end
        assert in_file <= in_memory
        assert in_file == 0 or offset + in_file <= os.path.getsize(path)
        assert (address - offset) % alignment == 0
        assert not (flags & execute and (flags & write or in_memory >= 8 * MIB))
        end = address + in_memory
