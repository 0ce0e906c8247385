"""The generated header: what it declares, and the user's files that it must leave alone."""

import pytest

from binaries import exported
from harness import need


def call(project, code, *flags, warnings="-Wpedantic"):
    project.write("main.c", code)
    link = [project.library(), f"-Wl,-rpath,{project.out}/lib", "-Wall", warnings, "-Werror"]
    project.run("cc", f"-I{project.out}/include", *flags, "main.c", *link)
    return project.run("./a.out", status=None).returncode


@pytest.mark.parametrize(
    ("header", "start", "flags", "kind"),
    [
        ("#define float double", "", "", "float"),
        ("#  ifndef OFF\n#\tdefine float double\n#endif", "", "", "float"),
        ("", "", "-Dfloat=double", "float"),
        ("#define float double", "typedef float real;", "", "real"),
        ("#undef T\n#define T double", "", "", "T"),
        ("", "typedef double bool;", "", "bool"),
        ("typedef double bool;", "", "", "bool"),
        ("typedef double other, int32_t;", "", "", "int32_t"),
        (f"typedef enum {{ {', '.join(f'other{i}' for i in range(20))} }} bool;", "", "", "bool"),
    ],
)
def test_a_redefined_type_is_declared_rightly_or_not_at_all(project, header, start, flags, kind):
    project.write("h.h", header + "\n")
    for name in "ab":
        code = f'#include "h.h"\n{start}\n{kind} {name}({kind} x) {{ return x * 2; }}'
        project.write(f"{name}.c", code)
    project.manifest("[ab].c", flags=flags or [], defines={"T": "float"})
    project.build("-j", 1)
    if "other" in header:
        assert "a is exported; declare it yourself" in project.header()
    else:
        assert call(project, '#include "ops.h"\nint main(void) { return a(1.5) + b(2); }') == 7


def test_a_batchs_members_are_declared_as_they_are_alone(project):
    kinds = {"a": "double", "b": "int", "c": "long"}
    for name, kind in kinds.items():
        project.write(f"{name}.h", f"typedef {kind} {name}_t;\n#define {name.upper()} {name}_t\n")
        body = f"int {name}({name.upper()}* x, T y) {{ return *x * 2 + y; }}"
        project.write(f"{name}.c", f'#include "{name}.h"\n{body}')
    log = project.base / "calls"
    compiler = project.write("../gcc", f'#!/bin/sh\necho "$*" >>"{log}"\nexec {need("gcc")} "$@"\n')
    compiler.chmod(0o755)
    project.env["CC"] = str(compiler)
    headers = []
    for batch in ("auto", "off"):
        project.manifest("[abc].c", defines={"T": "float"}, batch=batch)
        project.build("-j", 1)
        # The survey has the text already.
        calls = log.read_text().splitlines()
        assert any("-E" in call and "a.c" in call for call in calls) == (batch == "off")
        assert ("in a batch of 3" in project.kninja("explain").stdout) == (batch == "auto")
        headers.append(project.header())
    assert headers[0] == headers[1]
    for name, kind in kinds.items():
        assert f"int {name}({kind}* /* x */, float /* y */);" in headers[0]


@pytest.mark.parametrize("batch", ["auto", "off"])
def test_a_cuda_function_is_declared_as_the_host_sees_it(project, batch):
    need("nvcc")
    project.write("h.h", "#ifdef __CUDA_ARCH__\n#define T int\n#else\n#define T long\n#endif\n")
    for name in "ab":
        project.write(f"{name}.cu", f'#include "h.h"\nextern "C" void {name}(T* x) {{ *x = 1; }}')
    project.manifest("[ab].cu", cuda_archs=["sm_80"], batch=batch)
    project.build("-j", 1)
    assert "void a(long* /* x */);\nvoid b(long* /* x */);" in project.header()


def test_a_redefinition_that_is_off_costs_no_prototype(project):
    project.write("h.h", "#ifdef _MSC_VER\ntypedef int bool;\n#define float double\n#endif\n")
    project.write("k.c", '#include <stdbool.h>\n#include "h.h"\nfloat k(bool on) { return on; }')
    project.manifest("k.c")
    project.build()
    assert "float k(bool /* on */);" in project.header()


