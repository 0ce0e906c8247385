"""The Python package. Each test is a script with its own assertions, in a process of its own."""

import os
import pty
import shutil
import signal
import sys
from pathlib import Path

import pytest

from harness import PREFIX, need, need_package, wait_until

ROOT = Path(__file__).parents[3]
PRELUDE = """
    import numpy as np, pytest, kninja
    SCALE = """ + repr(
    '#include <cstdint>\nextern "C" void scale(const float* x, float* out, int64_t n, float by)'
    "{ while (n--) out[n] = x[n] * by; }"
)


def test_arrays_and_scalars_are_checked_against_the_signature(project):
    project.write(
        "k.cpp",
        """
        #include <cstdint>
        #include <stdexcept>
        extern "C" {
        double mix(int8_t a, float b, unsigned short c, double d, bool e, long f,
                   uint64_t g, int h, int i, int j, float k) {
          return a + b + c + d + e + f + g + h + i + j + k;
        }
        signed char negative() { return -3; }
        uint64_t largest() { return ~0ULL; }
        bool is_null(const void* p) { return !p; }
        const char* text(const char* given) { return given; }
        void fail() { throw std::runtime_error("from the kernel"); }
        struct Pair { int a, b; };
        int by_value(Pair pair) { return pair.a; }
        }
        """,
    )
    project.python(
        PRELUDE
        + """
    library = kninja.load(["k.cpp", {"code": SCALE}])
    x, out = np.arange(6, dtype="f4").reshape(2, 3), np.zeros(6, "f4")
    assert library.scale(x, out, np.int32(6), 2) is None
    assert out.tolist() == [0, 2, 4, 6, 8, 10]
    mixed = library.mix(-1, 0.5, 65535, 0.25, True, -(2**40), 2**41, 1, 2, 3, np.float32(4))
    assert mixed == 65545.75 + 2**40
    assert (library.negative(), library.largest(), library.text(b"abc")) == (-3, 2**64 - 1, "abc")
    assert [library.is_null(p) for p in (None, 0, x, 16)] == [True, True, False, False]

    class OnlyDLPack:
        def __dlpack__(self, **options):
            return out.__dlpack__(**options)
    library.scale(x, OnlyDLPack(), 6, 3.0)
    assert out[5] == 15

    fixed = out.copy()
    fixed.flags.writeable = False
    library.scale(fixed, out, 0, 1)
    for arguments, error, message in [
        ((x.astype("f8"), out, 6, 1), TypeError, r"argument 1 .x. must be float32, not float64"),
        ((x.astype(">f4"), out, 6, 1), TypeError, "must be float32"),
        ((x.T, out, 6, 1), ValueError, "contiguous"),
        ((x, fixed, 6, 1), ValueError, "read-only"),
        (([1.0], out, 1, 1), TypeError, "not list"),
        ((6, out, 6, 1), TypeError, "not int"),
        ((x, out, 6.0, 1), TypeError, "must be an integer, not float"),
        ((x, out, 2**63, 1), OverflowError, "int64"),
        ((x, out, 6, "1"), TypeError, "must be a number"),
        ((x, out), TypeError, "takes 4 arguments, not 2"),
    ]:
        with pytest.raises(error, match=message):
            library.scale(*arguments)
    with pytest.raises(RuntimeError, match="from the kernel"):
        library.fail()
    with pytest.raises(TypeError, match="plain C"):
        library.by_value
    with pytest.raises(AttributeError, match="it has: .*scale"):
        library.scal
    """
    )


def test_futures_errors_manifests_and_packages(project):
    project.write("ops.c", "int nine(void) { return 9; }")
    project.write("w.bin", b"\5")
    project.manifest("ops.c")
    project.kninja("package", "-o", "ops.tar")
    said = project.python(
        PRELUDE
        + """
    codes = [f"int f(void) {{ return {value}; }}" for value in (1, "nope", 3)]
    first, bad, third = kninja.submit(kninja.Spec({"code": code}, language="c") for code in codes)
    assert (first.result().f(), third.result().f()) == (1, 3)
    assert third.done() and third.compiled() == 1
    with pytest.raises(kninja.BuildError, match=r"kernel_\\w+.c:1:\\d+: error: .nope."):
        bad.result()
    with pytest.raises(kninja.BuildError, match="did you mean 'flags'"):
        kninja.load_inline("", flag="-O2")
    kninja.load_inline("#warning heed this")
    for _ in range(2):
        code = 'extern "C" const char w_start[];\\nextern "C" int w() { return *w_start * N; }'
        constants = [{"name": "w", "file": "w.bin"}]
        library = kninja.load_inline(code, entry="w", variants={"N": [2]}, constants=constants)
        assert library.w_2() == 10

    assert kninja.build()["ops"].nine() == kninja.open_library("ops.tar").nine() == 9
    open("ops.c", "w").write("int nine(void) { return 10; }")
    assert kninja.build(build_dir="out")["ops"].nine() == 10
    open("ops.c", "w").write("wrong")
    with pytest.raises(kninja.BuildError, match="ops.c:1"):
        kninja.build()
    """
    )
    assert "heed this" in said.stderr
    assert list((project.base / "tmp").iterdir()) == []


