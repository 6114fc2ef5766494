"""Cache modes on a GPU. Nothing here is held to a speed; `scripts/bench tune` does that."""

import json
import struct

import pytest

from harness import BUILD, REPOSITORY
from test_modes import LOADS, SHARING, STORES
from test_tune import FITTING, GATHER, npy

pytestmark = pytest.mark.usefixtures("gpu")


def words_for(machine, source, values, *more):
    machine.write("k.cu", source)
    arguments = [word for value in values for word in ("--arg", value)]
    return ["gbench", "tune", "k.cu", "--grid=64", "--block=32", *arguments, *more]


def report_of(machine, *words):
    done = machine.run(*words, "--json")
    return json.loads(done.stdout), done.stderr


def test_every_mode_gives_the_same_result(gpu, here):
    source = (
        SHARING.replace("float", "int")
        + """
        extern "C" __global__ void k(int* p) { p[4] = outer(p, 3) + inner(p + 1, 2); }"""
    )
    here.write("k.cu", source)
    here.run("compile", "k.cu")
    expected = gpu.launch(here.read("k.cubin"), "k", [2, 3, 5, 7, 0])
    for load, store in zip(LOADS, STORES * 2, strict=False):
        here.run("compile", "k.cu", "--kernel=k", "--ld-mode", load, "--st-mode", store)
        assert gpu.launch(here.read("k.cubin"), "k", [2, 3, 5, 7, 0]) == expected != [2, 3, 5, 7, 0]


def test_the_example_compiles_each_variant_once_and_they_travel(here, there):
    for machine in (here, there):
        done = machine.finish(machine.spawn([BUILD / "tests/switch_modes"]))
        assert done.stdout == b"total 96000\ntotal 192000\n"
        if machine is here:
            there.run("load", here.work / "modes.jkt")
    assert [(it.status()["misses"], it.status()["hits"]) for it in (here, there)] == [
        (4, 0),
        (0, 4),
    ]


def test_a_winners_plan_applies_its_edits(here):
    source = REPOSITORY / "kernels/tune/lookup.cu"
    words = ["gbench", "tune", source, "--launch", source.with_suffix(".json"), "--plan=p.json"]
    report, _ = report_of(here, *words)
    assert report["duplicates"] > 0
    assert all(variant["wrong"] is None for variant in report["variants"])
    assert 0 < report["before"]["counters"]["l2_hit_rate"] < 1
    (compiled,) = here.json("compile", source, "--modes=p.json")
    changed = {(it["line"], it["mode"]) for it in compiled["accesses"] if not it["left_alone"]}
    assert changed == {(edit["line"], edit["mode"]) for edit in report["edits"]}


def test_structs_files_variables_and_host_code(here):
    here.write("ids.npy", npy("<i4", (32,), struct.pack("32i", *[5] * 32)))
    here.write("table.bin", struct.pack("9f", *range(9)))
    check = 'printf("noise"); if (table.start[ids[7]] * bias != 10 || table.size != 9) __trap();'
    source = GATHER.replace("  if", check + "if")
    values = ["{f32:@table.bin,i32=9}", "@ids.npy", *FITTING[2:]]
    words = words_for(here, f"#include <cstdio>\n{source}int main() {{}}", values, "--samples=3")
    report, log = report_of(here, *words, "--variable=bias=f32=2")
    assert (report["kernel"], log) == ("gather", "")
    assert "the kernel faulted" in here.error(*words)


def test_inputs_are_restored_for_every_launch(here):
    source = """__device__ int launches;
        template <int N> __global__ void bump(int* p) {
          extern __shared__ int big[];
          big[20000] = N;
          if (p[blockIdx.x * 32 + threadIdx.x]++ != 7) __trap();
          if (atomicAdd(&launches, 1) >= 64 * 32) __trap();
        }"""
    words = words_for(here, source, ["i32:2K:7"], "--kernel=bump<1>", "--shared=80K", "--warm")
    text = here.run(*words).stdout.decode()
    assert "Wrong output" not in text
    assert "as written" in text


def test_outputs_are_compared(here):
    source = """__global__ void k(const float* in, float* out) {
          unsigned long long now;
          asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
          out[blockIdx.x * 32 + threadIdx.x] = *in + (now >> 5) % 9973 * 1e-7;
        }"""
    words = words_for(here, source, ["f32:1:0.5", "f32:2K"])
    assert "does not repeat its own output: argument 1 differs by" in here.error(*words)
    here.run(*words, "--tolerance=1e-2")
    here.run(*words, "--unchecked=1")


def test_a_variant_with_another_output_is_dropped(here):
    # The second load sees another block's store only if it goes past L1.
    source = """__global__ void race(int* flag, const int* same, int* out, int zero) {
          if (threadIdx.x > 0) return;
          const int first = flag[zero];
          for (int i = 0; i < (blockIdx.x == 0 ? 20 : 200); ++i) __nanosleep(10000 + first);
          if (blockIdx.x == 0) atomicExch(flag, 1);
          asm volatile("" ::: "memory");
          if (blockIdx.x == 63) *out = 1 + flag[first];
        }"""
    report, _ = report_of(
        here, *words_for(here, source, ["i32:1", "i32:1", "i32:1", "i32=0"], "--samples=3")
    )
    wrong = {it["name"]: it["wrong"] for it in report["variants"] if it["wrong"]}
    assert wrong["cg for all loads"] == "argument 2 differs by 1"


def test_a_kernel_that_goes_wrong_gets_a_clear_error(here):
    write = "__global__ void k(int* p, long long at) { p[at] = 1; }"
    assert "past the end of argument 0" in here.error(*words_for(here, write, ["i32:9", "i64=9"]))
    assert "faulted (an illegal memory access" in here.error(
        *words_for(here, write, ["i32:9", "i64=999G"])
    )
    words = words_for(here, write, ["i32:9", "i64=0"])
    assert "at most 1024 threads" in here.error(*words[:4], "--block=2K", *words[5:], status=2)
    assert "no room for 1.0 MiB" in here.error(*words, "--shared=1M", status=2)
    assert "no room" in here.error(*words_for(here, write, ["i64:512G", "i64=0"]))
    # It ends by itself at last, should the watchdog fail.
    slow = "__global__ void k(int* p) { for (int i = 0; i < 30000; ++i) __nanosleep(1e6); }"
    assert "has not ended after 1.0 s" in here.error(
        *words_for(here, slow, ["i32:1"], "--timeout=1")
    )
