"""A flag in a manifest means what it means to its compiler."""

from harness import need

REPORT = """
    extern "C" int k() {
      int found = A + 10 * B;
    #ifdef __OPTIMIZE__
      found += 100;
    #endif
    #ifdef X
      found += 1000;
    #endif
      return found;
    }
"""


def test_nvccs_options_and_lists(project):
    need("nvcc")
    project.write("k.cu", REPORT)
    flags = "-Xptxas -O3 -D X -U X -DA=1,B=2 -maxrregcount 64"
    if "--static-global-template-stub" in project.run("nvcc", "--help").stdout:
        flags += " -static-global-template-stub=false"
    project.manifest(["k.cu"], flags=flags.split())
    project.build()
    assert project.value("k") == 121


def test_an_option_file_within_an_option_file_changes(project):
    need("nvcc")
    project.write("k.cu", 'extern "C" int k() { return V; }')
    project.write("a.txt", "--options-file b.txt")
    project.manifest(["k.cu"], flags=["--options-file", "a.txt"])
    for value in (1, 2):
        project.write("b.txt", f"-DV={value}")
        project.build()
        assert project.value("k") == value
