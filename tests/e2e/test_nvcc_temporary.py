"""Sources in a new temporary directory for each compile, as CuPy gives them to nvcc."""

import pytest

from launching import launched, set_up


@pytest.mark.parametrize(
    ("source", "options", "second"),
    [
        ("__global__ void k(int* x) { *x = 1; }", [], "hit"),
        ('#warning "its path is in this message"\n__global__ void k() {}', [], "hit"),
        ("__device__ char where[] = __FILE__;", [], "miss"),
        ("__global__ void k(int* x) { *x = sizeof __FILE__; }", [], "miss"),
        ("namespace { __global__ void k() {} } void f() { k<<<1, 1>>>(); }", [], "miss"),
        ("__global__ void k(int* x) { *x = 1; }", ["-lineinfo"], "miss"),
    ],
)
def test_it_hits_unless_the_result_depends_on_the_directory(here, source, options, second):
    set_up(here)
    here.env["TMPDIR"] = here.home
    outcomes = []
    for name in ("tmpa1", "tmpb234"):
        here.work = here.home / name
        outcomes.append(launched(here, "--cubin", *options, here.write("kern.cu", source)))
    assert outcomes == ["miss", second]
