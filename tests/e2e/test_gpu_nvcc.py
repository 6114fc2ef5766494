"""Objects that came out of the cache, run on a GPU."""

import pytest

from launching import build_project, configure_project, launched, outcome, set_up

# The runtime finds a private kernel and a private variable by names that hold the module id, which
# nvcc derives from the path of the source.
PLACE = r"""
#include <cstdio>
namespace {
__device__ int value;
__global__ void show() { printf("%s %d\n", __FILE__, value); }
}
int main() {
  const int answer = 42;
  if (cudaMemcpyToSymbol(value, &answer, sizeof answer) != cudaSuccess) return 1;
  show<<<1, 1>>>();
  return cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;
}
"""


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_program_built_from_another_checkouts_file_runs(gpu, here, there, generator):
    for machine in (here, there):
        configure_project(machine, generator, gpu.arch.removeprefix("sm_"))
    build_project(here)
    here.run("save", "ci.jkt")
    there.run("load", here.work / "ci.jkt")
    assert build_project(there)[0] == (2, 0, 0), there.why()
    assert there.finish(there.spawn(["build/sum"])).stdout == b"285\n"


@pytest.mark.parametrize("flags", ["-O2 -lineinfo", "-G -g", "-rdc=true"])
def test_a_portable_hit_from_another_checkout_runs(gpu, here, there, flags):
    for machine, expected in [(here, "miss"), (there, "hit")]:
        set_up(machine)
        machine.env |= {"GCACHE_DIR": here.store, "GCACHE_PORTABLE": "1"}
        machine.env["GCACHE_BASE_DIR"] = machine.work
        source = machine.write("place.cu", PLACE)
        options = [f"-arch={gpu.arch}", *flags.split()]
        assert outcome(machine, "-c", source, *options) == expected, machine.why()
    there.run("nvcc", "place.o", "-o", "place", *options)
    assert there.finish(there.spawn(["./place"])).stdout == b"/gcache-base/place.cu 42\n"


def test_native_stands_for_the_gpu_that_is_there(gpu, here):
    set_up(here)
    assert launched(here, "-cubin", "k.cu", "-arch=native", times=2) == ["miss", "hit"]
    here.env["CUDA_VISIBLE_DEVICES"] = ""
    assert launched(here, "-cubin", "k.cu", "-arch=native") == "miss"
    assert "-arch=native" in here.why()
