"""Programs under `gcache run` whose frameworks' own caches are carried."""

import json


def container(machines, name):
    """A machine with a HOME, a TMPDIR and a store of its own, all empty."""
    machine = machines(name)
    machine.temporary = machine.root / "tmp é"
    machine.temporary.mkdir()
    machine.env |= {"TMPDIR": machine.temporary, "USER": name}
    return machine


def carried(machine, options, command, status=0):
    """Returns what the program printed, and the numbers of items restored and compiled."""
    done = machine.run("run", "--json", *options, "--", *command, status=status)
    machine.stderr = done.stderr
    totals = json.loads(
        next(line for line in done.stderr.splitlines() if line.startswith('{"hits'))
    )
    return done.stdout.decode(), totals["framework_hits"], totals["framework_misses"]


def items_in(machine, *file):
    return sorted((entry["compiler"], entry["name"]) for entry in machine.json("list", *file))
