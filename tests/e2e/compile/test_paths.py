"""Paths and values that mean something to a shell, to Ninja or in a depfile."""

import ctypes
import shlex
from pathlib import Path

import pytest

from harness import Project, need

AWKWARD = "a b$c:d#e&f'g\"hé"
TOOLS = {
    "gcc": ("CC", ".c"),
    "clang++": ("CXX", ".cpp"),
    "nvcc": ("CUDACXX", ".cu"),
    "hipcc": ("HIPCXX", ".hip"),
}
EXTERN_C = '#ifdef __cplusplus\nextern "C"\n#endif\n'


def awkward_project(base, front, tool, text):
    """Every path that a user chooses has `text` in it."""
    project = Project(base, front, name=f"project {text}")
    project.out = base / f"out {text}"
    project.env["KNINJA_CACHE_DIR"] = str(base / f"cache {text}")
    compiler = base / f"tools {text}" / tool
    compiler.parent.mkdir()
    compiler.write_text(f'#!/bin/sh\nexec {shlex.quote(need(tool))} "$@"\n')
    compiler.chmod(0o755)
    project.env[TOOLS[tool][0]] = str(compiler)
    return project


def check_awkward_paths(project, tool, text, variants):
    source = f"src {text}/k {text}{TOOLS[tool][1]}"
    header = f"include {text}/h {text}.h"
    project.write(f"src {text}/beside.h", "#define BESIDE 100")
    project.write(header, "#define VALUE 10")
    project.write(f"table {text}.bin", b"\7")
    project.write(
        source,
        f'#include <h {text}.h>\n#include "beside.h"\n'
        f"{EXTERN_C}int k(void) {{ return BESIDE + VALUE + N; }}\n",
    )
    project.manifest(
        [{"source": source, "entry": "k", "variants": {"N": variants}}],
        include_dirs=[f"include {text}"],
        constants=[{"name": "table", "file": f"table {text}.bin"}],
    )
    project.env["MAX_JOBS"] = "1"
    project.make()
    assert [project.value(f"k_{n}") - n for n in variants] == [110] * len(variants)
    assert ctypes.c_char.in_dll(project.load(), "table_start").value == b"\7"
    assert ("no work to do" if project.front == "ninja" else " 0 compiled") in project.make().output

    project.write(header, "#define VALUE 20")
    project.make()
    assert [project.value(f"k_{n}") - n for n in variants] == [120] * len(variants)
    assert project.compiled() == 0


@pytest.mark.parametrize("variants", [[1], [1, 2]], ids=["alone", "batched"])
@pytest.mark.parametrize("front", ["build", "ninja"])
@pytest.mark.parametrize("tool", ["gcc", "clang++"])
def test_awkward_paths(tmp_path, tool, front, variants):
    project = awkward_project(tmp_path, front, tool, AWKWARD)
    check_awkward_paths(project, tool, AWKWARD, variants)


@pytest.mark.parametrize(("front", "variants"), [("build", [1]), ("ninja", [1, 2])])
@pytest.mark.parametrize("tool", ["nvcc", "hipcc"])
def test_awkward_paths_for_gpus(tmp_path, tool, front, variants):
    project = awkward_project(tmp_path, front, tool, AWKWARD)
    check_awkward_paths(project, tool, AWKWARD, variants)


@pytest.mark.parametrize("text", ["a,b=c;d", "(a)|*?[b]%", "`a`$(b)\tc"])
@pytest.mark.parametrize("tool", ["gcc", "clang++"])
def test_other_punctuation_in_paths(tmp_path, tool, text):
    check_awkward_paths(awkward_project(tmp_path, "ninja", tool, text), tool, text, [1, 2])


def test_backslashes_in_paths(tmp_path):
    text = r"a\b\ c"
    check_awkward_paths(awkward_project(tmp_path, "ninja", "gcc", text), "gcc", text, [1, 2])


def test_a_header_that_clangs_depfile_misspells_is_never_stale(either):
    either.env["CC"] = need("clang")
    either.write("k.c", "#include <value.h>\nint k(void) { return VALUE; }")
    either.manifest("k.c", include_dirs=[r"a\b"])
    for value in (1, 2):
        either.write(r"a\b/value.h", f"#define VALUE {value}")
        either.make()
        assert either.value("k") == value


def test_an_awkward_temporary_folder(project):
    temporary = project.base / AWKWARD
    temporary.mkdir()
    project.write("k.c", "int k(void) { return N; }")
    project.manifest([{"source": "k.c", "entry": "k", "variants": {"N": [1, 2]}}])
    project.build("-j", 1, env={"TMPDIR": temporary})
    assert project.value("k_2") == 2
    assert list(temporary.iterdir()) == []


def test_names_that_look_like_options(either):
    for name, symbol in (("-o.c", "dash"), ("@list.c", "at")):
        either.write(name, f"int {symbol}(void) {{ return 1; }}")
    either.write("list.c", "#error not a response file")
    either.manifest(["-o.c", "@list.c"], batch="off")
    either.make()
    assert either.value("dash") == either.value("at") == 1


@pytest.mark.parametrize("tool", TOOLS)
def test_macro_values_stay_text(tmp_path, tool):
    project = Project(tmp_path, front="ninja")
    variable, suffix = TOOLS[tool]
    project.env[variable] = need(tool)
    text = "$(touch ran) `touch ran`; $HOME ${in} $$ a,b 'c' \"d\" \\ # % | > é"
    literal = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    project.write(
        f"k{suffix}", f"{EXTERN_C}const char* k(void) {{ return DEFINE FLAG VARIANT; }}\n"
    )
    project.manifest(
        [{"source": f"k{suffix}", "entry": "k", "symbol": "k", "variants": {"VARIANT": [literal]}}],
        defines={"DEFINE": literal},
        flags=[f"-DFLAG={literal}"],
    )
    project.make()
    function = project.load().k
    function.restype = ctypes.c_char_p
    assert function().decode() == 3 * text
    assert list(Path(tmp_path).rglob("ran")) == []


@pytest.mark.parametrize("batch", ["auto", "off"])
def test_two_sources_with_one_base_name(either, batch):
    for value, folder in enumerate(("a", "b"), 1):
        either.write(f"{folder}/value.h", f"#define VALUE {value}")
        either.write(f"{folder}/k.c", f'#include "value.h"\nint {folder}(void) {{ return VALUE; }}')
    either.write("app.c", "int a(void), b(void);\nint main(void) { return 10 * a() + b(); }")
    either.libraries(
        ops={"kind": "static", "kernels": "*/k.c", "batch": batch},
        app={"kind": "executable", "kernels": "app.c", "link": "ops"},
    )
    either.make(env={"MAX_JOBS": 1})
    either.run(either.out / "bin/app", status=12)
