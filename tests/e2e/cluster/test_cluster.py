"""Steps on a real Ray cluster. Starting one takes seconds, so each test tries several things."""

import contextlib
import json
import os
import signal
import socket
import sys
from pathlib import Path

import pytest

from calls import KNINJA_CC, given_by, value
from harness import KNINJA, need, need_package, wait_until
from processes import running
from ray_cluster import RayCluster
from staged import in_steps

# Its size makes it look heavy.
PADDING = "".join(f"extern int unused_{i};\n" for i in range(1200))
HOST = f"""{PADDING}
#define TWICE(x) ((x) + \\
                  (x))
static const char* const name = __FILE__;
int k(void);
int k(void) {{ return TWICE(__LINE__) - 2 * __LINE__ + 7 + !name[0]; }}
"""
CPP = f"""{PADDING}
#include <vector>
namespace {{ std::vector<int> numbers(7); }}
extern "C" int k() {{ return [] {{ return int(numbers.size()); }}(); }}
"""
CUDA = """
    static __global__ void fill(double* x) {
      int unused;
      _Pragma("unroll") for (int i = 1; i < 600; ++i) x[i] = x[i - 1] / i;
    }
    extern "C" int k() { return 7 + (fill == nullptr); }
"""
HIP = """
    struct dim3 { unsigned x, y, z; };
    extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, struct S*);
    template <int N> __attribute__((device)) float f(float x) { return f<N - 1>(x) * x + N; }
    template <> __attribute__((device)) float f<0>(float x) { return x; }
    __attribute__((global)) void fill(float* p) { *p = f<200>(*p); }
"""
SLOW = f"""{PADDING}
constexpr int sum() {{
  long total = 0;
  for (int i = 0; i < 1000; ++i) for (int j = 0; j < 400; ++j) total += i ^ j;
  return total > 0 ? VALUE : 0;
}}
constexpr int answer = sum();
extern "C" int k() {{ return answer; }}
"""
INDENTED = "void f(int* p) {\n if (p)\n  *p = 1;\n  *p = 2;\n}"
LAMBDA = """template <class T> auto n(T) { return __PRETTY_FUNCTION__; }
#define N(x) n(    x )
auto s = N([] {});"""
RAW = 'extern const char s[] = R"(\n# 4. set "depth" to 3\n)";'
CALLS = [
    ("g++", PADDING + RAW, [], True),
    ("gcc", HOST, ["-Wall", "-MMD"], True),
    ("g++", CPP, ["-fPIC", "-march=native"], True),
    ("clang++", CPP, ["-MD"], True),
    ("clang", HOST + "#undef linux\nint linux;", [], True),
    ("gcc", "int k(void) { return 7; }", [], False),
    ("gcc", HOST, ["-g"], False),
    ("gcc", HOST, ["-O0"], False),
    ("gcc", HOST + "int broken = ;", [], False),
    ("gcc", HOST + "#include <stddef.h>\nint x = NULL;", [], False),
    ("gcc", HOST + INDENTED, ["-Wall", "-Werror"], False),
    ("gcc", HOST + '#pragma GCC target("avx2")\n#ifdef __AVX2__\nint a;\n#endif', [], False),
    ("clang", HOST, ["-lm"], False),
    ("clang++", PADDING + LAMBDA, [], False),
]
"""Each with whether it goes to the cluster."""


@pytest.fixture
def cluster(project):
    need_package(project, "ray")
    made = RayCluster(project.env["KNINJA_PYTHON"], project.base / "ray")
    project.env |= made.variables | {"KNINJA_CLUSTER_LOG": project.base / "sent.log"}
    yield made
    made.stop()


def sent(project, *argv, plain_flags=()):
    """Checks the call against the plain one, and returns the steps that ran on the cluster."""
    plain = given_by(project, *argv, *plain_flags, keep=False)
    ours, stages = in_steps(project, *argv)
    assert (ours.status, ours.out, ours.err) == (plain.status, plain.out, plain.err)
    assert ours.files == plain.files
    return {name for name, counts in stages.items() if counts["remote"]}


