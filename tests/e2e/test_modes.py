"""Cache modes in `gcache compile`."""

import json
import os
import re
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import SANITIZED, SORT_KERNEL, TOOLS

LOADS = ["ca", "cg", "cs", "lu", "cv", "nc", "no_allocate"]
STORES = ["wb", "cg", "cs", "wt"]
SHARING = """
__device__ __noinline__ float inner(const float* p, int n);
__device__ __noinline__ float outer(const float* p, int n) { return inner(p, n) + inner(p, n / 2); }
__device__ __noinline__ float inner(const float* p, int n) {
  return n < 2 ? p[n] : inner(p, n - 1) * inner(p, n - 2);
}
extern "C" __global__ void left(const float* in, float* out, int n) { *out = outer(in, n); }
extern "C" __global__ void right(const float* in, float* out, int n) { *out = 2 * outer(in, n); }
"""
SCALE = """extern "C" __global__ void scale(const float* in, const float* by, float* out) {
  const float value = in[threadIdx.x];
  out[threadIdx.x] = value * by[threadIdx.x / 2] + 1;
}
"""
THRUST = """
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/transform.h>
int work(thrust::device_vector<int>& v) {
  thrust::transform(v.begin(), v.end(), v.begin(), thrust::negate<int>());
  thrust::inclusive_scan(v.begin(), v.end(), v.begin());
  return thrust::reduce(v.begin(), v.end());
}
"""


def build(machine, source, *words, emit="ptx"):
    """Returns the code and the report."""
    (report,) = machine.json("compile", source, "--arch=sm_90", "--emit", emit, "-oout", *words)
    return machine.read("out").decode() if emit == "ptx" else machine.read("out"), report


def instructions(cubin):
    """By section."""
    (start,), (count, names) = (
        struct.unpack_from("Q", cubin, 40),
        struct.unpack_from("HH", cubin, 60),
    )
    sections = [struct.unpack_from("IIQQQQ", cubin, start + 64 * i) for i in range(count)]
    return {
        cubin[sections[names][4] + name :].partition(b"\0")[0].decode(): cubin[offset:][:size]
        for name, _, flags, _, offset, size in sections
        if flags & 4
    }


def plan_of(*rules):
    return json.dumps({"gcache_plan": 1, "rules": rules}, indent=1)


def global_accesses(ptx):
    return re.findall(r"(?:ld|st)\.global\S*(?=\.f32)", ptx)


@pytest.mark.skipif(SANITIZED, reason="its time goes into nvcc and ptxas")
@pytest.mark.parametrize("library", ["cub", "thrust"])
def test_real_kernels_assemble_in_every_mode_and_differ_only_where_asked(here, library):
    source = here.write("k.cu", THRUST if library == "thrust" else SORT_KERNEL.read_text())
    subprocess.run([TOOLS / "nvcc", "-ptx", "-arch=sm_90", source], cwd=here.work, check=True)
    before = here.read("k.ptx").decode().split("\n")

    def check(kind, mode):
        name = f"{kind}-{mode}.ptx"
        (report,) = here.json("compile", "k.ptx", "--emit=ptx", f"--{kind}-mode", mode, "-o", name)
        after = here.read(name).decode().split("\n")
        changed = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
        assert len(changed) == report["changed"]
        assert bool(changed) == (mode != "nc")
        for old, new in changed:
            assert re.search(rf"\b{kind}\.global(\.nc)?(\.v\d)?\.[busf]\d+\s", old)
            if mode == "no_allocate":
                assert new == re.sub(r"\.global(\.nc)?", r"\g<0>.L1::no_allocate", old)
            else:
                assert new == re.sub(r"\.global(\.nc)?", f".global.{mode}", old)
        here.finish(here.spawn([TOOLS / "ptxas", "-arch=sm_90", name, "-o", name + ".cubin"]))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check, ["ld"] * len(LOADS) + ["st"] * len(STORES), LOADS + STORES))


@pytest.mark.parametrize("options", [[], ["-lineinfo"], ["-rdc=true"]])
def test_a_kernel_that_shares_a_function_stays_as_it_was(here, options):
    here.write("k.cu", SHARING)
    before = instructions(build(here, "k.cu", "--", *options, emit="cubin")[0])
    words = ["--ld-mode=cg", "--st-mode=cs", "--kernel=left", "--", *options]
    cubin, report = build(here, "k.cu", *words, emit="cubin")
    after = instructions(cubin)
    assert report["changed"] >= 1
    assert [name for name in before if before[name] != after[name]] == [".text.left"]
    if not options:
        ptx, _ = build(here, "k.cu", *words)
        assert sorted(global_accesses(ptx)) == [
            "ld.global",
            "ld.global.cg",
            "st.global",
            "st.global.cs",
        ]


