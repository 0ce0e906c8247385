"""docs/kninja.schema.json is held to the keys and choices that the parser's errors list."""

import json
import re
from pathlib import Path

import pytest

from harness import missing

ROOT = Path(__file__).parents[3]
SCHEMA = json.loads((ROOT / "docs/kninja.schema.json").read_text())
STRANGE = "zzzzzzzzzzzzzzzzzzzz"


def expected_by_parser(project, place, keys):
    """What the parser lists when the map of this definition has these keys."""
    project.write("k.c", "int f(int n) { return n; }")
    maps = {
        "harness": {"source": "k.c"},
        "dispatch": {"fallback": {"V": 1}},
        "constant": {"name": "c", "file": "k.c"},
        "device_binary": {},
        "public": {},
        "configuration": {},
    }
    maps["tune"] = {"harness": maps["harness"], "shapes": {"n": 1}}
    maps["kernel"] = {
        "source": "k.c",
        "entry": "f",
        "variants": {"V": 1},
        "tune": maps["tune"],
        "dispatch": maps["dispatch"],
    }
    maps["library"] = {
        "kernels": maps["kernel"],
        "constants": maps["constant"],
        "device_binaries": maps["device_binary"],
    }
    maps["library"]["public"] = maps["public"]
    maps[place].update(keys)
    manifest = {
        "libraries": {"ops": maps["library"]},
        "configurations": {"c": maps["configuration"]},
    }
    project.write("kninja.yaml", json.dumps(manifest))
    error = project.kninja("list", "--config", "c", status=2).stderr
    return set(re.search("expected one of: (.*)", error)[1].split(", "))


@pytest.mark.parametrize(
    "place", [name for name, rule in SCHEMA["definitions"].items() if "properties" in rule]
)
def test_keys_and_choices_are_the_parsers(project, place):
    properties = SCHEMA["definitions"][place]["properties"]
    assert expected_by_parser(project, place, {STRANGE: 1}) == set(properties)
    for key, rule in properties.items():
        listed = SCHEMA["definitions"][key] if key in ("isa", "language") else rule
        if choices := (listed["anyOf"][0] if key == "kind" else listed).get("enum"):
            assert expected_by_parser(project, place, {key: STRANGE}) == set(choices)


def test_the_manifests_of_the_examples_and_the_manual_are_valid(project):
    try:
        import jsonschema
        import yaml
    except ImportError:
        missing("jsonschema or PyYAML")
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    validator = jsonschema.Draft7Validator(SCHEMA)
    texts = [path.read_text() for path in ROOT.glob("examples/**/kninja.yaml")]
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        texts += re.findall("```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    assert len(texts) > 20
    for text in texts:
        value = yaml.safe_load(text)
        if "libraries" not in value:
            value = {"libraries": {"ops": {"kernels": value} if isinstance(value, list) else value}}
        validator.validate(value)
    project.write("k.c", "int k;")
    for kernel in [
        {"sorce": "k.c"},
        {},
        {"code": ""},
        {"source": "k.c", "link": None},
        {"source": "k.c", "flags": {"triton": "-O1"}},
    ]:
        project.manifest([kernel])
        accepted = project.kninja("list", status=None).returncode == 0
        assert validator.is_valid({"libraries": {"ops": {"kernels": [kernel]}}}) == accepted