def test_results_are_those_of_this_machine(project, cluster):
    nvcc, hipcc = need("nvcc", "clang++"), need("hipcc")
    assert "has 2 cores" in project.kninja("doctor").stdout

    project.write("k.cu", CUDA)
    (project.base / "kept").mkdir()
    keep = ("--keep", "--keep-dir", project.base / "kept")
    compile_cuda = (nvcc, "-c", "k.cu", "-O2", "-arch=sm_80")
    assert sent(project, *compile_cuda, plain_flags=keep) == {"cicc", "ptxas", "host"}
    table = ", ".join(map(str, range(150_000)))
    project.write("table.cu", f"__device__ long table[] = {{{table}}};")
    packing = (
        nvcc,
        "-fatbin",
        "table.cu",
        "-compress-mode=balance",
        "-o",
        project.root / "t.fatbin",
    )
    assert "fatbinary" in sent(project, *packing, plain_flags=keep)
    packing = (nvcc, "-c", "table.cu", "-compress-mode=balance", "-arch=sm_80")
    assert "fatbinary" in sent(project, *packing, plain_flags=keep)
    # ptxas then looks at the source.
    assert sent(project, *compile_cuda, "-lineinfo", plain_flags=keep) == {"cicc"}
    project.write("k.hip", HIP)
    bare = ("-nogpuinc", "-nogpulib", "--offload-arch=gfx90a")
    assert sent(project, hipcc, *bare, "-c", "k.hip", "-o", "k.o") == {"device"}
    # A worker on this machine would find the file.
    nop = project.write("nop.s", "s_nop 0\n")
    project.write("nop.hip", HIP.replace("{ *p =", rf"""{{ asm(".include \"{nop}\""); *p ="""))
    assert sent(project, hipcc, *bare, "-c", "nop.hip", "-o", "k.o") == set()

    for number, (compiler, text, flags, goes) in enumerate(CALLS):
        source = project.write(f"k{number}.{'cpp' if '++' in compiler else 'c'}", text).name
        steps = sent(project, compiler, "-O2", *flags, "-c", source)
        assert steps == ({"compile"} if goes else set()), source

    # Each tool went to each worker at most once.
    log = map(json.loads, (project.base / "sent.log").read_text().splitlines())
    copies = cluster.folder.glob("worker*/kninja-worker/tools/*/file")
    assert sum(step["tool_bytes"] for step in log) <= sum(path.stat().st_size for path in copies)
    assert not list(cluster.folder.glob("worker*/kninja-worker/steps/*"))

    # A copy that was changed is fetched again.
    for copy in cluster.folder.glob("worker*/kninja-worker/tools/*/file"):
        copy.unlink()
        copy.symlink_to("/bin/true")
    project.write("k.c", HOST)
    project.manifest("k.c")
    built = project.build()
    assert built["stages"]["compile"]["remote"] == 1 and project.value("k") == 7
    alone = project.build(env={"KNINJA_CLUSTER": None, "KNINJA_CACHE_DIR": project.base / "alone"})
    assert alone["libraries"] == built["libraries"]

    project.write("listed.c", HOST)
    entry = {
        "directory": str(project.root),
        "file": "listed.c",
        "command": "gcc -O2 -fPIC -c listed.c",
    }
    project.write("compile_commands.json", json.dumps([entry]))
    assert project.build("compile_commands.json")["stages"]["compile"]["remote"] == 1
    assert value(project, "listed.o") == 7

    told = project.kninja("wrap", "--", "sh", "-c", "echo $MAX_JOBS $CMAKE_BUILD_PARALLEL_LEVEL")
    first, second = map(int, told.stdout.split())
    assert first == second >= 4


def worker_at_work():
    for pid in running():
        with contextlib.suppress(OSError):
            command = Path(f"/proc/{pid}/cmdline").read_text()
            if "/kninja-worker/steps/" in command:
                return Path(command.partition("/kninja-worker/")[0]).name
    return None


def test_faults_cost_only_time(project, cluster):
    numbers = iter(range(100))

    def start():
        number = next(numbers)
        project.write(f"k{number}.cpp", SLOW.replace("VALUE", str(number)))
        call = ("g++", "-fconstexpr-ops-limit=999999999", "-O2", "-fPIC", "-c", f"k{number}.cpp")
        return number, project.start(KNINJA, "wrap", "--", *call, start_new_session=True)

    def finish(number, build):
        said = build.communicate()[1]
        assert build.returncode == 0, said
        assert value(project, f"k{number}.o") == number
        return said

    number, build = start()
    wait_until(worker_at_work, "a step to start")
    os.killpg(build.pid, signal.SIGINT)
    build.communicate()
    assert build.returncode == -signal.SIGINT and not (project.root / f"k{number}.o").exists()
    wait_until(lambda: not worker_at_work(), "the step to be cancelled")
    assert not (project.base / "sent.log").exists()

    started = start()
    wait_until(worker_at_work, "a step to start")
    cluster.kill(worker_at_work())
    said = finish(*started)
    assert said.count("warning: the cluster") == 1 and "1 step ran on the cluster" in said

    started = start()
    wait_until(worker_at_work, "a step to start")
    cluster.kill("head")
    finish(*started)
    said = finish(*start())
    assert said.count("warning: the cluster") == 1 and "ran on the cluster" not in said


def test_a_worker_with_no_room_takes_no_step(project, cluster):
    for worker in ("worker0", "worker1"):
        (cluster.folder / worker).mkdir(exist_ok=True)
        (cluster.folder / worker / "kninja-worker").symlink_to("/dev/full")
    project.write("k.c", HOST)
    project.manifest("k.c")
    said = project.kninja("build").stderr
    assert said.count("warning: the cluster") == 1 and "kninja-worker" in said
    assert project.value("k") == 7


