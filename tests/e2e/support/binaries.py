"""Asks binutils and gdb about a library."""

import re

from harness import need


def exported(project, library):
    listed = project.run(need("nm"), "-D", "--defined-only", library).stdout
    return {line.split()[-1] for line in listed.splitlines()}


def soname(project, library):
    dynamic = project.run(need("readelf"), "-d", library).stdout
    return re.search(r"soname: \[(.*)\]", dynamic)[1]


def in_gdb(project, program, *commands):
    """What gdb prints, when it is started far from the sources."""
    words = [word for command in commands for word in ("-ex", command)]
    start = [need("gdb"), "-nx", "-batch", "-ex", "set breakpoint pending on"]
    return project.run(*start, *words, program, cwd="/", status=None).output
