"""KNINJA_VERIFY=1 compares the files that a compile opens with those in its key and record.

KNINJA_TEST_SEEDS lengthens the seeded mixes of options.
"""

import json
import os
import random
import re

import pytest

from calls import KNINJA_CC, through
from fronts import fronts
from harness import need

SEEDS = range(int(os.environ.get("KNINJA_TEST_SEEDS", "5")))
VERIFY = {"KNINJA_VERIFY": "1"}

SNOOP = """
    #include <fcntl.h>
    __attribute__((constructor)) static void snoop(int count, char** words) {
      if (__builtin_strstr(words[0], "cc1")) open("secret.txt", O_RDONLY);
    }
    """


@pytest.fixture
def snooping(project):
    """Gives gcc an input that no table could know of."""
    library = project.base / "snoop.so"
    project.run("gcc", "-shared", "-fPIC", project.write("../snoop.c", SNOOP), "-o", library)
    project.write("secret.txt", "1")
    project.write("k.c", "int k(void) { return 1; }\n")
    project.manifest(["k.c"])
    return {"LD_PRELOAD": library, "KNINJA_PASS_ENV": "LD_PRELOAD"}


def skip_under_sanitizers(project):
    if "libasan" in project.run("ldd", KNINJA_CC).stdout:
        pytest.skip("AddressSanitizer lets no library be preloaded before its own")


def test_a_manifests_compile_reads_a_file_that_nobody_listed(project, snooping):
    skip_under_sanitizers(project)
    said = project.kninja("build", env=snooping | VERIFY, status=1).stderr
    assert re.search(r"the compile of k\.c read '.*/secret\.txt'.*did not count", said)
    assert [project.compiled(env=VERIFY), project.value("k")] == [1, 1]


def test_a_call_reads_a_file_that_nobody_listed(project, snooping):
    skip_under_sanitizers(project)
    assert through(project, "gcc", "-c", "k.c", env=snooping)[1] == "compiled"
    for how in ("served from the cache", "compiled"):
        given, _ = through(project, "gcc", "-c", "k.c", env=snooping | VERIFY)
        assert (given.status, (project.root / "k.o").exists()) == (1, False)
        assert re.search(f"k.c was {how}, and the plain call read '.*/secret.txt'", given.err)


def test_a_call_that_fails_the_check_is_not_uploaded(project, snooping):
    skip_under_sanitizers(project)
    remote = project.base / "remote"
    remote.mkdir()
    project.env |= {"KNINJA_REMOTE": f"file://{remote}", "KNINJA_REMOTE_WRITE": "1"}
    assert through(project, "gcc", "-c", "k.c", env=snooping | VERIFY)[0].status == 1
    assert not any(path.is_file() for path in remote.rglob("*"))
    assert through(project, "gcc", "-c", "k.c", env=VERIFY)[0].status == 0
    assert any(path.is_file() for path in remote.rglob("*"))


@fronts()
def test_what_an_unknown_option_reads_is_recorded(front):
    """The assembler takes a word that is no option for one more source."""
    front.project.write(
        "k.c", 'extern int n __attribute__((visibility("hidden")));\nint k(void) { return n; }\n'
    )
    for number in (1, 2):
        front.project.write("more.s", f".data\n.globl n\nn: .long {number}\n.text\n")
        assert front.value("-Wa,more.s") == number


