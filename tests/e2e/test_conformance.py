"""Real programs that need no GPU, under `gcache run`. conformance.py states their counts."""

import pytest

from conformance import WITHOUT_GPU, each_of, started
from harness import REPOSITORY, SANITIZED, TOOLKIT

CLIENTS = REPOSITORY / "build/clients"
NVRTC_13 = next(TOOLKIT.glob("lib*/libnvrtc.so.13"), None)
pytestmark = pytest.mark.skipif(
    SANITIZED or not NVRTC_13 or not (CLIENTS / "ready").exists(),
    reason="needs the clients of scripts/test, CUDA 13, and a build without sanitizers",
)


@pytest.fixture(scope="module")
def suite(request):
    env = {"CUDA_PATH": TOOLKIT, "LD_LIBRARY_PATH": NVRTC_13.parent}
    with started(request, "no_gpu", CLIENTS / "bin/python", env) as suite:
        yield suite


@each_of(WITHOUT_GPU)
def test_all_runs_agree_and_give_the_stated_counts(suite, program):
    suite.check(program)
