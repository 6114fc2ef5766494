"""Forks in a process that has other threads: a host program's, and gcache's own."""

import pytest

import launching
from harness import BUILD, REPOSITORY, TOOLKIT
from running import build_c, needs_preload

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


# Where an allocator without fork handlers could wait for ever, this one leaves a file.
WATCHFUL_ALLOCATOR = """
    #include <errno.h>
    #include <fcntl.h>
    #include <string.h>
    #include <unistd.h>
    void* __libc_malloc(size_t);
    static pid_t gcache;
    __attribute__((constructor)) static void start(void) {
      if (strcmp(program_invocation_short_name, "gcache") == 0) gcache = getpid();
    }
    void* malloc(size_t size) {
      if (gcache) close(creat(getpid() == gcache ? "in-parent" : "in-child", 0600));
      return __libc_malloc(size);
    }"""


@pytest.mark.parametrize(
    ("command", "status"), [("g++ -c h.cpp", 0), ("run -- sleep 0.1", 0), ("run -- missing", 127)]
)
def test_gcaches_own_children_do_not_allocate_before_they_exec(here, command, status):
    launching.set_up(here)
    here.env["LD_PRELOAD"] = build_c(here, "allocator.so", WATCHFUL_ALLOCATOR, "-shared")
    here.run(*command.split(), status=status)
    assert [path.name for path in here.work.glob("in-*")] == ["in-parent"]