def test_the_whole_module_needs_no_copy(here):
    here.write("k.cu", SHARING)
    plain, _ = build(here, "k.cu")
    assert build(here, "k.cu", "--ld-mode=cv")[0] == plain.replace("ld.global", "ld.global.cv")


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["-maxrregcount=24", "--fmad=false"],
        ["-G"],
        ["-dc"],
        ["-Xptxas", "-O1"],
        ["-G", "-dopt=on"],
    ],
)
def test_ptxas_gets_the_options_that_nvrtc_would_give_it(here, options):
    here.write("k.cu", SCALE)
    here.write("none.json", plan_of())
    cubin, _ = build(here, "k.cu", "--modes=none.json", "--", *options, emit="cubin")
    assert instructions(cubin) == instructions(here.plain("k.cu", options)[0])


def test_the_compilers_nc_gives_way_and_the_authors_stays(here):
    here.write(
        "k.cu", SCALE.replace("* in,", "* __restrict__ in,").replace("* out", "* __restrict__ out")
    )
    assert global_accesses(build(here, "k.cu")[0])[0] == "ld.global.nc"
    assert global_accesses(build(here, "k.cu", "--ld-mode=cg")[0])[:2] == ["ld.global.cg"] * 2
    here.write("k.cu", SCALE.replace("in[threadIdx.x]", "__ldg(in + threadIdx.x)"))
    done = here.run("compile", "k.cu", "--arch=sm_90", "--ld-mode=cg", "--st-mode=wt")
    assert (
        done.stdout
        == b"k.cubin: changed 1 load and 1 store; left 1 alone (the author chose a mode)\n"
    )


def test_nc_needs_a_promise(here):
    here.write("k.cu", SCALE)
    assert build(here, "k.cu", "--ld-mode=nc")[1]["changed"] == 0
    _, report = build(here, "k.cu", "--ld-mode=nc", "--read-only=1")
    reasons = {access["argument"]: access["left_alone"] for access in report["accesses"]}
    assert reasons == {0: "not known to be read-only", 1: None}
    words = ["compile", "k.cu", "--arch=sm_90", "--ld-mode=nc"]
    assert "writes through argument 2" in here.error(*words, "--read-only=2")
    assert "no pointer as its argument 3" in here.error(*words, "--read-only=3")


def test_a_promise_for_a_struct_covers_its_pointers_and_not_its_numbers(here):
    source = """struct View { const char* data; size_t pitch; };
        __global__ void k(View view, char* out) {
          out[view.pitch] = view.data[view.pitch * threadIdx.x];
          __syncthreads();
          out[0] = out[view.pitch + 1];
        }"""
    here.write("k.cu", source)
    _, report = build(here, "k.cu", "--ld-mode=nc", "--read-only=0")
    assert [(it["argument"], not it["left_alone"]) for it in report["accesses"]] == [
        (0, True),
        (1, False),
    ]


def test_a_plan_is_among_the_dependencies(here):
    here.write("k.cu", SCALE)
    here.write("plan.json", plan_of())
    build(here, "k.cu", "--modes=plan.json", "--depfile=k.d")
    assert b"plan.json" in here.read("k.d")


def test_a_variant_is_one_entry_that_travels_and_is_never_stale(here, there):
    plan = plan_of({"kernel": "scale", "file": "sçale 1.cu", "line": 2, "ld_mode": "cs"})
    for machine in (here, there):
        machine.write("sçale 1.cu", SCALE.replace("+ 1", "+ MORE"))
        machine.write("more.h", "#define MORE 1")
        machine.write("plan.json", "\ufeff" + plan.replace("\n", "\r\n"))
    os.utime(there.work / "sçale 1.cu", (1e9, 1e9))
    words = ["sçale 1.cu", "--modes=plan.json", "--", "--pre-include=more.h", "-Xptxas=-v"]
    cubin, made = build(here, *words, emit="cubin")
    assert (here.status()["entries"], here.status()["misses"], made["changed"]) == (1, 1, 1)
    here.run("save", "modes.jkt")
    there.run("load", here.work / "modes.jkt")
    again, served = build(there, *words, emit="cubin")
    assert (again, served["outcome"], served["accesses"]) == (cubin, "hit", made["accesses"])

    there.write("more.h", "#define MORE 2")
    assert build(there, *words, emit="cubin")[0] != cubin
    here.write("plan.json", plan.replace("cs", "cg"))
    assert build(here, *words, emit="cubin")[0] != cubin
    assert "the mode 'loads cs" in here.why()


def test_another_ptxas_misses(here):
    here.write("k.cu", SCALE)
    here.copy_toolkit(here.root / "toolkit")
    ptxas = here.write("../toolkit/bin/ptxas", (TOOLS / "ptxas").read_bytes())
    ptxas.chmod(0o755)
    outcomes = [build(here, "k.cu", "--ld-mode=cg", emit="cubin")[1]["outcome"] for _ in range(2)]
    ptxas.write_bytes(ptxas.read_bytes() + b"\0")
    outcomes.append(build(here, "k.cu", "--ld-mode=cg", emit="cubin")[1]["outcome"])
    assert outcomes == ["miss", "hit", "miss"]


