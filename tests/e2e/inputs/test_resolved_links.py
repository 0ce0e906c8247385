"""gcc lists a system header by its real path, so a link on the way to it has to be worked out."""

import pytest

from calls import call

ON = "#pragma once\n"
OFF = "#if 0\n#include %s\n#endif\n"
VALUE = "#define V @\n"
CHAIN = {"@/a.h": '#include "b.h"', "@/b.h": '#include "c.h"', "@/c.h": VALUE}
PLAIN = "#include <stddef.h>\n"

# The source's start, the files, the link and its target. `@` is 1 and then 2.
CASES = {
    "folder": ("#include <p/a.h>", CHAIN, "*/p", "@"),
    "headers that include each other": (
        "#include <p/a.h>",
        {"@/a.h": ON + '#include "b.h"', "@/b.h": ON + '#include "a.h"\n' + VALUE},
        "*/p",
        "@",
    ),
    "same name": ("#include <o.h>", {"*/o.h": "#include <v.h>", "@/v.h": VALUE}, "*/v.h", "@/v.h"),
    "same text, other neighbours": ("#include <a.h>", CHAIN, "*/a.h", "@/a.h"),
    "beside a header": (
        "#include <p/a.h>",
        {"*/p/a.h": '#include "config.h"', "*/p/@.h": VALUE},
        "*/p/config.h",
        "*/p/@.h",
    ),
    "target named in a branch that is off": (
        "#include <o.h>",
        {"*/o.h": OFF % "<1.h>" + "#include <current.h>", "*/@.h": VALUE},
        "*/current.h",
        "*/@.h",
    ),
    "name in a macro": (
        "#include <p/a.h>",
        {"*/p/a.h": '#define NAME "config.h"\n#include NAME', "*/p/@.h": VALUE},
        "*/p/config.h",
        "*/p/@.h",
    ),
    "name put together": ("#define IN(x) <p/x.h>\n#include IN(a)", CHAIN, "*/p", "@"),
}


@pytest.mark.parametrize("option", ["-isystem%s/include", "-B%s/"], ids=["option", "own"])
@pytest.mark.parametrize("case", CASES)
def test_a_link_is_pointed_elsewhere(project, case, option):
    start, files, link, target = CASES[case]
    project.write("k.c", f"{PLAIN}{start}\nint k(void) {{ return V; }}\n")

    def path(name, number):
        return project.root / name.replace("*", "sdk/include").replace("@", number)

    for number in "12":
        for name, text in files.items():
            project.write(path(name, number), text.replace("@", number) + "\n")
    link = path(link, "")
    link.parent.mkdir(parents=True, exist_ok=True)
    outcomes = []
    for number in "1121":
        link.unlink(missing_ok=True)
        link.symlink_to(path(target, number))
        outcomes.append(call(project, "gcc", option % (project.root / "sdk"), "-c", "k.c"))
    if case == "name put together":
        assert set(outcomes) == {"compiled, not stored: inputs"}
    else:
        assert outcomes == ["compiled", "cached", "compiled", "cached"]


def test_a_header_outside_the_include_path_that_a_macro_names(project):
    header = project.write("../elsewhere/v.h", "#define V 1\n").resolve()
    names = "#define TEXT(x) #x\n#define NAME(x) TEXT(x)\n#include NAME(CONFIG)\n"
    project.write("k.c", f"{PLAIN}{names}int k(void) {{ return V; }}\n")
    for path in (header, "../elsewhere/v.h"):
        argv = ["gcc", f"-DCONFIG={path}", "-c", project.root / "k.c"]
        assert [call(project, *argv) for _ in range(2)] == ["compiled", "cached"]
