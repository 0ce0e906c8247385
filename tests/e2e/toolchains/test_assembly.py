"""Assembly sources as kernels."""

import platform

import pytest

from harness import need

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="has x86 assembly")


def function(name, body):
    return (
        f".text\n.globl {name}\n.type {name}, @function\n{name}:\n{body}\nret\n"
        '.section .note.GNU-stack, "", @progbits\n'
    )


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_assembly_is_built_and_follows_what_it_pulls_in(project, compiler):
    project.env["CC"] = need(compiler)
    data = '.section .rodata\ndata: .incbin "{}"\n'
    project.write(
        "src/big.S",
        '#include "v.h"\n'
        + function("big", "movzbl data(%rip), %eax\naddl $(V + N), %eax")
        + data.format("big.bin"),
    )
    # Only a preprocessor would take this comment for a directive.
    project.write(
        "src/small.s",
        '#error not preprocessed\n.include "w.inc"\n'
        + function("small", "movzbl data(%rip), %eax\naddl $W, %eax")
        + data.format("small.bin"),
    )
    project.write(
        "src/k.c", "int big(void), small(void);\nint k(void) { return 100 * big() + small(); }"
    )
    project.write("inc/v.h", "#define V 1\n")
    project.write("inc/w.inc", ".set W, 2\n")
    project.write("big.bin", b"\x0a")
    project.write("small.bin", b"\x14")
    flags = "-std=c11 -Wall -Werror -g"
    project.manifest("src/*", include_dirs="inc", defines={"N": 3}, flags=flags)
    assert project.compiled() == 3
    assert project.compiled() == 0
    assert project.value("k") == 1422
    for name, content, value in (
        ("inc/v.h", "#define V 2\n", 1522),
        ("big.bin", b"\x0b", 1622),
        ("inc/w.inc", ".set W, 3\n", 1623),
        ("small.bin", b"\x15", 1624),
        ("w.inc", ".set W, 4\n", 1625),
    ):
        project.write(name, content)
        assert project.compiled() == 1
        assert project.value("k") == value


def test_variants_inline_code_and_an_export(project):
    need("gcc", "cmake")
    project.write("k.S", function("k", "movl $(N), %eax"))
    inline = {"name": "own", "language": "c", "code": function("own", "movl $(M), %eax")}
    project.manifest(
        [
            {"source": "k.S", "entry": "k", "variants": {"N": [4, 5]}},
            {**inline, "flags": "-x assembler-with-cpp -DM=6"},
        ]
    )
    project.build("-j1")
    assert [project.value(name) for name in ("k_4", "k_5", "own")] == [4, 5, 6]

    project.kninja("package", "--sources", "-o", "tree")
    project.run("cmake", "-GNinja", "-S", "tree", "-B", "built")
    project.run("ninja", "-C", "built")
    (library,) = (project.root / "built").rglob("libops.so")
    project.library().resolve().write_bytes(library.read_bytes())
    assert [project.value(name) for name in ("k_4", "k_5", "own")] == [4, 5, 6]


def test_an_error_names_its_line(project):
    need("gcc")
    project.write("k.s", "nop\nnonsense\n")
    assert "k.s:2" in project.kninja("build", "k.s", status=1).stderr
