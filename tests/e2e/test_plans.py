"""A plan of cache modes in a build and in an unmodified program.

The result is held to what the plain compiler makes of a source with the same mode written into it.
"""

import json
import re
import shutil
import sys

import pytest

import launching
from harness import GCACHE, TOOLKIT
from running import needs_preload
from test_modes import instructions
from test_run_clients import CLIENTS, CUPY, NVRTC_13, PYTHON, TRITON
from test_run_jit import IR, NVJITLINK_LIBRARY, NVVM_LIBRARY

NVRTC = next(TOOLKIT.glob("lib*/libnvrtc.so.1?"))
SOURCE = """extern "C" __global__ void other(const float* in, float* out) { *out = *in; }
template <class T> __global__ void scale(const T* in, const T* by, T* out) {
  const T value = in[threadIdx.x];
  out[threadIdx.x] = value * by[threadIdx.x / 2];
}
template __global__ void scale(const float*, const float*, float*);
"""
BY_HAND = SOURCE.replace("= in[threadIdx.x]", "= __ldcs(in + threadIdx.x)")
BY_ARGUMENT = {"kernel": "scale", "argument": 0, "ld_mode": "cs"}
BY_LINE = {"kernel": "scale<float>", "file": "k.cu", "line": 3, "ld_mode": "cs"}
ELSEWHERE = {"kernel": "in_another_file", "line": 9, "st_mode": "wt"}
CUBIN = ["nvcc", "-cubin", "-arch=sm_90", "k.cu", "-o", "k.out"]
# Each writes the result of a compile to k.out. The arguments are the library and the input.
CLIENT = """
import ctypes, sys
library, text, handle = ctypes.CDLL(sys.argv[1]), open(sys.argv[2], "rb").read(), ctypes.c_void_p()
size, new = ctypes.c_size_t(len(text)), ctypes.byref(handle)
def call(name, *arguments): assert getattr(library, name)(*arguments) == 0, name
def options(arch): return 1, (ctypes.c_char_p * 1)(b"-arch=" + arch)
def get(name):
    call(name + "Size", handle, ctypes.byref(size))
    call(name, handle, buffer := ctypes.create_string_buffer(size.value))
    open("k.out", "wb").write(buffer.raw)
if "nvrtc" in sys.argv[1]:
    call("nvrtcCreateProgram", new, text, b"k.cu", 0, None, None)
    call("nvrtcCompileProgram", handle, *options(sys.argv[3].encode()))
    get("nvrtcGetCUBIN" if sys.argv[3] == "sm_90" else "nvrtcGetPTX")
elif "nvvm" in sys.argv[1]:
    call("nvvmCreateProgram", new)
    call("nvvmAddModuleToProgram", handle, text, size, b"k")
    call("nvvmCompileProgram", handle, *options(b"compute_90"))
    get("nvvmGetCompiledResult")
else:
    call("nvJitLinkCreate", new, *options(b"sm_90"))
    call("nvJitLinkAddData", handle, 2, text, size, b"k")
    call("nvJitLinkComplete", handle)
    get("nvJitLinkGetLinkedCubin")
"""
PROGRAMS = {
    "NVRTC": [sys.executable, "-c", CLIENT, NVRTC, "k.cu", "sm_90"],
    "nvJitLink": [sys.executable, "-c", CLIENT, NVJITLINK_LIBRARY, "k.ptx"],
    "ptxas": ["ptxas", "-arch=sm_90", "k.ptx", "-o", "k.out"],
    "nvcc": CUBIN,
}


@pytest.fixture(autouse=True)
def _sources(here):
    launching.set_up(here)
    here.env["LD_LIBRARY_PATH"] = NVRTC.parent
    here.write("k.cu", SOURCE)


def plan(machine, *rules):
    """Saved as a Windows editor would."""
    text = json.dumps({"gcache_plan": 1, "rules": rules}, indent=1).replace("\n", "\r\n")
    return machine.write("a plän.json", "\ufeff" + text)


def plain_code(machine, command, source):
    """Leaves SOURCE, and its PTX, in place."""
    for text in (source, SOURCE):
        machine.write("k.cu", text)
        machine.write("k.ptx", machine.plain("k.cu", emit="ptx")[0].rstrip(b"\0"))
        if text is source:
            machine.finish(machine.spawn(command))
    return instructions(machine.read("k.out"))


