"""Programs under `gcache run` whose frameworks' own caches are carried."""

import json

import pytest

# Where the frameworks look, as a shell spells it.
INDUCTOR = "${TORCHINDUCTOR_CACHE_DIR:-$TMPDIR/torchinductor_$USER}"
TRITON = "${TRITON_CACHE_DIR:-$HOME/.triton/cache}"
DRIVER = "${CUDA_CACHE_PATH:-$HOME/.nv/ComputeCache}"
VLLM = "${VLLM_CACHE_ROOT:-$HOME/.cache/vllm}"
TRITON_KEY = "A" * 52


def container(machines, name):
    """A machine with a HOME, a TMPDIR and a store of its own, all empty."""
    machine = machines(name)
    machine.temporary = machine.root / "tmp é"
    machine.temporary.mkdir()
    machine.env |= {"TMPDIR": machine.temporary, "USER": name}
    machine.inductor = machine.temporary / f"torchinductor_{name}"
    return machine


@pytest.fixture
def first(machines):
    return container(machines, "first")


@pytest.fixture
def second(machines):
    return container(machines, "second")


@pytest.fixture
def file(tmp_path):
    return ["--cache", tmp_path / "app.jkt"]


def sh(*lines):
    return ["sh", "-c", "\n".join(lines)]


def look_up(name, directory=INDUCTOR, value="${VALUE:-1}"):
    """A line that prints whether it had to make its item, and the item."""
    path = f'"{directory}/{name}"'
    make = f'mkdir -p "$(dirname {path})"; echo "{value}" >{path}; echo compiled'
    return f"test -f {path} || {{ {make}; }}; cat {path}"


KERNEL = sh(look_up("ab/kernel.py"))
COMPILED, RESTORED = ("compiled\n1\n", 0, 1), ("1\n", 1, 0)


def carried(machine, options, command, status=0):
    """Returns what the program printed, and the numbers of items restored and compiled."""
    done = machine.run("run", "--json", *options, "--", *command, status=status)
    machine.stderr = done.stderr
    totals = json.loads(
        next(line for line in done.stderr.splitlines() if line.startswith('{"hits'))
    )
    return done.stdout.decode(), totals["framework_hits"], totals["framework_misses"]


def items_in(machine, *file):
    entries = machine.json("list", *file)
    return sorted((one["compiler"], one["name"]) for one in entries if one["compiler"] != "index")
