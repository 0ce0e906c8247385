"""Whatever changes, the next build gives what a build from nothing would."""

import ctypes
import os

import pytest

from cache_tools import (
    Gate,
    Watch,
    expect,
    finish,
    kernel_text,
    rewrite_in_place,
    set_value,
    trio,
    values,
)
from harness import Project, need


def test_a_header_changes_behind_its_mtime(either):
    watch = Watch(either)
    header = set_value(either, 1)
    older = set_value(either, 3, "older.h")
    os.utime(older, (1e9, 1e9))
    trio(either)
    expect(either, 1)
    assert watch.take() == [["value_0", "value_1"], ["value_2"]]
    expect(either, 1)

    rewrite_in_place(header, b"#define V 2\n")
    expect(either, 2)
    older.replace(header)
    expect(either, 3)
    rewrite_in_place(either.root / "src/k1.c", kernel_text(1, value="7").encode())
    either.make()
    assert values(either) == [3, 7, 3]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_header_changes_however_it_is_reached(project, compiler):
    project.env["CC"] = need(compiler)
    headers = ["src/deep/nested.h", "system/angled.h", "src/named.h", "forced.h", "next/again.h"]
    for index, header in enumerate(headers):
        project.write(header, f"#define V{index} 0\n")
    project.write("src/deep/outer.h", '#include "nested.h"\n')
    project.write("system/again.h", "#include_next <again.h>\n")
    project.write(
        "src/v.h",
        """
        #include "deep/outer.h"
        #include <angled.h>
        #include <again.h>
        #define NAME "named.h"
        #include NAME
        """,
    )
    flags = "-isystem system -idirafter next -include forced.h"
    trio(project, value="V0 + V1 + V2 + V3 + V4", flags=flags)
    expect(project, 0)
    for index, header in enumerate(headers):
        project.write(header, f"#define V{index} 1\n")
        expect(project, index + 1)


def test_a_link_on_the_way_to_a_header_is_repointed(project):
    for value in (1, 2):
        set_value(project, value, f"version{value}/v.h")
        project.write(f"version{value}/include/outer.h", '#include "../v.h"\n')
    link = project.root / "include"
    link.symlink_to("version1/include")
    trio(project, head="#include <outer.h>", include_dirs=["include"])
    expect(project, 1)
    link.unlink()
    link.symlink_to("version2/include")
    expect(project, 2)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_new_header_shadows_the_one_used(project, compiler):
    project.env["CC"] = need(compiler)
    set_value(project, 0, "system/v.h")
    project.write("early/unrelated.h", "")
    trio(project, flags="-iquote quoted -Iearly -Imissing -isystem system")
    expect(project, 0)
    for value, folder in enumerate(["missing", "early", "quoted", "src"], 1):
        header = set_value(project, value, f"{folder}/v.h")
        expect(project, value)
    header.unlink()
    expect(project, 3)


@pytest.mark.parametrize(
    ("head", "shadow"),
    [
        ("#include <lib/outer.h>", "include/lib/v.h"),
        ("#include <v.h>\n#include <iso646.h>", "include/iso646.h"),
        ('#define NAME "v.h"\n#include NAME', "src/v.h"),
        ('#include <v.h>\n#if __has_include("extra.h")\n#include "extra.h"\n#endif', "src/extra.h"),
        ("#include <optional.h>", "include/sub/extra.h"),
    ],
    ids=["beside-a-header", "over-a-system-header", "through-a-macro", "probed", "probed-deeper"],
)
def test_a_header_appears(project, head, shadow):
    set_value(project, 1, "include/v.h")
    project.write("include/lib/outer.h", '#include "v.h"\n')
    project.write(
        "include/optional.h",
        "#if __has_include(<sub/extra.h>)\n#define V 2\n#else\n#define V 1\n#endif\n",
    )
    trio(project, head=head, include_dirs=["include"])
    expect(project, 1)
    header = project.write(shadow, "#undef V\n#define V 2\n")
    expect(project, 2)
    header.unlink()
    expect(project, 1)


def test_a_header_changes_that_was_skipped_as_a_copy_of_another(project):
    for folder in ("one", "two"):
        os.utime(project.write(f"src/{folder}/v.h", "#pragma once\n#define V 1\n"), (1e9, 1e9))
    trio(project, head='#include "one/v.h"\n#include "two/v.h"')
    expect(project, 1)
    project.write("src/two/v.h", "#pragma once\n#undef V\n#define V 2\n")
    expect(project, 2)


def test_a_precompiled_header_is_made_again(either):
    trio(either, head="#include <stddef.h>", flags="-include src/v.h")
    for value in (1, 2):
        set_value(either, value)
        either.run("gcc", "-O3", "-fPIC", "-x", "c-header", "src/v.h")
        expect(either, value)


