"""Files that a compile reads, and that its depfile leaves out."""

import pytest

from fronts import fronts
from harness import need

READS_BYTE = """
    #define TEXT(x) #x
    #define WORD(x) TEXT(x)
    #define GLUE(a, b) a##b
    #define EMIT __asm__
    extern const char data[] __attribute__((visibility("hidden")));
    __asm__(".section .rodata; data:");
    %s;
    __asm__(".text");
    int k(void) { return data[0]; }
    """


@fronts()
@pytest.mark.parametrize(
    ("compiler", "statement"),
    [
        ("gcc", r'__asm__(".INCBIN \"d.bin\"")'),
        ("gcc", r'__asm__(".inc" "bin \"d.bin\"")'),
        ("gcc", r'EMIT(WORD(.GLUE(inc, lude)) " " TEXT("outer.s"))'),
        ("clang", r'EMIT("." WORD(GLUE(inc, bin)) " " TEXT("d.bin"))'),
        ("clang", r'__asm__("\x2eInclude \"outer.s\"")'),
    ],
    ids=["capitals", "joined", "macros", "clang-macros", "clang-escape"],
)
def test_the_assembler_reads_a_file(front, compiler, statement):
    project = front.project
    project.env["CC"] = need(compiler)
    project.write("k.c", READS_BYTE % statement)
    project.write("outer.s", '.INCLUDE "inner.s"\n')
    project.write("inner.s", '.IncBin "d.bin"\n')
    for number in (5, 6):
        project.write("d.bin", bytes([number]))
        assert front.value() == number
    assert [front.value(), front.compiled] == [6, False]


@fronts()
@pytest.mark.parametrize(
    "statement",
    [
        r'__asm__(".irp op, incbin\n.\\op \"d.bin\"\n.endr")',
        r'__asm__(".macro m a b c:vararg\n\\a\\b \\c\n.endm"); __asm__("m .in, cbin, \"d.bin\"")',
        r'__asm__(".include \"m.s\"\nm .in, cbin, \"d.bin\"")',
    ],
    ids=["one-statement", "two-statements", "two-files"],
)
def test_the_assemblers_own_macro_spells_the_directive(front, statement):
    front.project.write("m.s", ".macro m a b c:vararg\n\\a\\b \\c\n.endm\n")
    # That macro alone would have the source preprocessed and searched.
    front.project.write("k.c", READS_BYTE.replace("#define EMIT __asm__", "") % statement)
    for number in (5, 6):
        front.project.write("d.bin", bytes([number]))
        assert front.value() == number
        assert "a file whose name kninja cannot work out" in front.output


@fronts("manifest")
def test_the_link_reads_the_file_under_lto(front):
    front.project.write("k.c", READS_BYTE % r'__asm__(".incbin \"d.bin\"")')
    for number in (5, 6):
        front.project.write("d.bin", bytes([number]))
        front.expect(number, "-flto")


def precompile(project, compiler, number, output):
    """Makes a precompiled header whose value is not that of the text beside it."""
    header = project.write("../other/own.h", f"#define OWN\nenum {{ v = {number} }};\n")
    (project.root / output).parent.mkdir(exist_ok=True)
    project.run(compiler, "-O3", "-fPIC", "-x", "c-header", header, "-o", output)


@fronts("manifest", "call", "library")
@pytest.mark.parametrize(
    ("compiler", "start", "flags", "made"),
    [
        ("gcc", "#include <own.h>", [], "early/own.h.gch"),
        ("gcc", "", ["-include", "own.h"], "own.h.gch"),
        ("clang", "", ["-include", "own.h"], "own.h.pch"),
    ],
    ids=["searched", "forced", "clang"],
)
def test_a_precompiled_header_appears_changes_and_goes(front, compiler, start, flags, made):
    project = front.project
    project.env["CC"] = need(compiler)
    project.write("k.c", start + "\nint k(void) { return v; }\n")
    project.write("own.h", "#ifndef OWN\nenum { v = 1 };\n#endif\n")
    flags = ["-Iearly", "-I.", *flags]
    front.expect(1, *flags)
    for number in (2, 3):
        precompile(project, compiler, number, made)
        assert front.value(*flags) == number
    (project.root / made).unlink()
    assert front.value(*flags) == 1


@fronts("manifest")
def test_macros_name_the_precompiled_header(front):
    project = front.project
    project.write("k.c", "#define TEXT(x) #x\n#include TEXT(own.h)\nint k(void) { return v; }\n")
    project.write("own.h", "enum { v = 1 };\n")
    front.expect(1)
    for number in (2, 3):
        precompile(project, "gcc", number, "own.h.gch")
        front.expect(number)


@fronts()
def test_a_folder_of_precompiled_headers_is_not_cached(front):
    front.project.write("k.c", '#include "own.h"\nint k(void) { return v; }\n')
    front.project.write("own.h", "enum { v = 1 };\n")
    for number in (2, 3):
        precompile(front.project, "gcc", number, "own.h.gch/any")
        assert front.value() == number
        assert "own.h.gch is a folder" in front.output


def test_neither_a_batch_nor_a_prefix_takes_a_precompiled_headers_place(project):
    bulk = "".join(f"extern int {'x' * 2000}{i};\n" for i in range(1000))
    project.write("own.h", f"#ifndef OWN\n#define OWN\n{bulk}enum {{ v = 1 }};\n#endif\n")
    for i in range(8):
        project.write(f"k{i}.c", f'#include "own.h"\nint k{i}(void) {{ return v; }}\n')
    project.env |= {"KNINJA_PRECOMPILE": None, "MAX_JOBS": 1}
    project.manifest("*.c", batch="off")
    project.make()
    assert "with a shared prefix" in project.kninja("explain").stdout
    for number, batch in ((2, "off"), (3, "off"), (4, "auto"), (5, "auto")):
        precompile(project, "gcc", number, "own.h.gch")
        project.manifest("*.c", batch=batch)
        project.make(env={"KNINJA_PRECOMPILE": int(batch == "off")})
        library = project.load()
        assert [library[f"k{i}"]() for i in range(8)] == [number] * 8


@fronts()
def test_a_warning_quotes_a_file_that_a_line_directive_names(front):
    front.project.write("k.c", '#line 1 "k.y"\nint k(void) { int unused; return 1; }\n')
    for text in ("the first grammar of all", "the second grammar of all"):
        front.project.write("k.y", text + "\n")
        assert front.value("-Wall") == 1
        assert text in front.output


@fronts("call")
def test_a_check_of_syntax_is_no_link(front):
    front.project.write("k.c", "int k;\n")
    said = front.project.kninja("wrap", "--", "gcc", "-fsyntax-only", "k.c").stderr
    assert "an option that cannot be cached" in said
