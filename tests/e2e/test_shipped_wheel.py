"""The wheel, in virtual environments whose only toolkit is NVIDIA's own wheels."""

import json
import re
import shutil

import pytest

from harness import REPOSITORY, SORT_KERNEL
from running import HIT, MISS, cached
from shipped import call, package

COMPILE = """
from cuda.bindings import nvrtc
_, program = nvrtc.nvrtcCreateProgram(b"__global__ void k() {}", b"k.cu", 0, [], [])
print(int(nvrtc.nvrtcCompileProgram(program, 0, [])[0]), nvrtc.nvrtcGetPTXSize(program)[1] > 9)
"""
NOTEBOOK = """
import sys, jupyter_client
manager, client = jupyter_client.manager.start_new_kernel()
for cell in sys.argv[1:]:
    if cell == "restart":
        manager.restart_kernel()
        client.wait_for_ready(60)
    else:
        assert client.execute_interactive(cell, timeout=60)["content"]["status"] == "ok"
manager.shutdown_kernel()
"""


def environment(folder, *requirements):
    call("/usr/bin/python3", "-m", "venv", folder)
    call(folder / "bin/pip", "install", "--quiet", "--no-compile", *requirements)
    return folder


@pytest.fixture(scope="module")
def cuda13(tmp_path_factory):
    clients = ["cuda-toolkit==13.0.*", "cuda-bindings==13.0.3", "ipykernel", "auditwheel"]
    folder = environment(tmp_path_factory.mktemp("cuda13"), f"{package('.whl')}[cuda13]", *clients)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def cuda12(tmp_path_factory):
    folder = environment(tmp_path_factory.mktemp("cuda12"), f"{package('.whl')}[cuda12]")
    yield folder
    shutil.rmtree(folder)


def activate(folder, *machines):
    for machine in machines:
        machine.program = ["gcache"]
        machine.env["PATH"] = f"{folder}/bin:/usr/bin:/bin"
        for name in ("CUDA_HOME", "LD_LIBRARY_PATH"):
            machine.env.pop(name, None)


def test_auditwheel_confirms_the_tag(cuda13):
    verdict = " ".join(call(cuda13 / "bin/auditwheel", "show", package(".whl")).split())
    assert f'platform tag: "{package(".whl").stem.split("-")[-1]}"' in verdict
    assert "manylinux_2_28" in package(".whl").name


@pytest.mark.parametrize("wheels", ["cuda12", "cuda13"])
def test_compile_finds_nvrtc_ptxas_and_the_headers_in_the_wheels(request, here, wheels):
    folder = request.getfixturevalue(wheels)
    activate(folder, here)
    # A conda environment often has NVRTC without the headers and ptxas.
    here.copy_toolkit(here.root / "conda")
    (here.root / "conda/include").unlink()
    here.env["CONDA_PREFIX"] = here.env.pop("CUDA_HOME")
    assert f"{folder}/lib/python3" in here.run("doctor").stdout.decode()
    for options in ([], ["--ld-mode", "cg"]):
        words = ["compile", SORT_KERNEL, "--arch=sm_90", "-o", "k.cubin", *options]
        assert [here.json(*words)[0]["outcome"] for _ in range(2)] == ["miss", "hit"]
        assert here.read("k.cubin").startswith(b"\x7fELF")


@pytest.mark.parametrize("wheels", ["cuda12", "cuda13"])
def test_retarget_uses_them_too(request, here, there, wheels):
    activate(request.getfixturevalue(wheels), here, there)
    here.run("compile", SORT_KERNEL, "--arch=sm_90")
    here.run("save", "k.jkt")
    here.run("retarget", "k.jkt", "--arch=sm_80", "-o", "fleet.jkt")
    there.run("load", here.work / "fleet.jkt")
    assert there.json("compile", SORT_KERNEL, "--arch=sm_80")[0]["outcome"] == "hit"


def test_it_can_be_installed_into_a_plain_directory(here, cuda13):
    target = here.root / "target"
    call(cuda13 / "bin/pip", "install", "--quiet", "--target", target, package(".whl"))
    (target / "nvidia").symlink_to(next(cuda13.glob("lib/*/site-packages/nvidia")))
    activate(target, here)
    assert f"{target}/nvidia/cu13" in here.run("doctor").stdout.decode()


def test_run_records_and_replays(here, there, cuda13):
    activate(cuda13, here, there)
    file = ["--cache", here.work / "app.jkt"]
    program = ["python", "-c", COMPILE]
    assert [cached(machine, program, *file) for machine in (here, there)] == [MISS, HIT]


def restarting_lines():
    manual = (REPOSITORY / "man/gcache-run.1.md").read_text()
    return re.search(r"```python\n(import os, sys\n.*?)```", manual, re.DOTALL)[1]


def test_a_server_restarts_itself_under_gcache(here, there, cuda13):
    activate(cuda13, here, there)
    for machine in (here, there):
        machine.write("server.py", restarting_lines() + COMPILE)
        assert machine.finish(machine.spawn(["python", "server.py"])).stdout == b"0 True\n"
        if machine is here:
            shutil.copy(here.work / "app.jkt", there.work)
    assert [there.status()[name] for name in ("hits", "misses")] == [1, 0]


def test_a_notebook_restarts_its_kernel_under_gcache(here, cuda13):
    activate(cuda13, here)
    manual = (REPOSITORY / "man/gcache-run.1.md").read_text()
    first_cell = re.search(r"`(%%writefile .*?)`", manual)[1] + "\n" + restarting_lines()
    cells = [first_cell, "restart", COMPILE, "restart", COMPILE]
    done = here.finish(here.spawn(["python", "-c", NOTEBOOK, *cells]))
    assert done.stdout.count(b"0 True\n") == 2
    assert [here.status()[name] for name in ("hits", "misses")] == [1, 1]
    assert here.names("app.jkt") == ["k.cu"]


def test_pip_installs_from_the_sources_and_removes_it_again(tmp_path):
    folder = environment(tmp_path / "venv", REPOSITORY)
    version = call(folder / "bin/gcache", "--version").split()[-1]
    listed = json.loads(call(folder / "bin/pip", "list", "--format=json"))
    assert {"name": "gcache", "version": version} in listed
    call(folder / "bin/pip", "uninstall", "--yes", "gcache")
    assert [path for path in folder.rglob("*") if "gcache" in path.name and path.is_file()] == []