def test_a_plan_changes_its_line_and_argument_and_leaves_no_line_information(here):
    here.write("k.cu", SCALE)
    here.write("plan.json", plan_of({"line": 3, "argument": 1, "ld_mode": "lu"}))
    ptx, report = build(here, "k.cu", "--modes=plan.json")
    assert [(access["file"], access["line"]) for access in report["accesses"]] == [("k.cu", 3)]
    assert ptx.replace(".global.lu", ".global").split() == build(here, "k.cu")[0].split()
    here.write("k.cu", "\n\n" + SCALE)
    assert "no access fits the rule" in here.error(
        "compile", "k.cu", "--arch=sm_90", "--modes=plan.json"
    )


def test_ptx_as_users_save_it_is_a_source(here):
    here.write("k.cu", SCALE)
    ptx, _ = build(here, "k.cu")
    here.write("k.ptx", "\ufeff" + ptx.replace("\n", "\r\n"))
    done = here.run("compile", "k.ptx", "--emit=ptx", "--st-mode=cg", "-o-")
    assert done.stdout.decode() == ptx.replace("\n", "\r\n").replace("st.global", "st.global.cg")
    from_ptx, from_cuda = (
        build(here, name, "--st-mode=cg", emit="cubin")[0] for name in ("k.ptx", "k.cu")
    )
    assert instructions(from_ptx) == instructions(from_cuda)
    here.write("k.ptx", ptx.replace("fma.rn", "fmz.rn"))
    assert "k.ptx, line" in here.run("compile", "k.ptx", "--arch=sm_90", status=1).stderr


def test_kernels_go_by_their_names_in_the_source(here):
    source = """__global__ void b(float* p) { *p = 1; }
        __global__ void b(int* p) { *p = 1; }
        namespace n {
        __global__ void a(float* p) { *p = 1; }
        template <int> __global__ void t(float* p) { *p = 1; }
        }"""
    here.write("k.cu", source)
    for name, symbol in [
        ("a", "_ZN1n1aEPf"),
        ("n::t<1 + 2>", "_ZN1n1tILi3EEEvPf"),
        ("b(int *)", "_Z1bPi"),
        ("_Z1bPf", "_Z1bPf"),
    ]:
        _, report = build(here, "k.cu", "--st-mode=cg", "--kernel", name)
        assert [access["function"] for access in report["accesses"]] == [symbol]
    words = ["compile", "k.cu", "--arch=sm_90", "--st-mode=cg", "--kernel"]
    assert "no kernel 'c'; the code has b, b, n::a" in here.error(*words, "c")
    assert "name one of b(float*), b(int*)" in here.error(*words, "b")


def test_a_file_with_host_code_goes_through_nvcc(here):
    here.write("k.cu", SCALE + "#include <vector>\nint main() { scale<<<1, 1>>>(0, 0, 0); }")
    here.write("plan.json", plan_of({"file": "k.cu", "line": 2, "ld_mode": "cs"}))
    assert sorted(global_accesses(build(here, "k.cu", "--modes=plan.json")[0])) == [
        "ld.global",
        "ld.global.cs",
        "st.global",
    ]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--ld-mode=wb"], "no load mode; those are ca, cg, cs, lu, cv, nc, no_allocate"),
        (["--st-mode="], "no store mode; those are wb, cg, cs, wt"),
        (["--kernel=k"], "is for --ld-mode and --st-mode"),
        (["--ld-mode=nc", "--read-only=in"], "not the number of an argument"),
        (["--ld-mode=cg", "--emit=ltoir"], "LTO-IR comes before PTX"),
    ],
)
def test_wrong_usage(here, words, complaint):
    words = [part for word in words for part in word.split("=")]
    assert complaint in here.error("compile", "k.cu", "--arch=sm_90", *words, status=2)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{}", "it has no .gcache_plan"),
        ('{"gcache_plan": 2, "rules": []}', "the only version"),
        (plan_of({"ld_mode": "cs", "lines": 7}), ".rules[0].lines is none of"),
        (plan_of({"ld_mode": "fast"}), "'fast' is no load mode"),
        (plan_of({"ld_mode": "cs", "line": 0}), "a number from 1 on"),
        (plan_of({"line": 7}), "a rule with ld_mode or st_mode"),
        ("[" * 99, "nested"),
    ],
)
def test_a_bad_plan(here, text, complaint):
    here.write("plan.json", text)
    assert complaint in here.error("compile", "k.cu", "--arch=sm_90", "--modes=plan.json")
