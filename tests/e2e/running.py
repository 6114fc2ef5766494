"""A program under `gcache run`, held to what it prints without it."""

import json


def cached(machine, command, *options, status=0):
    """Returns hits, misses and uncached compiles."""
    expected = machine.finish(machine.spawn(command))
    done = machine.run("run", "--json", *options, "--", *command, status=status)
    *lines, closing = (line for line in done.stderr.splitlines() if "gcache: " not in line)
    assert (done.stdout, lines) == (expected.stdout, expected.stderr.splitlines())
    totals = json.loads(closing)
    return totals["hits"], totals["misses"], totals["uncached"]


HIT, MISS, UNCACHED = (1, 0, 0), (0, 1, 0), (0, 0, 1)
