"""PTX that a program hands to the driver under `gcache run`."""

import sys

import pytest

from harness import REPOSITORY, TOOLKIT
from running import HIT, MISS, UNCACHED, build_c, cached, needs_preload, twice

pytestmark = [needs_preload, pytest.mark.usefixtures("gpu")]

CLIENT = [sys.executable, REPOSITORY / "tests/preload/driver_client.py"]
# The call of sin's slow path makes relocatable code differ from a whole module's.
SOURCE = """
__device__ double offset = 3;
extern "C" __global__ void k(double* x) { *x = sin(*x) / offset; }
"""
VERBOSE = "12=1"


def write_ptx(machine, name, source, *options):
    machine.write("k.cu", source)
    machine.write(name, machine.plain("k.cu", options, "compute_80", "ptx")[0])


@pytest.fixture(autouse=True)
def _ptx(here):
    write_ptx(here, "k.ptx", SOURCE)


@pytest.mark.parametrize(
    ("how", "function"),
    [
        ("dlsym", "cuModuleLoad"),
        ("dlsym", "cuModuleLoadData"),
        ("address", "cuModuleLoadDataEx"),
        ("address", "cuLibraryLoadData"),
        ("dlsym", "cuLibraryLoadFromFile"),
        ("address", "cuLinkAddData"),
        ("dlsym", "cuLinkAddFile"),
    ],
)
def test_each_way_to_hand_over_ptx(here, how, function):
    assert twice(here, [*CLIENT, how, function, "k.ptx", VERBOSE]) == [MISS, HIT]


@pytest.mark.parametrize(
    "options",
    [[], [VERBOSE], ["0=24"], ["7=1"], ["7=4"], ["11=1"], ["13=1", "14=1"], ["31=2", "32=256"]],
    ids=str,
)
def test_the_cubin_is_the_one_in_the_drivers_own_cache(here, options):
    command = [*CLIENT, "dlsym", "cuModuleLoadDataEx", "k.ptx", *options]
    assert cached(here, command) == MISS
    here.run("extract", here.json("list")[0]["id"], "-o", "ours")
    here.env |= {"CUDA_CACHE_DISABLE": "0", "CUDA_CACHE_PATH": here.work / "theirs"}
    here.finish(here.spawn(command))
    (theirs,) = (here.work / "theirs").glob("*/*/*")
    (ours,) = (here.work / "ours").glob("*.cubin")
    assert theirs.read_bytes().endswith(ours.read_bytes())


def test_another_option_or_text_is_a_miss(here):
    command = [*CLIENT, "dlsym", "cuModuleLoadDataEx", "k.ptx"]
    cached(here, command)
    assert cached(here, [*command, "0=24"]) == MISS
    write_ptx(here, "k.ptx", SOURCE.replace("3", "4"))
    assert cached(here, command) == MISS


def test_a_link_of_several_inputs(here):
    caller = '__device__ double f(double); extern "C" __global__ void k(double* x) { *x = f(*x); }'
    write_ptx(here, "caller.ptx", caller, "-rdc=true")
    write_ptx(here, "callee.ptx", "__device__ double f(double x) { return cos(x); }", "-rdc=true")
    link = [*CLIENT, "dlsym", "cuLinkAddData", VERBOSE]
    assert twice(here, [*link, "caller.ptx", "callee.ptx"]) == [(0, 2, 0), (2, 0, 0)]
    # Unresolved, defined twice, and with a log that is cut short.
    assert cached(here, [*link, "caller.ptx"]) == HIT
    assert cached(here, [*link, "callee.ptx", "callee.ptx"]) == (2, 0, 0)
    assert cached(here, [*link, "caller.ptx", "callee.ptx", "4=50"]) == (2, 0, 0)


@pytest.mark.parametrize("function", ["cuModuleLoadDataEx", "cuLinkAddData"])
def test_what_is_not_modelled_or_fails_is_the_drivers(here, function):
    command = [*CLIENT, "dlsym", function, "k.ptx"]
    assert cached(here, [*command, "16=1"]) == UNCACHED
    assert "CUjit_option 16" in here.why()
    here.write("k.ptx", here.read("k.ptx") + b"junk")
    assert cached(here, command) == UNCACHED


def test_the_driver_still_refuses_what_it_would(here):
    command = [*CLIENT, "dlsym", "cuModuleLoadDataEx", "k.ptx"]
    assert cached(here, [*command, "9=75"]) == UNCACHED
    for switch in ("CUDA_DISABLE_PTX_JIT", "CUDA_FORCE_PTX_JIT"):
        here.env[switch] = "1"
        cached(here, command)
        del here.env[switch]


def test_a_linked_program(here):
    source = """
        #include <cuda.h>
        int main(void) {
          CUcontext context;
          CUmodule module;
          CUfunction k;
          return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
                 cuModuleLoad(&module, "k.ptx") || cuModuleGetFunction(&k, module, "k");
        }"""
    program = build_c(here, "linked", source, f"-I{TOOLKIT}/include", libraries=["-l:libcuda.so.1"])
    assert twice(here, [program]) == [MISS, HIT]