def test_a_cluster_that_cannot_be_used_costs_one_warning(project):
    for number in range(3):
        project.write(f"k{number}.c", HOST.replace("k(", f"k{number}("))
    project.manifest("k*.c", batch="off")
    # This Python has no packages at all.
    bare = project.write("python", f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    bare.chmod(0o755)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        env = {
            "KNINJA_CLUSTER": f"ray://127.0.0.1:{server.getsockname()[1]}",
            "KNINJA_PYTHON": bare,
        }
        said = project.kninja("build", env=env).stderr
        assert said.count("warning") == 1 and "Connection refused" in said
        assert project.value("k2") == 7
        server.listen()
        said = project.kninja("wrap", "--", "gcc", "-c", "k0.c", env=env).stderr
        assert said.count("warning") == 1 and "install kninja[cluster]" in said
        assert "1 compiled" in said


def test_links_wait_for_a_core_however_high_the_j(project):
    cores = os.cpu_count()
    (project.root / "at work").mkdir()
    count = 'touch "at work/$$"; ls "at work" | wc -l >> counts; sleep 0.3; rm "at work/$$"'
    project.write("tools/ld", f'#!/bin/sh\n{count}\nexec ld "$@"\n').chmod(0o755)
    project.write("main.c", "int main(void) { return 7; }")
    project.run("gcc", "-c", "main.c")
    # A link never talks to the cluster.
    env = {"KNINJA_CLUSTER": "ray://127.0.0.1:1"}
    links = [
        project.start(KNINJA_CC, "gcc", "-Btools/", "main.o", "-o", f"main{i}", env=env)
        for i in range(cores + 3)
    ]
    for i, link in enumerate(links):
        link.communicate()
        project.run(project.root / f"main{i}", status=7)
    assert max(map(int, (project.root / "counts").read_text().split())) <= cores


def test_only_a_link_that_is_at_work_holds_a_core(project):
    project.write("main.c", "int main(void) { return 7; }")
    project.run("gcc", "-c", "main.c")
    os.mkfifo(project.root / "gate")
    server = "cat gate >/dev/null 2>&1 &"
    project.write("tools/ld", f'#!/bin/sh\n{server}\nexec ld "$@"\n').chmod(0o755)
    gate = os.open(project.root / "gate", os.O_RDWR)
    env = {"KNINJA_CLUSTER": "ray://127.0.0.1:1"}
    # Each leaves a process behind, which lives until the gate closes.
    for i in range(os.cpu_count() + 1):
        project.run(KNINJA_CC, "gcc", "-Btools/", "main.o", "-o", f"main{i}", env=env)
    readers = []
    for i in range(os.cpu_count()):
        os.mkfifo(project.root / f"pipe{i}.c")
        readers.append(project.start(KNINJA_CC, "gcc", f"pipe{i}.c", "-o", f"piped{i}", env=env))
    pipes = [(project.root / f"pipe{i}.c").open("w") for i in range(len(readers))]
    project.run(KNINJA_CC, "gcc", "main.o", "-o", "last", env=env)
    for i, (pipe, reader) in enumerate(zip(pipes, readers, strict=True)):
        with pipe:
            pipe.write("int main(void) { return 7; }")
        reader.communicate()
        project.run(project.root / f"piped{i}", status=7)
    os.close(gate)


def test_a_tool_loads_the_libraries_that_were_sent_whatever_its_rpath(project):
    need_package(project, "ray")
    for folder, number in (("theirs", 1), ("root/.libraries/0", 7)):
        project.write(f"{folder}/n.c", f"int n(void) {{ return {number}; }}")
        project.run("gcc", "-shared", "-fPIC", f"{folder}/n.c", "-o", f"{folder}/libn.so")
    project.write("tool.c", "int n(void); int main(void) { return n() != 7; }")
    rpath = f"-Wl,--disable-new-dtags,-rpath,{project.root}/theirs"
    project.run("gcc", "tool.c", "-Ltheirs", "-ln", rpath, "-o", "root/tool")
    project.run("root/tool", status=1)
    loader = project.run("ldd", "root/tool").stdout.split()[-2]
    (project.root / "root/.libraries/0/.loader").symlink_to(loader)
    code = f"""
        import os, sys
        sys.dont_write_bytecode = True
        sys.path.insert(0, {str(Path(__file__).parents[3] / "rules/embedded/files")!r})
        from cluster_task import Run
        run = Run({{"environment": {{}}, "directory": "/", "files": []}}, os.path.abspath("root"))
        list(run.command(0, ["/tool"]))
    """
    project.python(code, interpreter=project.env["KNINJA_PYTHON"])


@pytest.mark.parametrize("url", ["head:6379", "ray://head", "ray://head:99999", "ray://a b:1"])
def test_a_bad_address_is_refused(project, url):
    project.manifest([{"name": "k", "language": "c", "code": "int k;"}])
    for command in (["build"], ["wrap", "--", "true"]):
        said = project.kninja(*command, env={"KNINJA_CLUSTER": url}, status=2).stderr
        assert f"KNINJA_CLUSTER is '{url}', which is not of the form ray://HOST:PORT" in said
