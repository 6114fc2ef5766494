"""Programs that change their own process between compiles, as daemons do."""

import pytest

from harness import TOOLKIT
from running import build_c, needs_preload

pytestmark = needs_preload

NVRTC = next(TOOLKIT.glob("lib*/libnvrtc.so.1?"))
PROGRAM = r"""
#include <fcntl.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void compile(const char* text) {
  nvrtcProgram program;
  size_t size = 0;
  nvrtcCreateProgram(&program, text, "k.cu", 0, 0, 0);
  int result = nvrtcCompileProgram(program, 0, 0);
  nvrtcGetPTXSize(program, &size);
  printf("%d %zu\n", result, size);
}

int main() {
  BEFORE;
  compile("__global__ void first() {}");
  BETWEEN;
  compile("__global__ void second(int* out) { *out = 2; }");
  for (int stream = 0; stream < 3; ++stream) printf("%d\n", fcntl(stream, F_GETFD));
}
"""


@pytest.mark.parametrize(
    ("before", "between"),
    [("", "clearenv()"), ("close(0), close(2)", ""), ("", "close(0), close(2)")],
)
def test_it_is_cached_and_sees_no_difference(here, before, between):
    flags = [f"-I{TOOLKIT}/include", f"-DBEFORE={before}", f"-DBETWEEN={between}"]
    program = build_c(here, "daemon", PROGRAM, *flags, libraries=[NVRTC])
    plain = here.finish(here.spawn([program])).stdout
    for _ in range(2):
        assert here.run("run", "--", program).stdout == plain
    assert [here.status()[name] for name in ("hits", "misses", "errors")] == [2, 2, 0]
