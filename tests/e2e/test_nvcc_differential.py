"""Random edits to a small project. After each, the launcher has to do what plain nvcc does.

GCACHE_TEST_STEPS and GCACHE_TEST_SEED give a longer or another run.
"""

import os
import random
from collections import Counter

from launching import launched, script, set_up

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
__global__ void k(int* x) {{ {statement} *x = VALUE + SHADOWED + EXTRA + SIDE; }}
int host() {{ return VALUE + SHADOWED + EXTRA + SIDE; }}
"""
# The first choice of each is the start. None stands for a file or variable that is absent.
FILES = {
    "value.h": ["#define VALUE 1", "#define VALUE 2", "#define VALUE 1 // the same"],
    "first/shadowed.h": [None, "#define SHADOWED 3"],
    "second/shadowed.h": ["#define SHADOWED 1", "#define SHADOWED 2"],
    "optional.h": [None, "", "__device__ int optional;", "#warning optional"],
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
    "goal": ["-c", "-dc", "-cubin", "-ptx", "-fatbin"],
    "arch": ["-arch=sm_80", "-arch=sm_90"],
    "dependencies": ["", "-MD", "-MMD -MP -MF deps.d", "-MD -MT target"],
    "output": ["", "-o one.out", "-o two.out"],
    "more": ["", "-Xptxas=-v", "-lineinfo", "-Xcompiler -Wall", "--keep"],
}
CHOICES = FILES | VARIABLES | PARTS


def lay_out(machine, state, before):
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


def test_random_edits(here):
    set_up(here)
    here.env["PATH"] = f"{here.work}/tools:{here.env['PATH']}"
    chance = random.Random(SEED)
    history = [{name: choices[0] for name, choices in CHOICES.items()}]
    state, outcomes = {}, Counter()
    for step in range(STEPS):
        # Going back to an earlier state, or to within one edit of it, is where a hit can be stale.
        before, state = state, dict(chance.choice(history[-6:]))
        if step % 3 != 2:
            name = chance.choice(list(CHOICES))
            state[name] = chance.choice([c for c in CHOICES[name] if c != state[name]])
        if state["statement"] != "syntax error;":
            history.append(state)
        lay_out(here, state, before)
        words = "k.cu -Ifirst -Isecond -optf flags.txt {goal} {arch} {dependencies} {output} {more}"
        print(step, state)
        outcomes[launched(here, *words.format(**state).split())] += 1
    print(outcomes)
    assert outcomes["hit"] > 0
    assert outcomes["miss"] > 0
