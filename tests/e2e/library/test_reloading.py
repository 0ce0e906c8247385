"""Libraries that link each other, built and loaded again in a process that holds the old ones."""

import textwrap

import pytest

from harness import KNINJA, PREFIX

PRELUDE = """
    import gc, os, subprocess, kninja
    def set_a(value):
        with open("a.c", "w") as file:
            file.write(f"int a(void) {{ return {value}; }}")
            file.write("int count(void) { static int n; return ++n; }")
"""


def chain(project, **options):
    """c() calls b(), which calls a(). All three can count with one variable of a's."""
    project.write(
        "b.c",
        "int a(void), count(void); int b(void) { return a() + 10; } "
        "int count_b(void) { return count(); }",
    )
    project.write(
        "c.c",
        "int b(void), count_b(void); int c(void) { return b() + 100; } "
        "int count_c(void) { return count_b(); }",
    )
    project.libraries(
        a={"kernels": "a.c"},
        b={"kernels": "b.c", "link": ["a"], **options},
        top={"kernels": "c.c", "link": ["b"]},
    )


def run(project, code):
    return project.python(textwrap.dedent(PRELUDE) + textwrap.dedent(code))


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_each_build_calls_its_own_libraries_and_shares_their_variables(project, linker):
    chain(project, flags=f"-fuse-ld={linker}")
    run(
        project,
        """
        builds = []
        for value in (1, 2, 3):
            set_a(value)
            builds.append(kninja.build())
        for value, built in enumerate(builds, 1):
            assert built["a"].a() == built["b"].b() - 10 == built["top"].c() - 110 == value
            assert (built["a"].count(), built["b"].count_b(), built["top"].count_c()) == (1, 2, 3)
        assert kninja.build()["top"].count_c() == 4
        last = builds[-1]["top"]
        del builds, built
        gc.collect()
        assert last.c() == 113
        set_a(1)
        assert kninja.build()["top"].c() == 111
        """,
    )
    assert not list((project.base / "tmp").iterdir())


def test_a_function_that_is_gone_is_not_found_in_the_old_library(project):
    chain(project)
    run(
        project,
        """
        import pytest
        set_a(1)
        old = kninja.build()
        open("a.c", "w").write("int count(void) { return 0; }")
        with pytest.raises(kninja.BuildError, match="undefined symbol: a"):
            kninja.build()
        assert old["top"].c() == 111
        """,
    )


def test_packages_and_projects_with_the_same_names_keep_apart(project):
    chain(project, constants=[{"name": "w", "file": "w.bin", "placement": "side"}])
    project.write("w.bin", b"\7")
    project.write(
        "b.c",
        '#include "b.h"\nint a(void); int count_b(void) { return 0; }'
        'int b(void) { return a() + 10 * *(char*)b_tensor("w")->data; }',
    )
    run(
        project,
        f"""
        for value in (1, 2):
            set_a(value)
            places = ["-B", f"out{{value}}", "-o", f"{{value}}.tar"]
            subprocess.run(["{KNINJA}", "package", *places], check=True)
        places = ["1.tar", "2.tar", "out1/lib/libtop.so", "out2/lib/libtop.so"]
        held = [kninja.open_library(place, "top") for place in places]
        assert [library.c() for library in held] == [171, 172, 171, 172]
        """,
    )


def test_a_spec_that_links_a_library_by_its_path(project):
    chain(project)
    run(
        project,
        """
        held = []
        for value in (1, 2, 1):
            set_a(value)
            a = kninja.load("a.c", name="a")
            b = kninja.load("b.c", link=[a.path])
            assert (b.b(), a.count(), b.count_b()) == (value + 10, 1, 2)
            held += [a, b]
        """,
    )


def test_the_cpp_library(project):
    chain(project)
    project.write(
        "host.cpp",
        """
        #include <kninja/kninja.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(int count, char** commands) {
          std::vector<kninja::Library> held;
          for (int i = 1; i < count && system(commands[i]) == 0; ++i)
            held.push_back(kninja::Library::open("kninja-out/lib/libtop.so"));
          for (const kninja::Library& library : held) printf("%d ", library.function<int()>("c")());
        }
        """,
    )
    sanitize = ["-fsanitize=address,undefined"] if "sanitize" in PREFIX.name else []
    link = [f"-L{PREFIX}/lib", "-lkninja", f"-Wl,-rpath,{PREFIX}/lib"]
    project.run("c++", "-std=c++17", *sanitize, f"-I{PREFIX}/include", "host.cpp", *link)
    commands = [
        f"echo 'int a() {{ return {value}; }} int count() {{ return 0; }}' >a.c && {KNINJA} build"
        for value in (1, 2)
    ]
    assert project.run("./a.out", *commands).stdout == "111 112 "
