"""With KNINJA_BASE_DIR, checkouts that name their own files by absolute paths share results."""

import json

import pytest

from harness import KNINJA, Project, need

KERNEL = '#include "v.h"\nint k(void) { return V; }\n'
WAYS = ["include_dirs", "source", "glob", "-I", "-isystem", "CPATH", "link to base"]


class Checkout(Project):
    """Its manifest is in kernels/, beside include/ and src/. All checkouts have one cache."""

    def __init__(self, base, front, name, value, way):
        super().__init__(base, front, name)
        self.log = self.base / "log"
        self.log.touch()
        self.env["CC"] = str(self.base / "tools/gcc")
        if not (self.base / "tools/gcc").exists():
            self.wrapper("gcc", before=f"echo >> '{self.log}'")
        top = self.root
        if way == "link to base":
            top = self.base / f"{name}.link"
            top.symlink_to(self.root)
        self.env["KNINJA_BASE_DIR"] = f"{top}/"
        self.write("include/v.h", f"#define V {value}")
        self.write("src/k.c", KERNEL)
        include = str(top / "include")
        library = {"kernels": ["../src/k.c"]}
        if way == "CPATH":
            self.env["CPATH"] = include
        elif way.startswith("-"):
            library["flags"] = [way + include] if way == "-I" else [way, include]
        else:
            library["include_dirs"] = [include]
        if way in ("source", "glob"):
            library["kernels"] = [str(top / "src" / ("k.c" if way == "source" else "*.c"))]
        self.write("kernels/kninja.yaml", json.dumps({"libraries": {"ops": library}}))

    def compiles(self):
        """Builds, and tells how often the compiler ran."""
        before = len(self.log.read_text())
        command = "build" if self.front == "build" else "gen"
        self.run(KNINJA, command, "kernels/kninja.yaml", "-B", self.out)
        if self.front == "ninja":
            self.run("ninja", "-C", self.out, env={"KNINJA_BASE_DIR": None})
        return len(self.log.read_text()) - before


@pytest.mark.parametrize(
    ("front", "way"), [*(("build", way) for way in WAYS), ("ninja", "include_dirs")]
)
def test_checkouts_share_results_while_their_headers_agree(tmp_path, front, way):
    need("gcc")
    for name, value, compiles in (("a", 1, 1), ("b", 1, 0), ("c", 2, 1)):
        checkout = Checkout(tmp_path, front, name, value, way)
        assert checkout.compiles() == compiles
        assert checkout.value("k") == value
    checkout.write("include/v.h", "#define V 3")
    assert checkout.compiles() == 1
    assert checkout.value("k") == 3


def test_a_relative_base_is_remembered_for_ninja(tmp_path):
    need("gcc")
    for name, compiles in (("a", 1), ("b", 0)):
        checkout = Checkout(tmp_path, "ninja", name, 1, "include_dirs")
        checkout.env["KNINJA_BASE_DIR"] = "."
        assert checkout.compiles() == compiles


@pytest.mark.parametrize("base", ["", "/", "absent", "include"])
def test_a_base_that_is_not_the_checkout_changes_nothing(tmp_path, base):
    need("gcc")
    for name in ("a", "b"):
        checkout = Checkout(tmp_path, "build", name, 1, "include_dirs")
        checkout.env["KNINJA_BASE_DIR"] = base
        assert checkout.compiles() == 1
        assert checkout.value("k") == 1
