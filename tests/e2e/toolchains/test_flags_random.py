"""For seeded mixes of options, a kernel is as the plain compiler makes it, with the defaults."""

import itertools
import os
import platform
import random
import re
import shlex
import sys

import pytest

from device_code import cuda_images, hip_images
from harness import need

SEEDS = int(os.environ.get("KNINJA_TEST_SEEDS", "0"))

# A mix takes at most one choice from each line.
SHARED = """
    -O0 | -O1 | -Os | -O2 -O0 | -Ofast | --optimize=1
    -DA=1 | -D A=2 | -DA=3 -UA | -UA -DA=4 | --define-macro=A=5 | -Wp,-DA=6 | -DA=-O0
    -DB | -Xpreprocessor -DB=2 | -include forced.h | -imacros forced.h
    -Ione -Itwo | -I two -isystem one | -iquote two -Ione | -idirafter one
    -MD | -MMD | -MMD -MP -MT t | -Wp,-MMD,k.d | -MD -MF k.d
    -fpic | -fPIC | -fvisibility=hidden | -fvisibility=protected
    -funsigned-char | -fshort-enums | -fshort-wchar | -fpack-struct=2
    -ffast-math | -ffinite-math-only | -fno-math-errno | -ffreestanding | -fno-inline
    -g | -g -g0 | -gdwarf-4 | -s | -g -gsplit-dwarf
    -pthread | -fstack-protector-all | -fstack-usage | -save-temps=obj | -pipe | -c
    -fno-function-sections | -fno-data-sections | -fcommon | -frandom-seed=7
    -Wl,-rpath,/a | -Xlinker -rpath -Xlinker /b | -Wl,-O0 | -Xlinker -O1 | -Wl,--defsym=made=7
    -fsanitize=address -fno-sanitize=address | -fsanitize=undefined -fno-sanitize=all
"""
X86 = "-mavx2 | -march=native | -march=core2 | -msse4.1 -mno-sse4.1 | -mtune=native -mpopcnt"
OWN = {
    "gcc": "-fopenmp | -Wa,-O2 | -Xassembler -O1 | -aux-info protos.txt | -fno-ident",
    "g++": "-fopenmp | -fgnu-unique | -fno-exceptions | -fno-rtti | -fabi-version=11 | -flto",
    "clang": "-Xclang -DC=1 | -mllvm -licm-control-flow-hoisting | -fblocks | -ftime-trace",
    "clang++": "-fno-exceptions | -fno-rtti | -Xclang -fno-rtti | -fsized-deallocation",
}
STANDARDS = {
    "c": "-std=c99 | -std=gnu11 | --std=c11 | -std=c11 -std=c99 | -x c",
    "cpp": "-std=c++11 | -std=gnu++20 | --std=c++14 | -x c++",
}
NVCC = """
    -O1 | -Xcompiler -O0 | -Xptxas -O1 | --optimize 0 | -Xcompiler=-Wall,-Os | -Xlinker -O1
    -DA=1,B=2 | -D A -U A | -UA -DA=4 | -DA=1 -Xcompiler -include,forced.h | -Xcompiler -DA=7,-UB
    '-DC=\\"x\\"' | '-DC="x"' | '-DC=1\\,2' | '-DC=a b'
    -Ione,two | --include-path two | -isystem one
    -std=c++14 | --std c++20 | -x cu
    -arch=sm_80 | -arch compute_80 -code sm_80,sm_86 | -gencode arch=compute_90,code=compute_90
    -maxrregcount 64 | --use_fast_math | -lineinfo | -t 2 | -Werror all-warnings | -dw
    -Xcompiler -fvisibility=hidden | -Xcompiler=-funsigned-char | -Xcompiler -fopenmp
    -MD --dependency-output k.d | -MMD | -Xlinker -rpath,/a | -default-stream per-thread
"""
HIPCC = """
    -O1 | -O0 | -Os | -Wl,-O1
    -DA=1 | -DA -UA | -Xarch_host -DA=2 | -Xarch_device -DA=3
    -Ione | -isystem two
    -std=c++14 | -std=c++20 | -x hip
    --offload-arch=gfx908 | --offload-arch=gfx900 --offload-arch=gfx90a
    -ffast-math | -fvisibility=hidden | -funsigned-char | -MMD | -fno-gpu-rdc
"""

SOURCE = """
#if __has_include("v.h")
#include "v.h"
#endif
#define TEXT(...) #__VA_ARGS__
#define VALUE(...) TEXT(__VA_ARGS__) "\\n"
#ifdef __cplusplus
extern "C" {
#endif
enum small { only };
struct mixed { char c; double d; };
int ordinary(void) { return 1; }
__attribute__((visibility("default"))) int layout(void) {
  return sizeof(enum small) + 10 * sizeof(L'a') + 100 * sizeof(struct mixed) +
         10000 * ((char)-1 < 0);
}
__attribute__((visibility("default"))) const char* macros(void) { return ""
%s
; }
#ifdef __cplusplus
}
#endif
"""
DEVICE = 'extern "C" __attribute__((global)) void fill(int* out) { *out = 1; }\n'
SHOW = (
    "import ctypes, sys; library = ctypes.CDLL(sys.argv[1]); "
    "library.macros.restype = ctypes.c_char_p; print(library.layout(), library.macros().decode())"
)


def mix(chance, *pools):
    lines = [line for pool in pools for line in pool.splitlines() if line.strip()]
    chance.shuffle(lines)
    return [shlex.split(chance.choice(line.split("|"))) for line in lines if chance.random() < 0.6]