def build(machine, *words):
    """Returns the outcome, the machine code, and the warnings."""
    warnings = machine.run(*CUBIN, *words).stderr.splitlines()
    return machine.json("why")[-1]["outcome"], instructions(machine.read("k.out")), warnings


@pytest.mark.parametrize("portable", ["0", "1"])
@pytest.mark.parametrize("rule", [BY_ARGUMENT, BY_LINE], ids=["argument", "line"])
def test_a_build_gets_the_modes_only_while_the_plan_is_set(here, rule, portable):
    old, new = (plain_code(here, CUBIN, source) for source in (SOURCE, BY_HAND))
    assert old != new
    here.env |= {"GCACHE_PORTABLE": portable, "GCACHE_BASE_DIR": here.work}
    assert build(here) == ("miss", old, [])
    here.env["GCACHE_MODES"] = plan(here, ELSEWHERE, rule)
    assert [build(here), build(here)] == [("miss", new, []), ("hit", new, [])]
    plan(here, ELSEWHERE)
    assert build(here) == ("hit", old, [])
    del here.env["GCACHE_MODES"]
    assert build(here) == ("hit", old, [])


def test_a_program_that_is_linked_has_the_modes_for_each_architecture(here):
    here.write("main.cu", SOURCE + "int main() {}")
    here.env["GCACHE_MODES"] = plan(here, BY_LINE | {"file": "main.cu"})
    codes = [f"-gencode=arch=compute_{arch},code=[sm_{arch},compute_{arch}]" for arch in (80, 90)]
    assert here.run("nvcc", "main.cu", *codes, "-no-compress", "-o", "app").stderr == ""
    assert here.read("app").count(b"ld.global.cs") == 2
    assert b"\t.loc\t" not in here.read("app")
    here.finish(here.spawn(["./app"]))


def tied(machine, rule):
    """Learns the identity of the rule's code from the warning about a wrong one."""
    machine.env["GCACHE_MODES"] = plan(machine, rule | {"code": "unknown"})
    (warning,) = build(machine)[2]
    return rule | {"code": re.search(r"its code is now (sm_90:\w+)", warning)[1]}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("*out = *in;", "for (int i = 0; i < *in; ++i) out[i] = in[i + 1];", None),
        ("value * by", "value + by", "the kernel has changed"),
        ("extern", "\nextern", "no access fits it any more"),
        ("*in; }\ntemplate <", "*in; } template <", "the kernel has changed"),
    ],
    ids=["another kernel", "an instruction", "a line without access", "another access on the line"],
)
def test_a_tied_rule_is_skipped_once_its_code_has_changed(here, old, new, cause):
    plan(here, tied(here, BY_LINE))
    assert build(here)[1:] == (plain_code(here, CUBIN, BY_HAND), [])
    expected = plain_code(here, CUBIN, (SOURCE if cause else BY_HAND).replace(old, new))
    here.write("k.cu", SOURCE.replace(old, new))
    for _ in range(2):
        _, code, warnings = build(here)
        assert code == expected
        assert [cause in line for line in warnings] == ([True] if cause else [])


def test_a_rule_tied_to_one_architecture_leaves_the_others_in_silence(here):
    plan(here, tied(here, BY_ARGUMENT))
    assert here.run("nvcc", "-ptx", "-arch=sm_80", "k.cu").stderr == ""
    assert b".cs" not in here.read("k.ptx")


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (BY_ARGUMENT | {"argument": 7}, "has no pointer as its argument 7"),
        ({"argument": 0, "ld_mode": "cs"}, "it has to name a kernel"),
        ({"kernel": "scale", "ld_mode": "nc", "read_only": [2]}, "writes through argument 2"),
        ({"kernel": "scale", "ld_mode": "nc"}, "changes no access of scale<float> (not known to"),
        (BY_ARGUMENT | {"code": "sm90:1f2e3d4c5b6a7988"}, "is not like sm_90:"),
        (BY_ARGUMENT | {"code": ""}, "is not like sm_90:"),
        ({"kernel": "scale", "carveout": -1}, "is not a percentage"),
        ({"kernel": "scale", "ld_mode": "fast"}, "GCACHE_MODES is ignored"),
    ],
)
def test_a_bad_rule_costs_one_warning_for_all_architectures(here, rule, cause):
    here.env["GCACHE_MODES"] = plan(here, rule)
    codes = [f"-gencode=arch=compute_{arch},code=compute_{arch}" for arch in (80, 90)]
    (warning,) = here.run("nvcc", "-c", "k.cu", "-no-compress", *codes).stderr.splitlines()
    assert cause in warning
    assert b"ld.global.f32" in here.read("k.o")
    assert not re.search(rb"ld\.global\.(cs|nc)", here.read("k.o"))


