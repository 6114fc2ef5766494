"""NVVM and nvJitLink under `gcache run`. Each program has to print what it does without it."""

import sys

import pytest

from harness import REPOSITORY, TOOLKIT
from running import HIT, MISS, UNCACHED, build_c, cached, needs_preload, twice

pytestmark = needs_preload


def in_toolkit(*patterns):
    return next(path for pattern in patterns for path in TOOLKIT.glob(pattern))


NVVM_LIBRARY = in_toolkit("lib*/libnvvm.so.4", "nvvm/lib64/libnvvm.so.4")
NVJITLINK_LIBRARY = in_toolkit("lib*/libnvJitLink.so.1?")
LIBDEVICE = in_toolkit("nvvm/libdevice/libdevice.10.bc")
CLIENT = [sys.executable, REPOSITORY / "tests/preload/jit_client.py"]
NVVM = [*CLIENT, NVVM_LIBRARY, "-arch=compute_90"]
LINK = [*CLIENT, NVJITLINK_LIBRARY, "-arch=sm_90"]

IR = """
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
declare float @__nv_sinf(float)
define void @wave(float* %out) {
  %old = load float, float* %out
  %new = call float @__nv_sinf(float %old)
  store float %new, float* %out
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (float*)* @wave, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
"""
SOURCES = {
    "whole": 'extern "C" __global__ void whole(float* x) { *x = sinf(*x); }',
    "caller": '__device__ int f(int); extern "C" __global__ void caller(int* x) { *x = f(*x); }',
    "callee": "__device__ int f(int x) { return x * x; }",
}


def make(machine, *files):
    for file in files:
        name, emit = file.split(".")
        machine.write(f"{name}.cu", SOURCES.get(name, f"__global__ void {name}() {{}}"))
        machine.write(file, machine.plain(f"{name}.cu", ["-rdc=true"], emit=emit)[0])


@pytest.fixture(autouse=True)
def _ir(here):
    here.write("wave.ll", IR)


@pytest.mark.parametrize("options", [[], ["-gen-lto"], ["-opt=0"]])
def test_nvvm(here, options):
    command = [*NVVM, *options, "wave.ll=wave", "verify", "log", f"lazy:{LIBDEVICE}", "compile"]
    assert twice(here, command) == [MISS, HIT]
    (entry,) = here.json("list")
    assert (entry["compiler"], entry["name"], entry["archs"]) == ("nvvm", "wave", ["compute_90"])


def test_nvvm_misses_for_another_module_option_or_environment(here):
    command = [*NVVM, "wave.ll", "compile"]
    cached(here, command)
    assert cached(here, [*command, "-ftz=1"]) == MISS
    assert "-ftz=1" in here.why()
    here.env["NVVM_IR_VER_CHK"] = "0"
    assert cached(here, command) == MISS
    assert "NVVM_IR_VER_CHK" in here.why()
    here.write("wave.ll", IR.replace("sinf", "cosf"))
    assert cached(here, command) == MISS


@pytest.mark.parametrize(("options", "second"), [([], HIT), (["-gen-lto"], MISS)])
def test_a_temporary_name_counts_only_if_the_output_can_hold_it(here, options, second):
    assert cached(here, [*NVVM, *options, "wave.ll=tmp1", "compile"]) == MISS
    assert cached(here, [*NVVM, *options, "wave.ll=tmp2", "compile"]) == second


def test_nvvm_gives_its_own_errors(here):
    here.write("bad.ll", "junk")
    assert cached(here, [*NVVM, "bad.ll", "compile"]) == UNCACHED
    assert cached(here, [*NVVM, "bad.ll", "verify", "log", "compile"]) == UNCACHED
    assert cached(here, [*NVVM, "bad.ll", "verify"]) == (0, 0, 0)
    assert cached(here, [*NVVM, "wave.ll", "compile", "compile"]) == (0, 1, 1)


@pytest.mark.parametrize(
    ("files", "options", "compiles"),
    [
        (["whole.ptx"], [], 1),
        (["whole.ptx"], ["-verbose", "-maxrregcount=32"], 1),
        (["caller.ptx", "callee.ptx"], [], 2),
        (["callee.cubin", "caller.ptx"], [], 1),
        (["caller.ptx", "callee.cubin"], [], 2),
        (["caller.ltoir", "callee.ltoir"], ["-lto"], 1),
        (["caller.ltoir", "callee.ltoir"], ["-lto", "-ptx"], 1),
        (["caller.ptx", "callee.ltoir"], ["-lto"], 2),
        (["caller.ptx", "a.ptx", "b.ptx", "c.ptx", "callee.ptx"], [], 6),
    ],
)
def test_nvjitlink(here, files, options, compiles):
    make(here, *files)
    assert twice(here, [*LINK, *options, *files, "compile"]) == [(0, compiles, 0), (compiles, 0, 0)]


