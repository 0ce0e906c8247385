"""--help, and shell completion."""

import re
import shlex

import pytest

from harness import KNINJA, need


def test_every_command_has_examples_whose_options_exist(project):
    commands = re.findall(r"^  ([a-z]+)  ", project.kninja("--help").stdout, re.MULTILINE)
    assert {"build", "tune", "cache"} <= set(commands)
    for command in commands:
        examples = re.findall(
            r"^  kninja (.*?)(?: [&>].*)?   #",
            project.kninja(command, "--help").stdout,
            re.MULTILINE,
        )
        assert examples
        for words in map(shlex.split, examples):
            options = project.kninja(
                *words[: 2 if command in ("cache", "timings") else 1], "--help"
            ).stdout.split("Examples")[0]
            own = words[: words.index("--")] if "--" in words else words
            assert all(word in options for word in own if word.startswith("-"))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ca", ["cache"]),
        ("cache ex", ["export"]),
        ("build x --sh", ["--shard"]),
        ("cache export f --u", ["--used"]),
        ("build k", []),
    ],
)
def test_bash_completes(project, typed, offered):
    script = f"""source <({shlex.quote(KNINJA)} completion bash)
        COMP_WORDS=(kninja {typed}); COMP_CWORD={len(typed.split())}
        _kninja; echo "${{COMPREPLY[@]}}" """
    assert project.run(need("bash"), "-c", script).stdout.split() == offered
