"""gbench on a GPU. Nothing here is held to a speed; `scripts/bench gbench` does that."""

import json
import re
import shutil
import subprocess

import pytest

from harness import TOOLKIT, Machine

# What each suffix assembles to for sm_90.
LOADS = {
    "default": "", "ca": "STRONG.SM", "cg": "STRONG.GPU", "cs": "EF", "lu": "LU",
    "cv": "STRONG.SYS", "nc": "CONSTANT", "no_allocate": "NA",
}  # fmt: skip
STORES = {"default": "", "wb": "STRONG.SM", "cg": "STRONG.GPU", "cs": "EF", "wt": "STRONG.SYS"}


def cells_of(report):
    return {
        (row["pattern"], row["set"], cell["mode"]): cell
        for row in report["rows"]
        for cell in row["cells"]
    }


def put_library(machine, source, path):
    """For a fault that the GPU at hand does not have."""
    command = ["cc", "-shared", "-fPIC", machine.write("fault.c", source), "-o", path]
    subprocess.run(command, check=True)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("gbench"))
    tried = machine.start("gbench", "--device", "999")
    if tried.wait() == 3:
        pytest.skip(f"no GPU: {tried.stderr.read().decode()}")
    return machine


@pytest.fixture(scope="module")
def modes(machine):
    return machine.json("gbench", "--samples", "3", "--csv", "modes.csv", "--html", "modes.html")


def test_every_listed_cell_is_measured_and_judged(machine, modes):
    listed = machine.json("gbench", "--list")
    cells = cells_of(modes)
    assert set(cells) == {
        (item["pattern"], level, mode["mode"])
        for item in listed
        for mode in item["modes"]
        for level in ("L1", "L2", "DRAM")
    }
    for (_, _, mode), cell in cells.items():
        if cell["median"] is None:
            assert mode in ("memcpy", "persist")
            assert cell["note"]
        else:
            assert cell["verdict"] in (
                [None] if mode == "default" else ["faster", "slower", "same"]
            )
    assert any("-dlcm=cg" in sentence for sentence in modes["summary"])
    assert machine.read("modes.csv").count(b"\r\n") == 1 + len(cells)
    assert machine.read("modes.html").count(b"<table>") == len(modes["rows"])


def test_the_second_run_compiles_nothing(machine, modes):
    machine.run("status", "--zero")
    report = machine.json("gbench", "--pattern", "copy", "--mode", "cs", "--size", "l2")
    assert [mode for _, _, mode in cells_of(report)] == ["default", "ld.cs", "st.cs"]
    assert (machine.status()["hits"], machine.status()["misses"]) == (4, 0)


def test_the_machine_code_is_what_each_label_says(machine, modes):
    if modes["device"]["arch"] != "sm_90" or not shutil.which("nvdisasm"):
        pytest.skip("needs nvdisasm, and knows only sm_90's instructions")
    checked = 0
    for entry in machine.json("list"):
        if not (name := re.fullmatch(r"gbench-(\w+)\.(.+)\.cu", entry["name"])):
            continue
        pattern, mode = name.groups()
        if pattern in ("support", "latency"):
            continue
        files = machine.json("extract", entry["id"], "-o", entry["id"])["files"]
        cubin = machine.work / next(file for file in files if file.endswith("cubin"))
        text = subprocess.run(["nvdisasm", "-c", cubin], capture_output=True, text=True).stdout
        code = text.split(".text.measured:")[1].split("//-----")[0]
        found = {
            kind: {
                re.sub(r"\.?\b(E|128)\b", "", op).strip(".")
                for op in re.findall(rf" {kind}(\.\S+)", code)
            }
            for kind in ("LDG", "STG")
        }
        suffixes = dict(part.split(".") for part in mode.split("+") if "." in part)
        is_texture = mode.startswith("tex")
        loads = (
            set() if is_texture or pattern == "write" else {LOADS[suffixes.get("ld", "default")]}
        )
        if pattern == "table" and mode != "tex_pair":
            loads.add("")
        stores = {STORES[suffixes.get("st", "default")]}
        assert found["LDG"] == loads, entry["name"]
        assert found["STG"] == (stores if pattern in ("write", "copy", "stencil") else set())
        assert bool(re.search(r" (TLD|TEX)\b", code)) == is_texture, entry["name"]
        checked += 1
    assert checked == 96


@pytest.mark.parametrize("size", ["4K", "100001", "1M", "1025K", "77M"])
def test_any_size_passes_the_checks(machine, size):
    report = machine.json("gbench", "--size", size, "--samples", "3")
    assert len(report["rows"]) == 8
    assert all(cell["median"] or cell["note"] for cell in cells_of(report).values())