@pytest.mark.parametrize(
    "options", [{"flags": "-fvisibility=hidden"}, {"link": "-Wl,--version-script=map"}]
)
def test_hidden_functions_are_not_listed(project, options):
    project.write("map", "{ global: shown; local: *; };")
    project.write(
        "k.c",
        """
        struct pair { int a, b; };
        int secret(void) { return 3; }
        int secret_too(struct pair p) { return p.a; }
        __attribute__((visibility("default"))) int shown(void) { return secret(); }
        """,
    )
    project.manifest("k.c", **options)
    for _ in ("linked", "cached"):
        project.kninja("clean")
        project.build()
        assert "secret" not in project.header()
        assert (
            set(project.inspect()["exports"]) == exported(project, project.library()) == {"shown"}
        )
    assert call(project, '#include "ops.h"\nint main(void) { return shown(); }') == 3


def test_hidden_constants_are_not_declared(project):
    project.write("map", "{ global: k; local: *; };")
    project.write("t.bin", b"a")
    project.write("k.c", "int k(void) { return 3; }")
    constants = [{"name": "t", "file": "t.bin"}]
    project.manifest("k.c", constants=constants, link="-Wl,--version-script=map")
    project.build()
    assert "t_start" not in project.header()
    assert call(project, '#include "ops.h"\nint main(void) { return k(); }') == 3


def test_the_header_can_be_renamed_and_turned_off(project):
    project.write("k.c", "int k(void) { return 3; }")
    for header, names in (
        (True, ["ops.h"]),
        ("my/k.h", ["my/k.h"]),
        (False, []),
        (True, ["ops.h"]),
    ):
        project.manifest("k.c", header=header)
        project.make()
        include = project.out / "include"
        assert [str(path.relative_to(include)) for path in include.rglob("*.h")] == names
        if names:
            assert project.python("import kninja\nprint(kninja.build()['ops'].k())").stdout == "3\n"


def test_the_users_header_of_that_name_prevails(project):
    project.write("api/ops.h", "int k(void);\n#define OWN 10")
    project.write("k.c", '#include "ops.h"\nint k(void) { return OWN; }')
    project.manifest("k.c", include_dirs="api")
    project.build()
    code = '#include "ops.h"\nint main(void) { return k() + OWN; }'
    assert call(project, code, "-Iapi", "-MMD", "-MF", "main.d", warnings="-Wextra") == 20
    assert "api/ops.h" in (project.root / "main.d").read_text()
    assert call(project, '#include "ops.h"\nint main(void) { return k(); }') == 10


def test_a_file_of_the_users_is_never_replaced_or_removed(project):
    own = project.write("include/ops.h", "int k(void);")
    project.write("k.c", "int k(void) { return 3; }")
    project.manifest("k.c")
    for command in (["build", "-B", "."], ["clean", "-B", "."], ["install", "--prefix", "."]):
        project.kninja(*command)
        assert own.read_text() == "int k(void);"


def test_an_installed_copy_does_not_stand_in_for_the_users_header(project):
    project.write("src/ops.h", "")
    project.write("src/k.c", "float k(float x) { return x * 2; }")
    project.manifest("src/k.c")
    project.kninja("install", "--prefix", "prefix")
    project.write("src/k.c", "double k(double x) { return x * 2; }")
    project.build()
    code = '#include "ops.h"\nint main(void) { return k(2); }'
    assert call(project, code, "-isystem", "prefix/include", warnings="-Wextra") == 4


def test_the_users_header_may_wrap_the_generated_one(project):
    project.write("ops.h", f'#pragma once\n#include "{project.out}/include/ops.h"\n')
    project.write("k.c", "int k(void) { return 3; }")
    project.manifest("k.c")
    project.build()
    assert call(project, '#include "ops.h"\nint main(void) { return k(); }', "-I.") == 3


def test_a_type_of_the_users_with_a_standard_name_is_not_declared_as_that(project):
    project.write("h.h", "namespace my { struct int32_t { double a, b; }; }")
    project.write(
        "k.cpp", '#include "h.h"\nnamespace my { extern "C" double k(int32_t x) { return x.a; } }'
    )
    project.manifest("k.cpp")
    project.build()
    assert "k is exported; declare it yourself" in project.header()