def words(groups):
    return [word for group in groups for word in group]


def write_source(project, name, predefined, more=""):
    """Its macros() gives the value of each macro of `predefined`, and of those that flags set."""
    project.write("one/v.h", "#define FROM_V_H 1")
    project.write("two/v.h", "#define FROM_V_H 2")
    project.write("forced.h", "#ifdef A\n#define B 8\n#else\n#define B 9\n#endif\n")
    names = {"A", "B", "C", "FROM_V_H", "CUDA_API_PER_THREAD_DEFAULT_STREAM", "__CUDA_ARCH_LIST__"}
    names |= set(re.findall(r"^#define (\w+) ", predefined, re.M))
    shown = "".join(f'#ifdef {n}\n"{n}=" VALUE({n})\n#endif\n' for n in sorted(names))
    project.write(name, SOURCE % shown + more)


def traits(project, library):
    """What a program, a loader or a debugger can see of a library."""
    elf = project.run("readelf", "-W", "--dyn-syms", "-S", "-d", library).stdout
    return {
        "values": project.run(sys.executable, "-Sc", SHOW, library).stdout.splitlines(),
        "symbols": sorted(re.findall(r"GLOBAL +(\w+) +(?:\d+|ABS) (ordinary|layout|made)\b", elf)),
        "sections": sorted(set(re.findall(r" (\.debug_info|\.symtab) ", elf))),
        "run path": re.findall(r"path: \[(/[ab])\]", elf),
        "sanitizers": re.findall(r"lib\w+san", elf),
    }


@pytest.mark.parametrize("seed", range(SEEDS or 2))
@pytest.mark.parametrize("compiler", OWN)
def test_host_compilers(project, compiler, seed):
    need(compiler, "readelf")
    chance = random.Random(f"{compiler} {seed}")
    language, variable = ("cpp", "CXX") if compiler.endswith("++") else ("c", "CC")
    cpu = X86 if platform.machine() == "x86_64" else ""
    groups = mix(chance, SHARED, cpu, OWN[compiler], STANDARDS[language])
    flags = words(groups)
    print(shlex.join(flags))

    source = f"k.{language}"
    write_source(project, source, "")
    defaults = ["-O3", "-fPIC"]
    predefined = []
    for given in (defaults, flags):
        project.run(compiler, *given, "-E", "-dM", source, "-o", "macros.txt")
        predefined.append((project.root / "macros.txt").read_text())
    write_source(project, source, "".join(predefined))
    project.run(compiler, *defaults, *flags, "-c", source, "-o", "plain.o")
    # kninja keeps these from the link, where they would change the whole process's arithmetic.
    for_link = [word for word in flags if word not in ("-c", "-Ofast", "-ffast-math")]
    project.run(compiler, "plain.o", "-shared", *for_link, "-o", "plain.so")

    # Each way of giving flags gets a stretch of them, in the order in which they rank.
    cuts = [0, *sorted(chance.choices(range(len(groups) + 1), k=3)), len(groups)]
    option, library, file, kernel = (words(groups[a:b]) for a, b in itertools.pairwise(cuts))
    preset = groups[0] if cuts[1] > 0 and groups[0][0].startswith(("-O", "-std", "-MM")) else []
    project.write("outer.rsp", "@inner.rsp")
    project.write("inner.rsp", shlex.join(file))
    project.manifest([{"source": source, "flags": kernel}], flags=[*library, "@outer.rsp"])
    project.env[variable] = shlex.join([compiler, *preset])
    project.build("--flags", f"{language}={shlex.join(option[len(preset) :])}")
    assert traits(project, project.library()) == traits(project, project.root / "plain.so")


@pytest.mark.parametrize("seed", range(SEEDS or 1))
@pytest.mark.parametrize("compiler", ["nvcc", "hipcc"])
def test_gpu_compilers(project, compiler, seed):
    need(compiler, "g++", "readelf")
    nvcc = compiler == "nvcc"
    flags = words(mix(random.Random(f"{compiler} {seed}"), NVCC if nvcc else HIPCC))
    print(shlex.join(flags))
    source = "k.cu" if nvcc else "k.hip"
    host = ["g++", "-xc++", "-O1", "-fPIC", "-fopenmp", "-ffast-math", "-funsigned-char"]
    predefined = project.run(*host, "-E", "-dM", "/dev/null").stdout
    runtime = "" if nvcc else "#include <hip/hip_runtime.h>\n"
    write_source(project, source, predefined + "#define __OPTIMIZE_SIZE__ 1", runtime + DEVICE)

    project.env["HIP_PLATFORM"] = "amd"
    if nvcc:
        has_level = re.search(r"(^|(?<!-Xptxas)(?<!-Xlinker) |,)(-O|--optimize)", " ".join(flags))
        defaults = [*([] if has_level else ["-O3"]), "-Xcompiler", "-fPIC"]
    else:
        has_arch = any(word.startswith("--offload-arch") for word in flags)
        defaults = ["-O3", "-fPIC", "-std=c++17", *([] if has_arch else ["--offload-arch=gfx90a"])]
    for_link = [word for word in flags if word != "-dw"]
    project.run(compiler, *defaults, *for_link, "-shared", source, "-o", "plain.so")

    project.manifest([source], flags=flags)
    project.build()
    plain = project.root / "plain.so"
    assert traits(project, project.library()) == traits(project, plain)
    archs = [
        set(cuda_images(library) if nvcc else dict(hip_images(library)))
        for library in (project.library(), plain)
    ]
    assert archs[0] == archs[1]
