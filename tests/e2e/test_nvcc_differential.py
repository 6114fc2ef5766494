"""Random edits to a small project. After each, the launcher has to do what the plain compiler does.

GCACHE_TEST_STEPS and GCACHE_TEST_SEED give a longer or another run.
"""

import os
import random
import shutil
from collections import Counter

import pytest

from launching import launched, result_of, script, set_up

STEPS = int(os.environ.get("GCACHE_TEST_STEPS", "10"))
SEED = int(os.environ.get("GCACHE_TEST_SEED", "1"))

SOURCE = """
#include "value.h"
#include <shadowed.h>
#if __has_include("optional.h")
#include "optional.h"
#endif
#ifndef EXTRA
#define EXTRA 0
#endif
#ifdef __CUDA_ARCH__
#define SIDE {device}
#else
#define SIDE {host}
#endif
#ifdef __CUDACC__
__global__
#endif
void k(int* x) {{ {statement} *x ={gap} VALUE + SHADOWED + EXTRA + SIDE; }}{comment}
int host() {{ assert(VALUE); return VALUE + SHADOWED + EXTRA + SIDE; }}
"""
MAIN = """
#include <cstdio>
int host();
int main() { std::printf("%d", host()); }
"""
# The first choice of each is the start. None stands for a file or variable that is absent.
FILES = {
    "value.h": [
        "#define VALUE 1",
        "#define VALUE 2",
        "#define VALUE 1 // same",
        "\n#define VALUE 1",
    ],
    "first/shadowed.h": [None, "#define SHADOWED 3"],
    "second/shadowed.h": ["#define SHADOWED 1", "#define SHADOWED 2"],
    "optional.h": [None, "", "int optional;", "#warning optional"],
    "unused.h": [None, "one", "two"],
    "flags.txt": ["", "-DEXTRA=4", "-O2"],
    "tools/gcc": [None, 'exec /usr/bin/gcc -O1 "$@"'],
}
VARIABLES = {
    "NVCC_APPEND_FLAGS": [None, "-DEXTRA=5"],
    "PTXAS_FLAGS": [None, "-O1"],
    "CPATH": [None, "first"],
    "LANG": [None, "C.UTF-8"],
    "TERM": [None, "xterm"],
}
PARTS = {
    "device": [1, 2],
    "host": [1, 2],
    "statement": ["", "int unused;", "assert(x);", "syntax error;"],
    "gap": ["", "  ", "/**/", "\n"],
    "comment": ["", " // one", " // __DATE__"],
    "unused": ["", "-DUNUSED", "-Inothing"],
    "dependencies": ["", "-MD", "-MMD -MP -MF deps.d", "-MD -MT target"],
    "output": ["", "-o one.out", "-o two.out"],
}
ARCHS = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 90)]
NVCC_PARTS = {
    "start": ["-optf flags.txt"],
    "goal": ["-c", "-dc", "-cubin", "-ptx", "-fatbin"],
    "arch": ["-arch=sm_80", "-arch=sm_90", ARCHS[0], " ".join(ARCHS)],
    "more": ["", "-Xptxas=-v", "-lineinfo", "-Xcompiler -Wall", "--keep"],
}
HOST_PARTS = {
    "start": ["@flags.txt -x c++"],
    "goal": ["-c", "-S"],
    "arch": ["", "-march=native"],
    "more": ["", "-Wall -Wextra", "-g", "-g3", "-fsanitize=undefined"],
}
COMMAND = "{start} {source} -Ifirst -Isecond {unused} {goal} {arch} {dependencies} {output} {more}"


@pytest.fixture(params=["nvcc", "g++", "clang++"])
def compiler(request):
    if request.param == "clang++" and not shutil.which("clang++"):
        pytest.skip("there is no clang")
    return request.param


def random_states(compiler, steps=STEPS, **fixed):
    choices = FILES | VARIABLES | PARTS | (NVCC_PARTS if compiler == "nvcc" else HOST_PARTS) | fixed
    names = [name for name in choices if len(choices[name]) > 1]
    chance = random.Random(SEED)
    history = [{name: choices[name][0] for name in choices}]
    # The host compilers are many times faster.
    for step in range(steps if compiler == "nvcc" else 3 * steps):
        # Going back to an earlier state, or to within one edit of it, is where a hit can be stale.
        state = dict(chance.choice(history[-6:]))
        if step % 3 != 2:
            name = chance.choice(names)
            state[name] = chance.choice([c for c in choices[name] if c != state[name]])
        if state["statement"] != "syntax error;":
            history.append(state)
        print(step, state)
        yield state


def lay_out(machine, state, before):
    machine.env["PATH"] = "tools:" + machine.env["PATH"].removeprefix("tools:")
    for name in FILES:
        if name in before and state[name] == before[name]:
            continue
        if state[name] is None:
            (machine.work / name).unlink(missing_ok=True)
        elif name.startswith("tools/"):
            script(machine, name, state[name])
        else:
            machine.write(name, state[name])
    for name in VARIABLES:
        machine.env.pop(name, None)
    machine.env |= {name: state[name] for name in VARIABLES if state[name] is not None}
    source = "#include <cassert>\n" + SOURCE.format(**state)
    if machine.read("k.cu") != source.encode():
        machine.write("k.cu", source)


def test_random_edits(here, compiler):
    set_up(here)
    before, outcomes = {}, Counter()
    for state in random_states(compiler):
        lay_out(here, state, before)
        words = COMMAND.format(source="k.cu", **state).split()
        outcomes[launched(here, *words, nvcc=compiler)] += 1
        before = state
    print(outcomes)
    assert outcomes["hit"] > 0
    assert outcomes["miss"] > 0


def test_random_edits_in_new_portable_checkouts(machines, here, compiler):
    """The outputs are those of an empty store, and all else is as without gcache."""
    outcomes = Counter()
    for step, state in enumerate(random_states(compiler, STEPS // 2)):
        machine = machines(f"place-{'x' * (step % 7)}{step}")
        set_up(machine)
        lay_out(machine, state, {})
        machine.env |= {"GCACHE_PORTABLE": "1", "GCACHE_BASE_DIR": machine.work}
        words = COMMAND.format(source=machine.work / "k.cu", **state).split()
        *plain, files = result_of(machine, [compiler, *words])
        cold = result_of(machine, [*machine.program, compiler, *words])
        assert (list(cold[:3]), cold[3].keys()) == (plain, files.keys())
        assert all(cold[3][name] == files[name] for name in files if name.endswith(".d"))
        machine.env["GCACHE_DIR"] = here.store
        assert result_of(machine, [*machine.program, compiler, *words]) == cold
        outcomes[here.json("why")[-1]["outcome"]] += 1
        shutil.rmtree(machine.root)
    print(outcomes)
    assert outcomes["hit"] > 0


def test_random_edits_to_a_program_that_is_linked(here):
    set_up(here)
    here.write("main.cpp", MAIN)
    fixed = {"goal": ["main.cpp", "main.cpp -rdc=true"], "dependencies": [""], "output": ["-o app"]}
    before = {}
    for state in random_states("nvcc", STEPS // 3, statement=["", "int unused;"], **fixed):
        lay_out(here, state, before)
        words = ["nvcc", *COMMAND.format(source="k.cu", **state).split()]
        results = []
        for launcher in ([], here.program):
            *ending, files = result_of(here, [*launcher, *words])
            results.append((ending, files.keys(), here.finish(here.spawn(["./app"])).stdout))
        assert results[0] == results[1]
        before = state
    assert here.status()["hits"] > 0
