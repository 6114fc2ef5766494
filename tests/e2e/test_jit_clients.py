"""The real frameworks that start nvcc: a recording hits with another HOME and environment."""

import json
import shutil

import pytest

from harness import REPOSITORY, SANITIZED, TOOLS

PROGRAMS = REPOSITORY / "tests/frameworks"
CLIENTS = REPOSITORY / "build/clients"
PACKAGES = next(CLIENTS.resolve().glob("lib/*/site-packages"), CLIENTS)
pytestmark = pytest.mark.skipif(
    SANITIZED or not (PACKAGES / "tilelang").exists() or not (TOOLS.parent / "include").exists(),
    reason="needs the clients of scripts/test, NVIDIA's layout of a toolkit, and no sanitizers",
)
MOVED = ("FLASHINFER_WORKSPACE_BASE", "TORCH_EXTENSIONS_DIR", "TVM_FFI_CACHE_DIR")
MOVED += ("TILELANG_CACHE_DIR", "XDG_CACHE_HOME", "TMPDIR")


def install_anew(packages):
    """Makes an environment whose headers and sources are other files, with other dates."""

    def link_all(source, target):
        target.mkdir(parents=True, exist_ok=True)
        for path in source.iterdir():
            if not (target / path.name).exists():
                (target / path.name).symlink_to(path)

    for name in ("flashinfer", "tvm_ffi", "torch/include"):
        shutil.copytree(PACKAGES / name, packages / name, copy_function=shutil.copy)
    for name in ("torch", "."):
        link_all(PACKAGES / name, packages / name)


def test_a_new_container_compiles_nothing(machines, tmp_path):
    recorder, replayer = machines("recorder"), machines("a-replayer-with-a-longer-name")
    for variable in MOVED:
        recorder.env[variable] = recorder.root / "cold" / variable
        recorder.env[variable].mkdir(parents=True)
    packages = replayer.root / "venv/lib/python3/site-packages"
    install_anew(packages)
    (replayer.root / "link").symlink_to("venv")
    replayer.env["PYTHONPATH"] = linked = replayer.root / "link/lib/python3/site-packages"

    # Without bytecode, importing takes most of the time.
    bytecode = tmp_path / "bytecode"
    for path in (PACKAGES, linked):
        (bytecode / path.relative_to("/")).parent.mkdir(parents=True)
        (bytecode / path.relative_to("/")).symlink_to(bytecode, target_is_directory=True)
    printed, totals = [], []
    for machine, more in [(recorder, []), (replayer, ["--read-only", "--require-hits"])]:
        machine.env |= {"PYTHONPYCACHEPREFIX": bytecode, "FLASHINFER_NO_DOWNLOAD": "1"}
        machine.env["PATH"] = f"{CLIENTS}/bin:{TOOLS}:/usr/bin:/bin"
        shutil.copy(PROGRAMS / "jit_builds.py", machine.work / "app.py")
        options = ["--no-frameworks", "--json", "--cache", tmp_path / "app.jkt", *more]
        done = machine.run("run", *options, "--", "python", "app.py", tmp_path / "app")
        printed.append([line for line in done.stdout.split(b"\n") if line.startswith(b"built")])
        summary = json.loads(done.stderr.splitlines()[-1])
        totals.append((summary["hits"], summary["misses"], summary["uncached"]))
    assert totals == [(0, 7, 0), (7, 0, 0)], replayer.json("why")
    assert printed[0] == printed[1]
    assert len(printed[0]) == 5
