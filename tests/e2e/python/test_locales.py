"""The Python package under locales that are not UTF-8, with "é" in every kind of path."""

import os

import pytest

SCRIPT = r"""
    import os, pathlib, sys, kninja
    assert sys.getfilesystemencoding() != "utf-8"
    (folder,) = [name for name in os.listdir() if name.startswith("caf")]
    source, inside = f"{folder}/k.c", pathlib.Path(folder)
    assert kninja.load(source).k() == 1
    assert kninja.load(inside / "k.c").k() == 1
    assert kninja.load("k.c", directory=folder).k() == 1
    assert kninja.load("caf*/k.c").k() == 1
    code = '#include "v.h"\nextern "C" int k() { return V; }'
    flags = {"cpp": [f"-I{folder}"]}
    for options in ({"include_dirs": [folder]}, {"include_dirs": inside}, {"flags": flags}):
        assert kninja.load_inline(code, **options).k() == 1
    code = 'extern "C" const char t_start[]; extern "C" int k() { return t_start[0]; }'
    constant = {"name": "t", "file": f"{folder}/v.h"}
    assert kninja.load_inline(code, constants=[constant]).k() == ord("#")

    # Code and macros are text, whatever the locale.
    code = 'extern "C" const char* k() { return "\u00e9" V "\\xe9"; }'
    assert kninja.load_inline(code, defines={"V": '"\u00e9"'}).k() == "\u00e9\u00e9\udce9"

    built = kninja.build(f"{folder}/kninja.yaml", build_dir=inside / "out")["ops"]
    assert built.k() == 1 and os.path.isfile(built.path)
    assert kninja.open_library(built.path).k() == 1

    os.environ["KNINJA_CACHE_DIR"] = os.path.abspath(inside / "cache")
    assert kninja.load_module(kninja.store_module("x = '\u00e9'")).x == "\u00e9"
    kninja.store_entry("e", {"path": source}, b"payload", kernels=[kninja.Spec(source)])
    assert kninja.find_entry("e", {"path": source}).kernels[0].result().k() == 1
    try:
        kninja.load(f"{folder}/absent.c")
    except kninja.BuildError as error:
        print("absent.c" in str(error))
"""


def write_folder(project, name):
    folder = os.fsdecode(name)
    project.write(f"{folder}/v.h", "#define V 1\n")
    project.write(f"{folder}/k.c", '#include "v.h"\nint k(void) { return V; }')
    project.write(f"{folder}/kninja.yaml", "libraries: {ops: {kernels: k.c}}")
    project.env |= {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}


def test_ascii(project):
    write_folder(project, "café".encode())
    assert project.python(SCRIPT).stdout == "True\n"
    project.python('import kninja\nassert kninja.load("café/k.c").k() == 1')


def test_latin_1(project):
    write_folder(project, "café".encode("latin-1"))
    made = project.run(
        "localedef", "-f", "ISO-8859-1", "-i", "C", project.base / "latin", status=None
    )
    if made.returncode != 0:
        pytest.skip("this machine has no sources of locales")
    project.env |= {"LC_ALL": "latin", "LOCPATH": project.base}
    assert project.python(SCRIPT).stdout == "True\n"
