"""The files in the build directory, used as their callers would use them."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from harness import Project, need

LINKERS = {"bfd": "ld.bfd", "lld": "ld.lld", "mold": "mold"}
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")


def run_caller(project, source, *arguments, compiler="cc"):
    """Compiles a program against the generated headers, and returns what it prints."""
    lib = project.out / "lib"
    paths = (f"-I{project.out}/include", f"-L{lib}", f"-Wl,-rpath,{lib}")
    result = project.run(need(compiler), source, *paths, *arguments, "-o", "caller")
    assert result.stderr == ""
    return project.run("./caller").stdout


@pytest.mark.parametrize("linker", LINKERS)
def test_every_kind_with_every_linker(project, linker):
    need(LINKERS[linker])
    project.write("k.c", "int helper(void) { return N; }\nint k(void) { return helper(); }")
    project.write("word.bin", b"abc")
    project.write(
        "main.c",
        """
        #include <stdio.h>
        #include HEADER
        int main(void) {
          printf("%d %d %.*s", k_1(), k_2(), (int)(word_end - word_start), word_start);
        }
        """,
    )
    project.write(
        "app.c",
        """
        #include <stdio.h>
        extern const char word_start[], word_end[];
        int k_1(void), k_2(void);
        int main(void) {
          printf("%d %d %.*s", k_1(), k_2(), (int)(word_end - word_start), word_start);
        }
        """,
    )
    variants = {"source": "k.c", "entry": "k", "variants": {"N": [1, 2]}}
    common = {"constants": [{"name": "word", "file": "word.bin"}], "link": [f"-fuse-ld={linker}"]}
    project.libraries(
        so={"kernels": [variants], **common},
        ar={"kind": "static", "kernels": [variants], **common},
        obj={"kind": "object", "kernels": [variants], **common},
        app={"kind": "executable", "kernels": [variants, "app.c"], **common},
    )
    libraries = project.build("-j", 1)["libraries"]

    stable = {"so": "lib/libso.so", "ar": "lib/libar.a", "obj": "lib/obj.o", "app": "bin/app"}
    for name, relative in stable.items():
        link = project.out / relative
        digest = libraries[name]["digest"]
        hashed = link.with_name(f"{link.stem}-{digest[:16]}{link.suffix}")
        assert libraries[name]["path"] == str(hashed)
        assert link.readlink() == Path(hashed.name)
    assert project.run(project.out / "bin/app").stdout == "1 2 abc"
    for name in ("so", "ar", "obj"):
        arguments = (f'-DHEADER="{name}.h"', project.out / stable[name], f"-fuse-ld={linker}")
        assert run_caller(project, "main.c", *arguments) == "1 2 abc"

    for name in ("so", "app"):
        path = project.out / stable[name]
        marks = {"lld": b"Linker: ", "mold": b"mold "}
        assert {key for key, mark in marks.items() if mark in path.read_bytes()} == {linker} - {
            "bfd"
        }
        segments = project.run(need("readelf"), "-lW", path).stdout.splitlines()
        assert [line.split()[6] for line in segments if "GNU_STACK" in line] == ["RW"]


@pytest.mark.parametrize("linker", LINKERS)
def test_libraries_link_each_other(project, linker):
    need(LINKERS[linker])
    project.write("base.c", "int base(void) { return 1; }")
    project.write(
        "text.cpp",
        """
        #include <new>
        extern "C" int base();
        extern "C" int text() {
          int* volatile allocated = new int(10);
          const int value = *allocated;
          delete allocated;
          return value + base();
        }
        """,
    )
    project.write("part.c", "int part(void) { return 100; }")
    project.write("ops.c", "int text(void), part(void);\nint ops(void) { return text() + part(); }")
    project.write("app.c", "int ops(void);\nint main(void) { return ops(); }")
    use = f"-fuse-ld={linker}"
    project.libraries(
        app={"kind": "executable", "kernels": "app.c", "link": ["ops", use]},
        ops={"kernels": "ops.c", "link": ["text", "part", use]},
        text={"kind": "static", "kernels": "text.cpp", "link": ["base"]},
        part={"kind": "object", "kernels": "part.c"},
        base={"kernels": "base.c", "link": [use]},
    )
    project.build()
    project.run(project.out / "bin/app", status=111)

    project.write("base.c", "int base(void) { return 2; }")
    project.write("part.c", "int part(void) { return 200; }")
    assert project.compiled() == 2
    moved = project.out.rename(project.base / "moved")
    project.run(moved / "bin/app", status=212)


def test_a_hashed_name_stands_for_one_content(project):
    project.manifest("k.c", constants=[{"name": "table", "file": "table.bin"}])
    contents = {}
    for value, table in ((1, b"a"), (2, b"a"), (2, b"b"), (1, b"a")):
        project.write("k.c", f"int k(void) {{ return {value}; }}")
        project.write("table.bin", table)
        result = project.kninja("build", "--json")
        assert result.stdout.count("\n") == 1
        library = json.loads(result.stdout)["libraries"]["ops"]
        data = Path(library["path"]).read_bytes()
        assert library["digest"] == hashlib.sha256(data).hexdigest()
        assert contents.setdefault(library["path"], data) == data == project.library().read_bytes()
        assert project.value("k") == value
    assert len(contents) == 3


@pytest.mark.parametrize("kind", ["shared", "static"])
def test_the_header_serves_strict_callers(project, kind):
    project.write("table.bin", bytes(range(200)) * 5)
    project.write("empty.bin", b"")
    project.write(
        "k.c",
        """
        #include <stddef.h>
        #include <stdint.h>
        struct pair { int a, b; };
        typedef int64_t wide;
        T twice(const T* restrict in, size_t class) { return 2 * in[class]; }
        """,
    )
    project.write(
        "more.cpp",
        """
        #include <cstdint>
        struct Pair { int a, b; };
        extern "C" {
        std::int64_t wide(bool negate, unsigned long long x) { return negate ? -x : x; }
        int second(const Pair* pair) { return pair->b; }
        int by_value(Pair pair) { return pair.a; }
        double first(const double values[]) noexcept { return values[0]; }
        }
        int overloaded(int x) { return x; }
        """,
    )
    project.manifest(
        [{"source": "k.c", "entry": "twice", "variants": {"T": ["float", "int16_t"]}}, "more.cpp"],
        kind=kind,
        constants=[{"name": name, "file": f"{name}.bin"} for name in ("empty", "table")],
    )
    project.build()
    caller = """
        #include "ops.h"
        #include "ops.h"
        int printf(const char*, ...);
        int main(void) {
          const float floats[] = {0, 1.25f};
          const int16_t shorts[] = {-4};
          const int pair[] = {5, 6};
          const double doubles[] = {0.5};
          printf("%d %d %d %d %g %d %ld %d %g", (int)(table_end - table_start), table_end[-1],
                 (int)((uintptr_t)table_start % 64), (int)(empty_end - empty_start),
                 twice_float(floats, 1), twice_int16_t(shorts, 0), (long)wide(true, 1ULL << 40),
                 second(pair), first(doubles));
          return 0;
        }
        """
    project.write("caller.c", caller)
    project.write("caller.cpp", caller.replace("int printf", 'extern "C" int printf'))
    placements = (("-fPIE", "-pie"), ("-fno-pic", "-no-pie"), ("-fPIC",))
    for compiler in ("gcc", "g++", "clang", "clang++"):
        source, standard = ("caller.cpp", "c++11") if "++" in compiler else ("caller.c", "c99")
        for placement in placements:
            flags = ("-O2", f"-std={standard}", *STRICT, *placement, "-lops")
            printed = run_caller(project, source, *flags, compiler=compiler)
            assert printed == f"1000 199 0 0 2.5 -8 {-(1 << 40)} 6 0.5", (compiler, placement)


@pytest.mark.parametrize("flag", ["-flto", "-fvisibility=hidden"], ids=["lto", "hidden"])
def test_the_header_declares_what_is_exported(project, flag):
    project.write("k.c", "int k(void) { return N; }")
    project.write("plain.c", '__attribute__((visibility("default"))) int plain(void) { return 4; }')
    variants = {"source": "k.c", "entry": "k", "variants": {"N": [1, 2]}}
    project.manifest([variants, "plain.c"], flags=flag)
    project.build("-j", 1)
    project.write(
        "main.c", '#include "ops.h"\nint main(void) { return k_1() + k_2() + plain() - 7; }'
    )
    run_caller(project, "main.c", *STRICT, "-lops")


@pytest.mark.parametrize(
    "options",
    [
        {"link": ["-L", "vendor", "v", "-z", "now"]},
        {"link": ["vendor/libv.a"], "flags": "-Xlinker -z -Xlinker now"},
    ],
    ids=["link", "flags"],
)
def test_link_flags_of_two_words(project, options):
    project.write("vendor/v.c", "int v(void) { return 5; }")
    project.run("sh", "-c", "cd vendor && cc -fPIC -c v.c && ar rc libv.a v.o")
    project.write("k.c", "int v(void);\nint k(void) { return v(); }")
    project.manifest("k.c", **options)
    project.build()
    assert project.value("k") == 5
    assert "NOW" in project.run(need("readelf"), "-d", project.library()).stdout


@pytest.mark.parametrize("flags", [[], ["-Wl,-soname,libv.so"]], ids=["bare", "soname"])
def test_a_prebuilt_shared_library_is_found_when_loading(project, flags):
    project.write("vendor/v.c", "int v(void) { return 5; }")
    project.run("cc", "-shared", "-fPIC", "vendor/v.c", "-o", "vendor/libv.so", *flags)
    project.write("app.c", "int v(void);\nint main(void) { return v(); }")
    project.libraries(app={"kind": "executable", "kernels": "app.c", "link": "vendor/libv.so"})
    project.build()
    project.run(project.out / "bin/app", cwd=project.base, status=5)


def test_a_library_of_constants_alone_and_a_kernel_that_reads_them(project):
    project.write("table.bin", b"\1\2\3")
    project.write(
        "k.c",
        """
        extern const unsigned char table_start[], table_end[];
        int k(void) { return (table_end - table_start) * 10 + table_start[1]; }
        """,
    )
    constants = [{"name": "table", "file": "table.bin"}]
    project.libraries(
        data={"constants": constants},
        ops={"kernels": "k.c", "constants": constants},
        user={"kernels": "k.c", "link": "data"},
    )
    project.build()
    assert project.value("k") == project.value_elsewhere("k", name="user") == 32
    project.write("table.bin", b"\1\7\3\4")
    assert project.compiled() == 0
    assert project.value("k") == project.value_elsewhere("k", name="user") == 47


def test_every_compile_command_runs(project):
    project.write("include/n.h", "#define HEADER 1")
    project.write("beside.h", "#define BESIDE 1")
    project.write(
        "k.c",
        """
        #include "n.h"
        _Static_assert(HEADER && FLAG && N > 1 && sizeof TEXT == 4, "options");
        int k(void) { return N; }
        """,
    )
    project.manifest(
        [
            {"source": "k.c", "entry": "k", "variants": {"N": [2, 3]}},
            {
                "name": "inline",
                "code": '#include "beside.h"\nextern "C" int i() { return BESIDE; }',
            },
        ],
        include_dirs="include",
        defines={"TEXT": '"a b"'},
        flags=["-DFLAG"],
    )
    for command in ("gen", "build"):
        project.kninja(command)
        entries = json.loads((project.out / "compile_commands.json").read_text())
        assert len(entries) == 3
        for entry in entries:
            assert Path(entry["directory"], entry["file"]).is_file()
            project.run(*entry["arguments"], cwd=entry["directory"])


@pytest.mark.parametrize("kind", ["shared", "static"])
@pytest.mark.parametrize(("cc", "cxx"), [("gcc", "g++"), ("clang", "clang++")])
def test_reproducible_ignores_jobs_history_and_places(tmp_path, cc, cxx, kind):
    def checkout(base, name):
        project = Project(tmp_path / base, name=name)
        project.env.update(CC=need(cc), CXX=need(cxx))
        project.write(
            "include/where.h", "static inline int where(void) { return sizeof __FILE__; }"
        )
        for i in range(4):
            text = f'#include "where.h"\nconst char* k{i}(void) {{ return __FILE__ + !where(); }}'
            project.write(f"src/k{i}.c", text)
        project.write("table.bin", b"table")
        code = 'namespace { struct A { int n = N; } a; }\nextern "C" int v() { return a.n++; }'
        project.manifest(
            ["src/*.c", {"name": "v", "code": code, "entry": "v", "variants": {"N": [1, 2, 3]}}],
            kind=kind,
            include_dirs="include",
            flags=["-O2", "-g"],
            constants=[{"name": "table", "file": "table.bin"}],
        )
        return project

    def outputs(project, jobs):
        path = Path(project.build("--reproducible", "-j", jobs)["libraries"]["ops"]["path"])
        return path.name, path.read_bytes(), (project.out / "include/ops.h").read_text()

    expected = outputs(checkout("first", "a"), 1)

    other = checkout("second", "a longer name")
    other.out = tmp_path / "far/away"
    other.build("-j", 3)
    edited = other.root / "src/k1.c"
    text = edited.read_text()
    edited.write_text(text + "\nint extra;")
    other.build("--reproducible")
    edited.write_text(text)
    assert outputs(other, 5) == expected

    shutil.rmtree(other.out)
    assert other.compiled("--reproducible", "-j", 2) == 0
    assert outputs(other, 2) == expected