def test_the_gil_is_released_and_forked_workers_build(project):
    project.python(
        PRELUDE
        + """
    import multiprocessing, threading
    code = "void meet(volatile int* flags) { flags[0] = 1; while (!flags[1]); }"
    library = kninja.load_inline(code, language="c")
    flags = np.zeros(2, "i4")
    thread = threading.Thread(target=library.meet, args=[flags])
    thread.start()
    while not flags[0]:
        pass
    flags[1] = 1
    thread.join()

    def work(value):
        return kninja.load_inline(f"int f(void) {{ return {value}; }}", language="c").f()
    with multiprocessing.get_context("fork").Pool(3) as pool:
        assert pool.map(work, [1, 2, 1, 3]) == [1, 2, 1, 3]
    """
    )


def test_a_bar_appears_and_ctrl_c_stops_the_compiler(project):
    project.python("import kninja")
    project.env["CXX"] = project.wrapper("g++", before="echo $$ > pid; exec sleep 600")
    script = project.write(
        "slow.py",
        "import kninja\ntry: kninja.load_inline('')\n"
        "except KeyboardInterrupt: print('stopped'); input()",
    )
    screen, terminal = pty.openpty()
    process = project.start(
        sys.executable, script, env={"PYTHONPATH": PREFIX / "python"}, stderr=terminal, stdin=-1
    )
    shown = b""
    while b"] 0/1 kernels" not in shown:
        shown += os.read(screen, 1000)
    wait_until(lambda: (project.root / "pid").exists(), "the compiler")
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "stopped\n"
    compiler = Path("/proc", (project.root / "pid").read_text().strip(), "cwd")
    wait_until(lambda: not compiler.exists(), "the compiler to stop")
    process.communicate("\n")
    assert process.returncode == 0
    for descriptor in (screen, terminal):
        os.close(descriptor)


def test_generated_modules_load_by_hash_with_their_origins(project):
    key = project.python(
        """
        import kninja
        code = "def divide(a, b):\\r\\n    total = a + \\\\\\r\\n        1\\r\\n"
        code += "    return total / b\\r\\n"
        print(kninja.store_module(code, {2: ("model.py", 40), 4: ("model.py", 41)}))
        """
    ).stdout.strip()
    said = project.python(
        f"""
        import kninja
        module = kninja.load_module("{key}")
        assert module.divide(3, 2) == 2 and kninja.load_module("{key}") is module
        module.divide(1, 0)
        """,
        status=1,
    ).stderr
    assert "line 4, in divide\n    return total / b  # from model.py:41" in said
    project.kninja("cache", "clear")
    assert (
        "KeyError" in project.python(f"import kninja; kninja.load_module('{key}')", status=1).stderr
    )


def test_it_shares_a_process_with_triton_and_halide(project):
    packages = need_package(project, "triton").parent
    need_package(project, "halide")
    project.write(
        "k.py",
        "import triton, triton.language as tl\n@triton.jit\ndef fill(out):\n    tl.store(out, 1)\n",
    )
    project.python(
        PRELUDE
        + f"""
    import sys
    sys.path.append("{packages}")
    import halide as hl, triton, k
    from triton.backends.compiler import GPUTarget
    source = triton.compiler.ASTSource(k.fill, {{"out": "*i32"}})
    assert triton.compile(source, GPUTarget("cuda", 80, 32)).asm["cubin"]
    ramp, x = hl.Func(), hl.Var()
    ramp[x] = hl.f32(x)
    out = np.zeros(3, "f4")
    kninja.load_inline(SCALE).scale(np.asarray(ramp.realize([3])), out, 3, 2)
    assert out.tolist() == [0, 2, 4]
    options = dict(language="triton", entry="fill", signature="*fp32", cuda_archs=8.0)
    fill = kninja.load("k.py", **options).fill
    with pytest.raises(ValueError, match="is on the CPU"):
        fill(None, 1, 1, 1, out)
    """
    )


