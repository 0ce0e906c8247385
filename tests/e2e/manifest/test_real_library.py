"""Variables, configurations, exclusions, and what passes on through `link`."""

import pytest


def test_an_exclusion_takes_files_from_every_glob(project):
    for name in ("a", "win", "wanted", "old/b"):
        project.write(f"src/{name}.c", f"int {name.split('/')[-1]}(void) {{ return 1; }}")
    project.manifest(["!src/old", "src/**/*.c", "!src/w*.c", "src/wanted.c", "!absent/*"])
    project.build()
    assert project.inspect()["exports"] == ["a", "wanted"]


def test_public_options_pass_on_through_links(project):
    project.write("api/base.h", "#define IN_HEADER 100")
    project.write("base.c", '#include "base.h"\nint base(void) { return LEVEL + PRIVATE; }')
    project.write("mid.c", "int mid(void) { return LEVEL; }")
    project.write(
        "top.c",
        """
        #include "base.h"
        #ifdef PRIVATE
        #error
        #endif
        int base(void), mid(void);
        int k(void) { return IN_HEADER + base() + mid() + LEVEL; }
        """,
    )
    public = {"include_dirs": "api", "defines": {"LEVEL": 1}}
    project.libraries(
        ops={"kernels": "top.c", "link": "mid"},
        mid={"kernels": "mid.c", "kind": "static", "link": "base", "defines": {"LEVEL": 20}},
        base={"kernels": "base.c", "defines": {"PRIVATE": 2}, "public": public},
    )
    project.build()
    assert project.value_elsewhere("k") == 124


VARIABLES = """
    variables:
      ROOT: src
      FILE: ${ROOT}/k.c
      N: 1
      EXTRA: ""
    configurations:
      big: {variables: {N: 2}, flags: -DMORE=10}
    libraries:
      ops:
        kernels:
          - ${FILE}
          - ${EXTRA}
          - {name: text, language: c, code: 'int text(void) { return sizeof "${N}"; }'}
        defines: {N: "${N}", KEPT: '"$${N}"'}
        flags: [-O2, "${EXTRA}"]
        link: ["-Wl,-rpath,${ORIGIN}"]
"""


def test_variables_and_configurations(project):
    project.write("kninja.yaml", VARIABLES)
    project.write(
        "src/k.c",
        """
        #ifndef MORE
        #define MORE 0
        #endif
        #ifndef __OPTIMIZE__
        #undef MORE
        #define MORE 100
        #endif
        _Static_assert(sizeof KEPT == 5, "");
        int k(void) { return N + MORE; }
        """,
    )
    for options, value in (
        ([], 1),
        (["--config", "Debug"], 101),
        (["--config", "big"], 12),
        (["--config", "big", "-DN=3"], 13),
    ):
        project.build(*options)
        assert (project.value("k"), project.value("text")) == (value, 5)
    project.write("src/k.c", "int k(void) { return N * MORE; }")
    project.run("ninja", "-C", project.out)
    assert project.value("k") == 30


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("libraries: {ops: {kernels: ['${FOO}/k.c']}}", [], "1:29: error: unknown variable 'FOO'"),
        ("libraries: {ops: {kernels: k.c, include_dirs: '${FOO}'}}", [], "unknown variable"),
        ("libraries: {ops: {kernels: k.c, flags: '-O2 -I${FOO}/x'}}", [], "unknown variable"),
        ("variables: {FOO: 1}\nlibraries: {ops: {defines: 'A=${FO}'}}", [], "did you mean 'FOO'"),
        ("variables: {A: '${A}'}\nlibraries: {ops: {kernels: k.c}}", [], "unknown variable 'A'"),
        ("variables: {A: }\nlibraries: {ops: {kernels: k.c}}", [], "-D A=VALUE"),
        ("libraries: {ops: {kernels: k.c}}", ["-DA=1"], "does not declare"),
        ("libraries: {ops: {kernels: k.c}}", ["--config=debg"], "did you mean 'debug'"),
        ("libraries: {ops: {kernels: k.c}}", ["--library=op"], "did you mean 'ops'"),
        ("libraries: {ops: {kernels: k.c, version: 1/2}}", [], "cannot be a version"),
        ("libraries: {ops: {kernels: k.c, header: ../k.h}}", [], "cannot be the generated"),
        ("libraries: {a: {kernels: k.c, header: b.h}, b: {kernels: k.c}}", [], "two libraries"),
        ("libraries: {ops: {kernels: k.c, public: {headers: k.h}}}", [], "'k.h' does not exist"),
        ("libraries: {ops: {kernels: [{source: '!k.c'}]}}", [], "an exclusion cannot be"),
    ],
)
def test_mistakes_are_named(project, text, options, message):
    project.write("k.c", "int k;")
    project.write("kninja.yaml", text)
    assert message in project.kninja("build", *options, status=2).stderr


def test_variables_that_double_each_other_are_refused(project):
    lines = ["variables:", "  V0: text"]
    lines += [f"  V{i}: ${{V{i - 1}}}${{V{i - 1}}}" for i in range(1, 60)]
    project.write("kninja.yaml", "\n".join([*lines, "libraries: {ops: {kernels: k.c}}"]))
    assert "passes the limit of 64 MiB" in project.kninja("build", status=2).stderr


def test_without_variables_a_dollar_and_brace_are_text(project):
    project.write("${odd}/k.c", "int k(void) { return sizeof TEXT; }")
    project.manifest("${odd}/k.c", defines={"TEXT": '"${A}"'})
    project.build()
    assert project.value("k") == 5
