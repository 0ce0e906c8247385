"""Large manifests: what is within the limits takes little room, and the rest is refused."""

import resource

import pytest

from harness import PREFIX

MIB = 1 << 20


def within(memory):
    """Options for a run with no more memory than this. A sanitizer reserves far more."""
    if "sanitize" in PREFIX.name:
        return {}
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))}


def variants(count, **keys):
    values = {"A": list(range(count // 100)), "B": list(range(100))}
    return {"entry": "k", "variants": values, **keys}


@pytest.mark.parametrize(
    ("is_inline", "size", "batch"), [(False, 200_000, "auto"), (True, 400_000, "off")]
)
def test_a_source_is_held_once_for_all_of_its_variants(project, is_inline, size, batch):
    text = f"/* {'x' * size} */\nint k(void) {{ return 100 * A + B; }}\n"
    project.write("k.c", text)
    origin = {"name": "k", "language": "c", "code": text} if is_inline else {"source": "k.c"}
    project.manifest([variants(1000, **origin)], batch=batch)
    project.kninja("gen", **within(128 * MIB))
    assert sum(path.stat().st_size for path in (project.out / ".kninja/work").iterdir()) < 8 * MIB
    project.manifest([variants(1000, where="A == 3 and B > 97", **origin)], batch=batch)
    project.run("ninja", "-C", project.out)
    assert [project.value(f"k_3_{b}") for b in (98, 99)] == [398, 399]


def test_a_text_that_is_damaged_before_its_job_runs_is_not_compiled(project):
    project.manifest([{"name": "k", "language": "c", "code": "int k(void) { return 1; }"}])
    project.kninja("gen")
    (text,) = (project.out / ".kninja/work").glob("*.text")
    text.write_text("int k(void) { return 2; }")
    assert "damaged" in project.kninja("run", "compile-0", cwd=project.out, status=1).stderr
    project.build()
    assert project.value("k") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"isa": ["baseline", "avx2", "avx512"]}, "100000 kernels here"),
        ({"kind": "cubin", "cuda_archs": [8.0, 8.6, 9.0]}, "100000 kernels here"),
        ({"defines": {"TABLE": "1," * 5000}}, "256 MiB"),
        ({"flags": ["-DX=" + "1" * 10_000]}, "256 MiB"),
    ],
)
def test_what_each_build_repeats_counts(project, options, message):
    project.write("k.c", "")
    language = "cuda" if "kind" in options else "c"
    project.manifest([variants(40_000, source="k.c", language=language)], **options)
    said = project.kninja("gen", status=2, **within(128 * MIB)).stderr
    assert said.startswith("kninja.yaml:") and message in said


@pytest.mark.parametrize(
    ("start", "item"), [("[", "[],"), ("x-a: {b: [", "'c', "), ("x-a:\n", "- \n")]
)
def test_too_many_values_are_refused_before_they_are_read(project, start, item):
    project.write("kninja.yaml", (start + item * (15 * MIB // len(item))).encode())
    said = project.kninja("gen", status=2, **within(128 * MIB)).stderr
    assert "the limit of 2000000 values" in said