@pytest.mark.skipif(
    os.environ.get("KNINJA_TEST_WHEEL") != "1",
    reason="builds kninja once more; set KNINJA_TEST_WHEEL=1",
)
@pytest.mark.timeout(1800)
def test_installed_in_a_new_environment(project):
    """pip gets this process's environment, which may name its index and a compiler cache."""
    copy = project.base / "checkout"
    for name in project.run(need("git"), "-C", ROOT, "ls-files", "-z").stdout.split("\0")[:-1]:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    project.run(sys.executable, "-m", "venv", "venv")
    commit = ["-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-m", "all"]
    for command in (["init"], ["add", "."], commit):
        project.run("git", "-C", copy, *command)
    # To install from a git URL, pip makes just such a wheel.
    project.run("venv/bin/pip", "wheel", "--no-deps", f"git+file://{copy}", env=os.environ)
    shutil.rmtree(copy)
    (wheel,) = project.root.glob("kninja-*-cp310-abi3-*.whl")
    project.run("venv/bin/pip", "install", wheel, "numpy", env=os.environ)

    # Compilers, and no Ninja but the package's own.
    for tool in ("cc", "c++", "as", "ld"):
        (project.base / "home" / tool).symlink_to(need(tool))
    env = {"PATH": project.base / "home"}
    assert (
        "ok: float64"
        in project.run("venv/bin/python", ROOT / "examples/python/normalize.py", env=env).stdout
    )
    project.kninja("init")
    project.run("venv/bin/kninja", "build", env=env)
    assert list(project.out.glob("lib/*.so"))
    assert list(project.root.glob("venv/lib/*/site-packages/kninja/_core.pyi"))
    assert (project.root / "venv/bin/kninja-cc").read_bytes().startswith(b"\x7fELF")
    project.write("a.c", "int a;")
    project.run("venv/bin/kninja-cc", "cc", "-c", "a.c", env=env)
    assert "1 cached" in project.run("venv/bin/kninja", "wrap", "cc", "-c", "a.c", env=env).stderr

    (notices,) = project.root.glob("venv/lib/*/site-packages/kninja-*.dist-info/licenses")
    for library, words in ("llvm", "Apache"), ("nanobind", "Jakob"), ("zstd", "Redistribution"):
        assert any(words in notice.read_text() for notice in (notices / library).iterdir())

    # CMake finds the package through PATH, and scikit-build-core among a build's requirements.
    shutil.copytree(ROOT / "examples/cmake", project.root / "user")
    active = {"PATH": f"{project.root}/venv/bin:{os.environ['PATH']}"}
    project.run(need("cmake"), "-S", "user", "-B", "user-build", env=active)
    settings = (project.root / "user-build/CMakeCache.txt").read_text()
    assert f"kninja_DIR:PATH={project.root}/venv/" in settings
    project.write(
        "user/pyproject.toml",
        f"""
        [build-system]
        requires = ["scikit-build-core", "kninja @ {wheel.as_uri()}"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "user"
        version = "1"
        """,
    )
    cache = {"KNINJA_CACHE_DIR": project.cache}
    project.run("venv/bin/pip", "install", "./user", env=os.environ | cache)
    (app,) = project.root.glob("venv/lib/*/site-packages/bin/app")
    project.run(app)


def test_libraries_come_and_go(project):
    project.python(
        PRELUDE
        + """
    import os, shutil, time
    code = 'extern "C" int f() { int n = 0;\\n'
    code += '#pragma omp parallel num_threads(2) reduction(+:n)\\n'
    assert kninja.load_inline(code + "++n; return n; }", openmp=True).f() == 2
    time.sleep(0.2)

    def spec(first):
        code = f'extern "C" int f() {{ static int n = {first}; return n++; }}'
        return kninja.Spec({"code": code})
    twins = [future.result() for future in kninja.submit([spec(1), spec(1)])]
    assert [library.f() for library in twins] == [1, 1]

    opened = []
    for library in (twins[0], kninja.submit([spec(5)])[0].result()):
        headers = os.path.dirname(library.path) + "/../include"
        shutil.copytree(headers, "include", dirs_exist_ok=True)
        os.makedirs("lib", exist_ok=True)
        os.replace(shutil.copy(library.path, "new"), "lib/deployed.so")
        opened.append(kninja.open_library("lib/deployed.so"))
    assert [library.f() for library in opened] == [1, 5]

    open("gone.c", "w").write("int f(void) { return 3; }")
    (future,) = kninja.submit([kninja.Spec("gone.c")])
    future.path()
    os.remove("gone.c")
    if (child := os.fork()) == 0:
        os._exit(future.result().f())
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3

    late = 'extern "C" float half(float x) { return x / 2; }\\n#define float double\\n'
    with pytest.raises(TypeError):
        kninja.load_inline(late).half
    """
    )


def test_no_thread_sees_a_module_half_run(project):
    project.python(
        PRELUDE
        + """
    from concurrent.futures import ThreadPoolExecutor
    key = kninja.store_module("import time\\ntime.sleep(0.2)\\nvalue = 1")
    values = ThreadPoolExecutor(4).map(lambda _: kninja.load_module(key).value, range(4))
    assert list(values) == [1] * 4
    """
    )