def test_a_matrix_past_a_textures_limit_needs_two(machine, modes):
    if modes["device"]["arch"] != "sm_90":
        pytest.skip("knows only sm_90's limits")
    words = ["--pattern", "gather,read", "--mode", "tex1d,tex_pair", "--size", "8G"]
    for (_, _, mode), cell in cells_of(machine.json("gbench", *words, "--samples", "3")).items():
        assert cell["note"] == ("holds at most 4.0 GiB" if mode == "tex1d" else None)


def test_counters_show_where_loads_were_served(machine):
    words = ["--pattern", "read", "--mode", "cg,tex1d", "--samples", "3", "--counters"]
    done = machine.run("gbench", "--json", *words)
    if "cannot read the counters" in done.stderr:
        pytest.skip(done.stderr)
    seen = {key[1:]: cell["counters"] for key, cell in cells_of(json.loads(done.stdout)).items()}
    assert seen["L1", "default"]["l1_hit_rate"] > 0.95
    assert seen["L1", "default"]["texture_hit_rate"] is None
    assert seen["L1", "tex1d"]["texture_hit_rate"] > 0.95
    assert seen["L1", "ld.cg"]["l1_hit_rate"] == seen["L2", "ld.cg"]["l1_hit_rate"] == 0
    assert seen["L2", "ld.cg"]["l2_hit_rate"] > 0.95
    from_dram = seen["DRAM", "default"]
    assert from_dram["dram_bytes"] == pytest.approx(from_dram["requested_bytes"], rel=0.05)
    assert 0.3 < from_dram["occupancy"] <= 1


@pytest.mark.parametrize("is_refused", [False, True])
def test_without_counters_it_says_why_and_still_times(machine, here, is_refused):
    libraries = here.copy_toolkit(here.root / "toolkit")
    if is_refused:
        major = next(TOOLKIT.glob("lib*/libnvrtc.so.1?")).suffix
        # CUPTI_ERROR_INSUFFICIENT_PRIVILEGES
        refusal = "int cuptiProfilerInitialize(void* params) { return 35; }"
        put_library(here, refusal, libraries / f"libcupti.so{major}")
    words = ["--pattern", "read", "--mode", "cg", "--size", "l1", "--counters"]
    done = here.run("gbench", "--json", *words)
    assert ("NVreg_RestrictProfilingToAdminUsers=0" if is_refused else "cuda-cupti") in done.stderr
    cells = cells_of(json.loads(done.stdout)).values()
    assert [(cell["median"] > 0, cell["counters"]) for cell in cells] == [(True, None)] * 2


def test_throttling_is_flagged(machine, here):
    nvml = """
        int nvmlInit_v2(void) { return 0; }
        int nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** gpu) { return 0; }
        int nvmlDeviceGetCurrentClocksEventReasons(void* gpu, long long* bits) {
          return *bits = 4, 0;
        }"""
    put_library(here, nvml, here.home / "libnvidia-ml.so.1")
    here.env["LD_LIBRARY_PATH"] = f"{here.home}:{here.env.get('LD_LIBRARY_PATH', here.home)}"
    report = here.json("gbench", "--pattern", "read", "--mode", "cg", "--size", "l1")
    assert report["rows"][0]["throttled"] == "power cap"
    assert "throttled during read, L1" in report["summary"][-1]


def test_the_probe_agrees_with_what_nvidia_documents(machine):
    report = machine.json("gbench", "probe", "--samples", "3")
    figures = {figure["name"]: figure["median"] for figure in report["figures"]}
    assert (figures["line_size"], figures["sector_size"]) == (128, 32)
    assert figures["l2_size"] == pytest.approx(report["device"]["l2_bytes"], rel=0.15)
    answers = {finding["name"]: finding["answer"] for finding in report["findings"]}
    assert answers["l1_and_texture_share_storage"]
    assert answers["l1_shared_within_sm"]
    assert not answers["l1_shared_between_sms"]
    assert answers["l2_shared_between_sms"]
    assert answers["l2_survives_launch"]


def test_memory_runs_every_policy(machine):
    cells = cells_of(machine.json("gbench", "memory", "--samples", "3"))
    assert {"cuMemAlloc", "lazy", "lfu", "fewest_evictions"} < {mode for _, _, mode in cells}
    # Going round more than fits, the least recently used is always the next one needed.
    assert cells["cyclic", "128.0 MiB", "lru"]["note"].startswith("0% ")
    assert not cells["cyclic", "128.0 MiB", "mru"]["note"].startswith("0% ")


def test_a_wrong_device_is_named(machine):
    assert "no GPU number 999" in machine.error("gbench", "--device", "999", status=2)
