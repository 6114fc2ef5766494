"""Objects that came out of the cache, run on a GPU."""

import pytest

from launching import build_project, configure_project, launched, set_up


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_program_built_from_another_checkouts_file_runs(gpu, here, there, generator):
    for machine in (here, there):
        configure_project(machine, generator, gpu.arch.removeprefix("sm_"))
    build_project(here)
    here.run("save", "ci.jkt")
    there.run("load", here.work / "ci.jkt")
    assert build_project(there)[0] == (2, 0, 0), there.why()
    assert there.finish(there.spawn(["build/sum"])).stdout == b"285\n"


def test_native_stands_for_the_gpu_that_is_there(gpu, here):
    set_up(here)
    assert launched(here, "-cubin", "k.cu", "-arch=native", times=2) == ["miss", "hit"]
    here.env["CUDA_VISIBLE_DEVICES"] = ""
    assert launched(here, "-cubin", "k.cu", "-arch=native") == "miss"
    assert "-arch=native" in here.why()
