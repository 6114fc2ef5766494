"""One thread compiles through the cache while another forks children that do not exec."""

import pytest

from harness import BUILD, REPOSITORY, TOOLKIT
from running import needs_preload

pytestmark = needs_preload

NVRTC = next(TOOLKIT.glob("lib*/libnvrtc.so.1?"))
KERNELS = 12


def build(machine, *flags):
    source = REPOSITORY / "tests/preload/forking_host.cpp"
    command = ["c++", "-std=c++20", f"-I{TOOLKIT}/include", source, "-o", "host", *flags]
    machine.finish(machine.spawn(command))
    return machine.work / "host"


@pytest.mark.parametrize("how", ["fork", "_Fork", "slow-fork"])
def test_under_run(here, how):
    host = build(here, NVRTC, f"-Wl,-rpath,{NVRTC.parent}")
    for store in ("recording", "replaying"):
        here.env["GCACHE_DIR"] = here.root / store
        done = here.run("run", "-q", "--cache", "app.jkt", "--", host, how, str(KERNELS))
        assert (done.stdout, done.stderr) == (b"", "")
        assert here.status()["errors"] == 0
    assert (here.status()["misses"], len(here.names("app.jkt"))) == (0, KERNELS)


def test_in_a_program_that_uses_the_library(here):
    library = next(BUILD.glob("lib*/libgcache.so"))
    flags = ["-DUSE_LIBRARY", f"-I{REPOSITORY}/libgcache/include", f"-Wl,-rpath,{library.parent}"]
    done = here.finish(here.spawn([build(here, library, *flags), "fork", str(KERNELS)]))
    assert (done.stdout, done.stderr) == (b"", "")
    assert [here.status()[name] for name in ("entries", "errors")] == [KERNELS, 0]
