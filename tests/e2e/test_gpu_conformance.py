"""Real programs that need a GPU, under `gcache run`. conformance.py states their counts."""

import os

import pytest

from conformance import WITH_GPU, each_of, started
from running import needs_preload

pytestmark = needs_preload


@pytest.fixture(scope="module")
def suite(request, gpu):
    with started(request, "gpu", os.environ.get("GCACHE_TEST_PYTHON", "python3"), {}) as suite:
        yield suite


@each_of(WITH_GPU)
def test_all_runs_agree_and_give_the_stated_counts(suite, program):
    suite.check(program)
