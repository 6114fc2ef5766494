"""A program under `gcache run`, held to what it prints without it."""

import json
from pathlib import Path

import pytest

from harness import SANITIZED

HIT, MISS, UNCACHED = (1, 0, 0), (0, 1, 0), (0, 0, 1)
needs_preload = pytest.mark.skipif(
    SANITIZED, reason="a program without sanitizers cannot load this library"
)


def cached(machine, command, *options, status=0, expected=None):
    """Returns hits, misses and uncached compiles."""
    expected = expected or machine.finish(machine.spawn(command))
    done = machine.run("run", "--json", *options, "--", *command, status=status)
    *lines, closing = (line for line in done.stderr.splitlines() if "gcache: " not in line)
    assert (done.stdout, lines) == (expected.stdout, expected.stderr.splitlines())
    totals = json.loads(closing)
    return totals["hits"], totals["misses"], totals["uncached"]


def twice(machine, command):
    expected = machine.finish(machine.spawn(command))
    return [cached(machine, command, expected=expected) for _ in range(2)]


def build_c(machine, name, source, *flags, libraries=()):
    """Returns the path of a program, or with -shared of a library."""
    machine.write("built.c", source)
    folders = [f"-Wl,-rpath,{path.parent}" for path in libraries if isinstance(path, Path)]
    command = ["cc", "-D_GNU_SOURCE", "-fPIC", *flags, "built.c", "-o", name, *libraries, *folders]
    machine.finish(machine.spawn(command))
    return machine.work / name
