"""PTX that a program hands to the driver under `gcache run`."""

import sys

import pytest

from harness import REPOSITORY, TOOLKIT, TOOLS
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


def check_against_the_drivers_cache(machine, command):
    machine.env |= {"CUDA_CACHE_DISABLE": "0", "CUDA_CACHE_PATH": machine.work / "theirs"}
    machine.finish(machine.spawn(command))
    theirs = [path.read_bytes() for path in (machine.work / "theirs").glob("*/*/*")]
    entries = machine.json("list")
    assert len(entries) == len(theirs) > 0
    for entry in entries:
        machine.run("extract", entry["id"], "-o", entry["id"])
        (ours,) = (machine.work / entry["id"]).glob("*.cubin")
        assert any(file.endswith(ours.read_bytes()) for file in theirs)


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


@pytest.mark.parametrize("function", ["cuModuleLoadDataEx", "cuLinkAddData"])
def test_a_hit_is_checked_against_the_driver(here, function):
    here.env["GCACHE_CHECK"] = "1"
    assert twice(here, [*CLIENT, "address", function, "k.ptx", VERBOSE]) == [MISS, HIT]
    assert (here.status()["checked"], here.status()["wrong"]) == (1, 0)


@pytest.mark.parametrize(
    "options",
    [[], [VERBOSE], ["0=24"], ["7=1"], ["7=4"], ["11=1"], ["13=1", "14=1"], ["31=2", "32=256"]],
    ids=str,
)
def test_the_cubin_is_the_one_in_the_drivers_own_cache(here, options):
    command = [*CLIENT, "dlsym", "cuModuleLoadDataEx", "k.ptx", *options]
    assert cached(here, command) == MISS
    check_against_the_drivers_cache(here, command)


def fat_binary_of(machine, *options):
    machine.write("k.cu", SOURCE)
    machine.finish(machine.spawn([TOOLS / "nvcc", "-fatbin", "k.cu", *options]))
    return [*CLIENT, "dlsym", "cuModuleLoadDataEx", "k.fatbin", VERBOSE]


@pytest.mark.parametrize(
    "packing", ["--no-compress", "--compress-mode=speed", "--compress-mode=size"]
)
def test_a_fat_binary_of_ptx_gives_the_drivers_own_cubin(here, packing):
    command = fat_binary_of(here, "-arch=compute_80", packing)
    assert twice(here, command) == [MISS, HIT]
    check_against_the_drivers_cache(here, command)


@pytest.mark.parametrize(
    ("options", "totals"),
    [
        (["-arch=compute_80", "-maxrregcount=24"], UNCACHED),
        (["-arch=compute_80", "-G"], UNCACHED),
        ([f"-gencode=arch=compute_{n},code=compute_{n}" for n in (75, 80)], UNCACHED),
        (["-arch=native"], (0, 0, 0)),
    ],
    ids=str,
)
def test_any_other_fat_binary_is_the_drivers(here, options, totals):
    assert cached(here, fat_binary_of(here, *options)) == totals
    assert totals != UNCACHED or "its fat binary has" in here.why()


def test_cuffts_kernels_are_those_that_the_driver_makes(here):
    library = next(TOOLKIT.glob("lib*/libcufft.so.1?"), None)
    if not library:
        pytest.skip("the toolkit has no cuFFT")
    script = f"""if True:
        import ctypes
        plan = ctypes.CDLL('{library}').cufftPlan1d
        for size in (127, 1024, 4099, 16807):
            print(plan(ctypes.byref(ctypes.c_int()), size, 0x29, 4))"""
    command = [sys.executable, "-c", script]
    (_, misses, uncached), (_, later_misses, _) = twice(here, command)
    assert (misses > 0, uncached, later_misses) == (True, 0, 0)
    check_against_the_drivers_cache(here, command)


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