def test_nc_is_not_set_without_a_promise(here):
    words = ["nvcc", "-ptx", "-arch=sm_90", "k.cu"]
    for promise, count in [({}, 0), ({"read_only": [1]}, 1)]:
        here.env["GCACHE_MODES"] = plan(here, {"kernel": "scale", "ld_mode": "nc"} | promise)
        here.run(*words)
        assert here.read("k.ptx").count(b"ld.global.nc") == count


def run(machine, command, *options):
    """Returns the closing line as an object, and the warnings."""
    *warnings, closing = machine.run("run", "--json", *options, "--", *command).stderr.splitlines()
    return json.loads(closing), warnings


@needs_preload
@pytest.mark.parametrize(
    ("name", "rule"), [*((name, BY_ARGUMENT) for name in PROGRAMS), ("NVRTC", BY_LINE)]
)
def test_a_program_gets_the_modes_and_replays_them_elsewhere(here, there, name, rule):
    command = PROGRAMS[name]
    old, new = (plain_code(here, command, source) for source in (SOURCE, BY_HAND))
    options = ["--modes", plan(here, rule), "--cache", here.root / "app.jkt"]
    there.env |= {name: here.env[name] for name in ("PATH", "LD_LIBRARY_PATH")}
    shutil.copytree(here.work, there.work, dirs_exist_ok=True)
    for machine in (here, there):
        totals, warnings = run(machine, command, *options)
        assert (instructions(machine.read("k.out")), warnings) == (new, [])
        assert (totals["misses"] > 0) == (machine is here)
    run(here, command)
    assert instructions(here.read("k.out")) == old


@needs_preload
def test_ptx_from_nvrtc_and_nvvm_gets_them_once(here):
    here.write("k.ll", IR.replace("call float @__nv_sinf(float %old)", "fadd float %old, 1.0"))
    plan(here, tied(here, BY_ARGUMENT), {"kernel": "wave", "ld_mode": "cs"})
    client = [sys.executable, "-c", CLIENT]
    for words in ([NVVM_LIBRARY, "k.ll"], [NVRTC, "k.cu", "compute_90"]):
        assert run(here, [*client, *words])[1] == []
        assert here.read("k.out").count(b"ld.global.cs") == 1
        assert here.read("k.out").index(b"\0") == len(here.read("k.out")) - 1
    here.write("k.ptx", here.read("k.out")[:-1])
    assert run(here, PROGRAMS["ptxas"])[1] == []


@needs_preload
def test_without_a_fitting_ptxas_nvrtcs_own_cubin_stays(here):
    libraries = here.copy_toolkit(here.root / "toolkit")
    command = [sys.executable, "-c", CLIENT, libraries / NVRTC.name, "k.cu", "sm_90"]
    old = plain_code(here, command, SOURCE)
    other = f'exec {launching.TOOLS}/ptxas -O0 "$@"'
    launching.script(here, "../toolkit/bin/ptxas", other)
    (warning,) = run(here, command, "--modes", plan(here, BY_ARGUMENT))[1]
    assert "the plan is not applied to k.cu" in warning
    assert instructions(here.read("k.out")) == old


@needs_preload
@pytest.mark.parametrize("compiler", ["NVRTC", "ptxas"])
def test_a_carveout_is_left_in_the_code_for_its_loader(here, compiler):
    old = plain_code(here, PROGRAMS[compiler], SOURCE)
    assert (
        run(here, PROGRAMS[compiler], "--modes", plan(here, {"kernel": "other", "carveout": 25}))[1]
        == []
    )
    assert b"gcache_carveout_25_other\0" in here.read("k.out")
    assert instructions(here.read("k.out")) == old
    rules = [{"kernel": "other", "st_mode": "cs"}]
    here.write("one.json", json.dumps({"gcache_plan": 1, "rules": rules, "carveout": 0}))
    assert run(here, PROGRAMS[compiler], "--modes=one.json")[1] == []
    assert b"gcache_carveout_0_other\0" in here.read("k.out")


