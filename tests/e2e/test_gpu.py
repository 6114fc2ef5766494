"""Code that came out of the cache, run on a GPU."""

import os
import random
import shutil

import pytest

from harness import SORT_KERNEL, kernel


def test_the_cubin_from_a_loaded_file_sorts(gpu, here, there):
    for machine in (here, there):
        machine.write("sort.cu", SORT_KERNEL.read_bytes())
    assert here.json("compile", "sort.cu")[0]["outcome"] == "miss"
    here.run("save", "sort.jkt")
    here.run("flush")
    there.run("load", here.work / "sort.jkt")
    (report,) = there.json("compile", "sort.cu")
    assert (report["outcome"], report["arch"]) == ("hit", gpu.arch)

    chance = random.Random(3)
    runs = [[chance.randrange(-(2**31), 2**31) for _ in range(512)] for _ in range(300)]
    keys = [key for run in runs for key in run]
    result = gpu.launch(there.read("sort.cubin"), "block_sort", keys, len(runs), 128)
    assert result == [key for run in runs for key in sorted(run)]


def test_what_was_recorded_for_another_gpu_runs_here(gpu, here, there):
    for machine in (here, there):
        machine.write("k.cu", kernel("__CUDA_ARCH__"))
    here.run("compile", "k.cu", "--arch", "sm_80" if gpu.arch != "sm_80" else "sm_75")
    here.run("save", "app.jkt")
    here.run("retarget", "app.jkt", "--arch", gpu.arch, "-o", "fleet.jkt")
    assert there.json("compile", "k.cu", "--from", here.work / "fleet.jkt")[0]["outcome"] == "hit"
    assert gpu.launch(there.read("k.cubin"), "k", [0]) == [10 * int(gpu.arch[3:])]


@pytest.mark.parametrize("emit", ["cubin", "ptx"])
def test_a_lowered_name_from_a_hit_launches(gpu, here, emit):
    here.write("k.cu", "template <int N> __global__ void add(int* p) { *p += N; }")
    for _ in range(2):
        (report,) = here.json("compile", "k.cu", "--emit", emit, "--name-expression", "add<5>")
    assert report["outcome"] == "hit"
    assert gpu.launch(here.read(f"k.{emit}"), report["lowered_names"]["add<5>"], [37]) == [42]


def test_the_drivers_cache_hides_nothing(gpu, here):
    del here.env["CUDA_CACHE_DISABLE"]
    here.write("k.cu", kernel())
    here.plain("k.cu", ["-lineinfo"], gpu.arch)
    os.utime(here.work / "k.cu", (1e9, 1e9))
    here.run("compile", "k.cu", "--", "-lineinfo")
    here.env["CUDA_CACHE_DISABLE"] = "1"
    assert here.read("k.cubin") == here.plain("k.cu", ["-lineinfo"], gpu.arch)[0]


@pytest.mark.skipif(not shutil.which("ncu"), reason="needs Nsight Compute")
def test_a_compile_works_under_a_profiler(gpu, here):
    here.write("k.cu", kernel("VALUE", '#include "value.h"'))
    here.program = ["ncu", "--clock-control", "none", *here.program]
    for value in (1, 2):
        here.write("value.h", f"#define VALUE {value}")
        here.run("compile", "k.cu")
        assert gpu.launch(here.read("k.cubin"), "k", [0]) == [value]
