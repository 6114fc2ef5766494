"""The launcher in a real build."""

import pytest

from launching import build_project, configure_project


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_clean_rebuild_hits_and_leaves_nothing_to_do(here, generator):
    configure_project(here, generator, 90)
    assert build_project(here)[0] == (0, 2, 0)
    assert build_project(here, "--clean-first")[0] == (2, 0, 0)
    totals, printed = build_project(here)
    assert totals == (0, 0, 0)
    assert generator != "Ninja" or b"no work to do" in printed
    # The dependency files that the hits wrote know of the header.
    (here.work / "project/square.cuh").touch()
    assert build_project(here)[0] == (2, 0, 0)