def test_a_build_names_the_call_for_a_carveout_as_the_source_would(here):
    here.write("k.cu", "namespace a { namespace { __global__ void k() {} } void* p = (void*)k; }")
    here.env["GCACHE_MODES"] = plan(here, {"kernel": "a::k", "carveout": 25})
    (warning,) = build(here)[2]
    assert "cudaFuncSetAttribute(a::k, " in warning


@needs_preload
def test_the_closing_line_counts_the_rules_that_were_applied(here):
    plain_code(here, PROGRAMS["ptxas"], SOURCE)
    for rules, count in [([ELSEWHERE], "0 rules"), ([ELSEWHERE, BY_ARGUMENT], "1 rule")]:
        done = here.run("run", "--modes", plan(here, *rules), "--", *PROGRAMS["ptxas"])
        assert done.stderr.endswith(f"; {count} of the plan applied\n")


@needs_preload
def test_kernels_of_one_name_cost_one_warning_and_none_if_one_fits(here):
    modes = ["--modes", plan(here, tied(here, BY_ARGUMENT))]
    for divisor in (2, 3, 4):
        here.write("k.cu", SOURCE.replace("/ 2", f"/ {divisor}"))
        here.write(f"{divisor}.ptx", here.plain("k.cu", emit="ptx")[0].rstrip(b"\0"))
    for divisors, warnings in [("3 4", 1), ("3 2 4", 0)]:
        script = f"for n in {divisors}; do ptxas -arch=sm_90 $n.ptx; done"
        assert len(run(here, ["sh", "-c", script], *modes)[1]) == warnings


@needs_preload
def test_env_applies_it_in_a_shell(here):
    new = plain_code(here, PROGRAMS["ptxas"], BY_HAND)
    plan(here, BY_ARGUMENT)
    exports = f'eval "$({GCACHE} env --modes "a plän.json")"'
    script = f'{exports}; test -d "$CUPY_CACHE_DIR" && {" ".join(PROGRAMS["ptxas"])}'
    here.finish(here.spawn(["bash", "-c", script]))
    assert instructions(here.read("k.out")) == new


def test_run_refuses_a_bad_plan_before_the_program_starts(here):
    for name, status, cause in [("absent.json", 1, "absent.json"), ("-", 2, "name a file")]:
        assert cause in here.error("run", "--modes", name, "--", "touch", "ran", status=status)
    assert not (here.work / "ran").exists()
    tied_plan = plan(here, BY_ARGUMENT | {"code": "sm_90:0"})
    assert "GCACHE_MODES" in here.error(
        "compile", "k.cu", "--arch=sm_90", "--modes", tied_plan, status=2
    )


needs_clients = pytest.mark.skipif(
    not NVRTC_13 or not (CLIENTS / "ready").exists(), reason="needs the clients of scripts/test"
)


@needs_preload
@needs_clients
def test_tritons_own_cache_neither_hides_the_plan_nor_keeps_it(here):
    command = [PYTHON, here.write("app.py", TRITON)]
    old = here.finish(here.spawn(command)).stdout
    modes = ["--modes", plan(here, {"kernel": "double", "st_mode": "cs"})]
    new = here.run("run", *modes, "--", *command).stdout
    assert new != old
    again = here.run("run", *modes, "--", *command)
    assert (again.stdout, "restored, 0 compiled" in again.stderr) == (new, True)
    assert here.run("run", "--cache=app.jkt", "--", *command).stdout == old
    plan(here, {"kernel": "double", "line": 99, "st_mode": "cs"})
    (warning,) = run(here, command, *modes)[1]
    assert "no access fits it" in warning


@needs_preload
@needs_clients
def test_cupy(here):
    here.env["CUDA_PATH"] = TOOLKIT
    script = CUPY.replace("z) {}", "z) { BODY; }").replace("print(", "open('k.out', 'wb').write(")
    script = script.replace("name))", "name)[0])")
    here.finish(here.spawn([PYTHON, "-c", script.replace("BODY", "__stcs((float*)z, 1)")]))
    new = instructions(here.read("k.out"))
    command = [PYTHON, "-c", script.replace("BODY", "*(float*)z = 1")]
    assert run(here, command, "--modes", plan(here, {"kernel": "k", "st_mode": "cs"}))[1] == []
    assert instructions(here.read("k.out")) == new