def test_a_file_counts_as_its_bytes(here):
    make(here, "whole.ptx", "other.ptx")
    first, second = (here.write(f"{name}/k.ptx", here.read("whole.ptx")) for name in "ab")
    assert cached(here, [*LINK, f"file:{first}", "compile"]) == MISS
    assert cached(here, [*LINK, f"file:{second}", "compile"]) == HIT
    second.write_bytes(here.read("other.ptx"))
    assert cached(here, [*LINK, f"file:{second}", "compile"]) == MISS


@pytest.mark.parametrize(
    "words",
    [
        ["bad.ptx=bad", "log", "compile"],
        ["caller.ptx", "bad.ptx", "callee.ptx", "compile"],
        ["caller.ptx=unresolved", "compile"],
        ["callee.ptx", "callee.ptx", "compile"],
        ["caller.ptx", "log", "callee.ptx", "compile"],
        ["caller.ptx", "callee.ltoir", "callee.cubin", "compile"],
        ["caller.ptx", "callee.cubin", "compile", "compile"],
    ],
)
def test_nvjitlink_gives_its_own_answer_where_and_when_the_cache_has_none(here, words):
    make(here, "caller.ptx", "callee.ptx", "callee.ltoir", "callee.cubin")
    here.write("bad.ptx", here.read("callee.ptx") + b"junk")
    assert [uncached for _, _, uncached in twice(here, [*LINK, *words])] == [1, 1]


def test_eight_ranks_link_once(here):
    make(here, "whole.ptx")
    ranks = 'for i in 1 2 3 4 5 6 7 8; do "$@" > out$i & done; wait; cat out?'
    assert cached(here, ["sh", "-c", ranks, "sh", *LINK, "whole.ptx", "compile"]) == (7, 1, 0)


# From IR to a cubin, as Numba goes.
LINKED = r"""
#include <nvJitLink.h>
#include <nvvm.h>
#include <stdio.h>
int use(void) {
  static char ir[4096], ptx[1 << 16], cubin[1 << 16];
  size_t size = fread(ir, 1, sizeof ir, fopen("wave.ll", "r"));
  const char* for_nvvm = "-arch=compute_90", *for_link = "-arch=sm_90";
  nvvmProgram program;
  nvJitLinkHandle link;
  return nvvmCreateProgram(&program) || nvvmAddModuleToProgram(program, ir, size, "wave") ||
         nvvmCompileProgram(program, 1, &for_nvvm) || nvvmGetCompiledResultSize(program, &size) ||
         nvvmGetCompiledResult(program, ptx) || nvvmDestroyProgram(&program) ||
         nvJitLinkCreate(&link, 1, &for_link) ||
         nvJitLinkAddData(link, NVJITLINK_INPUT_ANY, ptx, size, "wave") ||
         nvJitLinkComplete(link) || nvJitLinkGetLinkedCubinSize(link, &size) ||
         nvJitLinkGetLinkedCubin(link, cubin) || nvJitLinkDestroy(&link) ||
         fwrite(cubin, size, 1, stdout) != 1;
}
int main(void) { return use(); }
"""


@pytest.mark.parametrize("is_plugin", [False, True])
def test_a_linked_program(here, is_plugin):
    here.write("wave.ll", IR.replace("call float @__nv_sinf(float %old)", "fadd float %old, 1.0"))
    flags = [f"-I{TOOLKIT}/include", f"-I{TOOLKIT}/nvvm/include", *["-shared"] * is_plugin]
    program = build_c(here, "linked", LINKED, *flags, libraries=[NVVM_LIBRARY, NVJITLINK_LIBRARY])
    load = [sys.executable, "-c", f"import ctypes; exit(ctypes.CDLL('{program}').use())"]
    assert twice(here, load if is_plugin else [program]) == [(0, 2, 0), (2, 0, 0)]


def test_a_stub_with_the_name_of_a_hook_is_still_called(here):
    stub = "int cuModuleLoadData() { return 42; }"
    library = build_c(here, "libstub.so", stub, "-shared")
    user = "int cuModuleLoadData(); int use(void) { return cuModuleLoadData(0, 0) + 1; }"
    plugin = build_c(here, "plugin", user, "-shared", libraries=[library])
    script = f"""if True:
        import ctypes
        print(ctypes.CDLL('{plugin}').use(), hasattr(ctypes.CDLL(None), 'cuModuleLoadData'))"""
    assert cached(here, [sys.executable, "-c", script]) == (0, 0, 0)