@pytest.mark.parametrize("way", ["CPATH", "flag"])
def test_two_checkouts_that_name_their_own_headers_by_absolute_paths(either, way):
    for value, project in enumerate([either, Project(either.base, either.front, "copy")]):
        folder = set_value(project, value, "include/v.h").parent
        if way == "CPATH":
            project.env["CPATH"] = str(folder)
        trio(project, flags=[f"-I{folder}"] if way == "flag" else [])
        expect(project, value)


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("edited", ["src/k0.c", "src/k2.c", "src/v.h"])
def test_a_file_is_edited_while_it_compiles(either, edited, moment):
    gate = Gate(either)
    victim = "value_2" if edited == "src/k2.c" else "value_0"
    Watch(either, **{moment: f"case $kernels in *{victim}*) {gate.hook} ;; esac"})
    set_value(either, 1)
    trio(either, value="V + 0")
    path = either.root / edited
    old = path.read_bytes()
    new = old.replace(b"V 1", b"V 2").replace(b"+ 0", b"+ 1")
    with gate:
        build = either.start(*either.make_command())
        gate.wait(build)
        rewrite_in_place(path, new)
    finish(build, None)

    either.make()
    assert values(either) == [2 if edited in (f"src/k{i}.c", "src/v.h") else 1 for i in range(3)]
    rewrite_in_place(path, old)
    expect(either, 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("echo '#define V 2' > include/v.h", "echo '#define V 1' > include/v.h"),
        ("echo '#define V 2' > src/v.h", "rm src/v.h"),
        ("touch src/extra.h", "rm src/extra.h"),
    ],
    ids=["edit", "shadow", "probed"],
)
def test_a_change_comes_and_goes_during_a_compile(project, before, after):
    armed = project.write("armed", "")
    Watch(project, f"if [ -e armed ]; then {before}; fi", f"if [ -e armed ]; then {after}; fi")
    set_value(project, 1, "include/v.h")
    head = '#include "v.h"\n#if __has_include("extra.h")\n#undef V\n#define V 2\n#endif'
    trio(project, head=head, include_dirs=["include"])
    project.make(status=None)
    armed.unlink()
    expect(project, 1)


@pytest.mark.parametrize("macro", ["__DATE__[10]", "__TIME__[7]", "__TIMESTAMP__[23]"])
def test_the_clock_is_pinned_or_not_cached(either, macro):
    watch = Watch(either)
    set_value(either, 1)
    trio(either)
    either.write("src/k1.c", kernel_text(1, value=f"{macro} - '0'"))
    either.make()
    watch.take()
    output = either.make().output
    assert "k1.c is not cached" in output and "SOURCE_DATE_EPOCH" in output
    assert watch.take_kernels() == ["value_1"]

    # The last digits of the year and of the second are both 1, then both 2.
    for digit in (1, 2):
        pinned = {"SOURCE_DATE_EPOCH": digit * (365 * 86400 + 1)}
        for compiled in (["value_1"], []):
            either.make(env=pinned)
            assert values(either) == [1, digit, 1]
            assert watch.take_kernels() == compiled


def test_the_clock_in_a_header_counts_only_where_it_is_used(project):
    watch = Watch(project)
    project.write("src/v.h", "#define V 1\n#define NOW __TIME__\n")
    trio(project)
    project.write("src/k1.c", kernel_text(1, value="NOW[7]"))
    project.make()
    watch.take()
    project.make()
    compiled = watch.take_kernels()
    assert "value_1" in compiled and "value_2" not in compiled


@pytest.mark.parametrize(("variable", "source"), [("CXX", "k.cpp"), ("CUDACXX", "k.cu")])
def test_the_clock_may_come_with_the_compilers_name(project, variable, source):
    compiler = need("g++" if variable == "CXX" else "nvcc")
    project.env[variable] = f"{compiler} -DSTAMP=__TIME__"
    project.write(source, "const char* stamp() { return STAMP; }\n")
    project.manifest([source])
    assert [project.compiled() for _ in range(2)] == [1, 1]


def test_a_file_that_the_assembler_reads_changes(either):
    set_value(either, 1)
    trio(either)
    either.write("outer.s", '.incbin "data.bin"\n')
    head = '#include "v.h"\n__asm__(".data; data: .include \\"outer.s\\"\\n.text");'
    declaration = 'extern char data[] __attribute__((visibility("hidden")));'
    either.write("src/k1.c", kernel_text(1, f"{head}\n{declaration}", "data[0]"))
    for value in (5, 6):
        either.write("data.bin", bytes([value]))
        either.make()
        assert values(either) == [1, value, 1]


def test_a_library_is_loaded_edited_and_loaded_again(either):
    trio(either, head='#include "v.h"\nint inner(void);', value="inner()")
    either.write("src/k2.c", kernel_text(2) + "int inner(void) { return V; }\n")
    handles = []
    for value in (1, 2, 3, 4):
        set_value(either, value)
        either.make()
        handles.append(ctypes.CDLL(str(either.library().resolve())))
    assert [handle.value_0() for handle in handles] == [1, 2, 3, 4]