FILES = {
    "k.c": """
        #include <stdint.h>
        #include "own.h"
        #if __has_include(<maybe.h>)
        #endif
        int k(void) { int32_t unused; return SEVEN; }
        """,
    "own.h": "#define SEVEN 7\n",
    "dir/maybe.h": "",
    "forced.h": "#define FORCED 1\n",
    "flags.rsp": "-DFROM_FILE=1 @nested.rsp\n",
    "nested.rsp": "-fno-common\n",
    "as.rsp": "--noexecstack\n",
    "cpp.rsp": "-DFOR_CPP=1\n",
    "plain.specs": "*cc1_options:\n+ -DFROM_SPECS\n\n",
    "flags.cfg": "-DFROM_CONFIG\n",
    "list.txt": "fun:nothing\n",
    "sample.txt": "k:10:1\n 1: 10\n",
    "names.txt": "",
    "overlay.yaml": "{'version': 0, 'roots': []}\n",
    "sections.txt": "!k\n",
    "nvcc.opt": "-DFROM_FILE=1 --options-file nested.opt\n",
    "nested.opt": "-DNESTED=1\n",
    "ptxas.opt": "-O2\n",
    "gpu.cu": """
        #include "own.h"
        #ifdef __NVCC__
        __global__ void fill(int* out) { *out = SEVEN; }
        #endif
        extern "C" int k() { return SEVEN; }
        """,
}

SHARED = """
    -O0 | -O2 | -Os | -g | -g3 | -gdwarf-4 | -gz | -Wall | -Wextra | -w | -pipe | -pthread
    -std=c11 | -std=gnu17 | -march=native | -ffast-math | -fno-builtin | -fvisibility=default
    -fstack-protector-strong | -fcommon | -funroll-loops | -ffunction-sections | -fno-plt
    -Idir | -isystem dir | -iquote dir | -idirafter dir | -iprefix ./ -iwithprefix dir
    -include forced.h | -imacros forced.h | -Wp,-include,forced.h | --sysroot=/ | -D_GNU_SOURCE
    -Xpreprocessor -imacros -Xpreprocessor forced.h | @flags.rsp | -Wa,--noexecstack | -Wa,-Idir
    -finput-charset=UTF-8 | -ffile-prefix-map=/usr=/u | -trigraphs | -fdiagnostics-color=always
    -fmessage-length=40 | -D_FORTIFY_SOURCE=2 -O1 | -ffreestanding | -fno-asynchronous-unwind-tables
    """
OPTIONS = {
    "gcc": """
        -specs=plain.specs | -Wa,@as.rsp | -Wp,@cpp.rsp | -fexec-charset=IBM1047 | -remap | -B dir/
        -fanalyzer | -fipa-pta | -fpch-deps | -no-integrated-cpp | -fno-working-directory
        -Wmisleading-indentation | --param=max-unroll-times=2 | -fgraphite-identity
        """,
    "clang": """
        -fno-integrated-as | --config ./flags.cfg | -fprofile-sample-use=sample.txt
        -fsanitize-ignorelist=list.txt | -ivfsoverlay overlay.yaml | -fprofile-list=list.txt
        -fbasic-block-sections=list=sections.txt | -mllvm -inline-threshold=10 | -Weverything
        -Xclang -include -Xclang forced.h | -fno-integrated-cc1 | -fno-addrsig
        -mllvm -extract-blocks-file=names.txt | -mllvm -rewrite-map-file=names.txt
        """,
    "nvcc": """
        -O2 | -g | -lineinfo | --use_fast_math | -std=c++17 | -Idir | -include forced.h | -rdc=true
        --options-file nvcc.opt | -Xcompiler @flags.rsp | -Xcompiler -Wall,-march=native
        -Xptxas -O1 | -Xptxas --options-file=ptxas.opt | -maxrregcount=64 | -Xfatbin -compress-all
        """,
    "hipcc": """
        -O1 | -g | -ffast-math | -std=c++17 | -Idir | -include forced.h | -fgpu-rdc | @flags.rsp
        -munsafe-fp-atomics | -fno-slp-vectorize | -Xarch_host -march=native
        """,
}
# A library that is made with these would not load here, or its manifest is refused.
ONLY_IN_CALLS = """
    -MD | -MMD -MP | -flto | -fsanitize=address | -fsanitize=undefined | --coverage | -fopenmp
    -fstack-usage | -g -gsplit-dwarf | -fprofile-generate | -pg | -x c++ | -S | -save-temps
    """


def mix(seed, count, *lists):
    options = [part for text in lists for part in re.split(r" \| |\n", text) if part.strip()]
    return " ".join(random.Random(seed).sample(options, count)).split()


@pytest.fixture
def files(project):
    for name, text in FILES.items():
        project.write(name, text)
    return project


def verified(project, *argv):
    """Whether the compiler took the call. If it did, kninja-cc must find nothing amiss."""
    run = project.run(KNINJA_CC, *argv, "-o", "../k.o", env=VERIFY, status=None)
    assert "kninja-cc" not in run.stderr, f"{argv}\n{run.stderr}"
    return run.returncode == 0


def stored_calls(project):
    calls = json.loads(project.kninja("cache", "stats", "--json").stdout)["calls"]
    not_stored = sum(calls["reasons"]["not_stored"].values())
    return calls["compiles"]["compiled"] - calls["failed"] - not_stored


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_calls_with_a_mix_of_options(files, compiler):
    for seed in range(3 * len(SEEDS)):
        flags = mix(seed, 4, SHARED, ONLY_IN_CALLS) + mix(seed, seed % 2, OPTIONS[compiler])
        verified(files, need(compiler), *flags, "-c", "k.c")
    assert stored_calls(files) >= len(SEEDS)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_kernels_with_a_mix_of_options(files, compiler):
    files.env["CC"] = need(compiler)
    mixes = [mix(seed, 4, SHARED) + mix(seed, 1, OPTIONS[compiler]) for seed in SEEDS]
    plain = [compiler, "-c", "k.c", "-o", "/dev/null"]
    mixes = [flags for flags in mixes if files.run(*plain, *flags, status=None).returncode == 0]
    files.libraries(**{f"m{i}": {"kernels": "k.c", "flags": mix} for i, mix in enumerate(mixes)})
    assert files.compiled(env=VERIFY) >= len(SEEDS) // 2
    assert {files.value("k", name=f"m{i}") for i in range(len(mixes))} == {7}


@pytest.mark.parametrize(
    ("compiler", "language", "fixed"),
    [
        ("nvcc", "cuda", ["-arch=sm_80", "-x", "cu"]),
        ("hipcc", "hip", ["--offload-arch=gfx90a", "-nogpuinc", "-x", "hip"]),
    ],
)
def test_gpu_compiles_with_a_mix_of_options(files, compiler, language, fixed):
    for seed in SEEDS[::8]:
        flags = mix(seed, 5, OPTIONS[compiler])
        assert verified(files, need(compiler), *fixed, *flags, "-c", "gpu.cu"), flags
        files.manifest([{"source": "gpu.cu", "language": language}], flags=flags)
        files.build(env=VERIFY)
        assert files.value_elsewhere("k") == 7


def options_with_values(project, compiler):
    """As the compiler itself lists them, so a new version's are tried with no edit here."""
    if compiler == "gcc":
        kinds = "common optimizers target c c++ undocumented warnings"
        question = f"for kind in {kinds}; do gcc --help=$kind; done"
    else:
        question = f"{compiler} --autocomplete=-"
    listing = project.run("sh", "-c", f"{question} | grep -o '^ *-[^[:space:]]*'").stdout
    return sorted(set(re.findall(r"^\s*(-[\w+-]+=)", listing, re.MULTILINE)))


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_any_option_of_the_compilers_is_given_a_file(files, compiler):
    need(compiler)
    options = options_with_values(files, compiler)
    assert len(options) > 100
    likely = [name for name in options if re.search("file|list|path|map|use|prof", name)]
    for names in (likely, options):
        for name in random.Random(0).sample(names, min(len(names), 2 * len(SEEDS))):
            files.write("value.txt", "")
            verified(files, compiler, "-O1", f"{name}value.txt", "-c", "k.c")
    assert stored_calls(files) > 0
