"""If a compile works under a limit without gcache, it works with gcache."""

import os
import random
import signal
import subprocess

import pytest

import craft
import launching
from harness import BUILD, GCACHE, SANITIZED, TOOLKIT, kernel, wait_until
from mounts import needs_mounts
from running import build_c
from users import as_user, needs_root, public_machine

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer needs more than these limits allow")

NVRTC = next(TOOLKIT.glob("lib*/libnvrtc.so.1?"))
CLIENT = [BUILD / "tests/client_linked", "plain", NVRTC, "k.cu", "-arch=sm_90"]
PLAIN_NVRTC = [BUILD / "tests/plain_nvrtc", "k.cu", "cubin", "k.cubin", "-arch=sm_90"]
NVCC = ["nvcc", "-c", "h.cpp"]
# For each way to compile: the command without gcache, and what stands for it after `gcache`.
WAYS = {
    "nvcc": (NVCC, NVCC),
    "ptxas": (["ptxas", "-arch=sm_90", "k.ptx", "-o", "k.cubin"],) * 2,
    "compile": (PLAIN_NVRTC, ["compile", "k.cu", "--arch=sm_90"]),
    "run": (CLIENT, ["run", "--", *CLIENT]),
}


def set_up(machine):
    launching.set_up(machine)
    machine.write("k.cu", kernel("VALUE", '#include "value.h"'))
    machine.write("k.ptx", machine.plain("k.cu", emit="ptx")[0])


def result_of(machine, command):
    status, out, _, written = launching.result_of(machine, command)
    for name in written:
        (machine.work / name).unlink()
    return status, out, written


def check_from_the_least(machine, way, limited, least, most, steps):
    """Finds the lowest limit that the plain compile works under, and tries gcache from there."""
    plain, ours = WAYS[way]
    expected = result_of(machine, plain)
    assert expected[0] == 0
    while least < most:
        middle = (least + most) // 2
        if result_of(machine, [*limited(middle), *plain]) == expected:
            most = middle
        else:
            least = middle + 1
    for step in steps:
        machine.env["GCACHE_DIR"] = machine.root / f"store {step}"
        for _ in ("miss", "hit"):
            command = [*limited(least + step), *machine.program, *ours]
            assert result_of(machine, command) == expected, f"{step} above the least, {least}"


@pytest.mark.parametrize("way", WAYS)
def test_descriptors(here, way):
    set_up(here)
    check_from_the_least(here, way, lambda n: ["prlimit", f"--nofile={n}"], 4, 40, range(13))


@pytest.mark.parametrize("way", WAYS)
def test_address_space(here, way):
    set_up(here)
    # gcache's own code takes a few megabytes, in a process that also holds NVRTC.
    steps = [4, 6, 12, 20, 70, 150] if way in ("compile", "run") else [0, 1, 3, 10, 70]
    check_from_the_least(here, way, lambda n: ["prlimit", f"--as={n << 20}"], 1, 1024, steps)


@pytest.mark.parametrize("way", WAYS)
def test_file_size(here, way):
    set_up(here)
    check_from_the_least(here, way, lambda n: ["prlimit", f"--fsize={n << 10}"], 0, 4096, [0, 8])


@needs_root
@pytest.mark.parametrize("way", WAYS)
def test_processes_and_threads(way):
    with public_machine() as machine:
        set_up(machine)
        user = as_user(random.randrange(40_000, 60_000))
        # gcc sleeps for seconds when it cannot start a process, so nvcc gets fewer tries.
        limited = lambda n: ["prlimit", f"--nproc={n}", *user]  # noqa: E731
        check_from_the_least(machine, way, limited, 1, 8, [0, 6] if way == "nvcc" else range(6))


def test_nvcc_is_still_cached_in_400_megabytes(here):
    launching.set_up(here)
    here.program = ["prlimit", "--as=409600000", GCACHE]
    assert launching.launched(here, "-arch=sm_90", "-c", "k.cu", times=2) == ["miss", "hit"]


def test_without_threads_everything_is_still_cached(here):
    set_up(here)
    source = "#include <errno.h>\nint pthread_create() { return EAGAIN; }"
    here.env["LD_PRELOAD"] = build_c(here, "no_threads.so", source, "-shared")
    expected = result_of(here, CLIENT)
    for _ in ("miss", "hit"):
        assert result_of(here, [GCACHE, "run", "--", *CLIENT]) == expected
    here.fill("a.cu", "b.cu")
    large = craft.Entry(b"large", bytes(20 << 20))
    here.run("load", craft.write(here.work / "large.jkt", [large]))
    here.run("save", "a.jkt")
    assert here.json("verify", "a.jkt")["entries"] == 4
    assert [here.status()[name] for name in ("hits", "misses", "errors")] == [1, 3, 0]


@needs_mounts
@pytest.mark.parametrize("way", ["nvcc", "compile", "run"])
def test_inodes(here, way):
    set_up(here)
    (here.root / "disk").mkdir()
    here.env["TMPDIR"] = here.root / "disk"
    script = 'mount -t tmpfs -o nr_inodes=$0 none "$TMPDIR"; GCACHE_DIR=$TMPDIR/store exec "$@"'
    limited = lambda n: ["unshare", "-Urm", "sh", "-ec", script, str(n)]  # noqa: E731
    check_from_the_least(here, way, limited, 1, 30, [0, 1, 3, 250, 257, 260, 300])


def test_a_failure_that_blames_the_source_is_not_tried_again(here):
    launching.set_up(here)
    launching.script(here, "cxx", 'case "$*" in *h.cpp*) echo >> ../tries;; esac; exec g++ "$@"')
    here.write("h.cpp", "junk")
    assert "error" in here.run("nvcc", "-ccbin", "./cxx", "-c", "h.cpp", status=1).stderr
    assert (here.root / "tries").read_text() == "\n"


# Stops its process in the middle of a save, if asked to.
FLOCK = """
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
int flock() { %s }
int fdatasync(int file) { return getenv("PAUSE") ? raise(SIGSTOP) : 0; }
"""


def paused_save(machine, *words):
    machine.env["PAUSE"] = "1"
    process = machine.start("save", *words)
    del machine.env["PAUSE"]
    return process


@pytest.mark.parametrize(
    "flock",
    ["errno = ENOLCK; return -1;", "return 0;"],
    ids=["no locks", "locks that exclude nobody, as with NFS's nolock"],
)
def test_a_save_without_locks_gives_a_whole_file_or_an_error(here, flock):
    here.fill("a.cu")
    here.run("save", "a.jkt")
    here.fill("b.cu")
    here.env["LD_PRELOAD"] = build_c(here, "locks.so", FLOCK % flock, "-shared")
    first = paused_save(here, "a.jkt")
    os.waitpid(first.pid, os.WUNTRACED)
    (draft,) = here.work.glob(".a.jkt.gcache-draft-*")
    second = paused_save(here, "a.jkt")
    if "ENOLCK" in flock:
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(0.3)
    else:
        wait_until(lambda: not draft.exists())
    second.kill()
    second.communicate()
    first.send_signal(signal.SIGCONT)
    here.finish(first, status=0 if "ENOLCK" in flock else 1)
    assert here.json("verify", "a.jkt")["entries"] == (2 if "ENOLCK" in flock else 1)


def test_merges_without_locks_lose_nothing_and_outlast_a_dead_writer(machines, here):
    library = build_c(here, "locks.so", FLOCK % "errno = ENOLCK; return -1;", "-shared")
    here.env["LD_PRELOAD"] = library
    dead = paused_save(here, "a.jkt")
    os.waitpid(dead.pid, os.WUNTRACED)
    dead.kill()
    dead.communicate()
    here.run("save", "a.jkt")
    fleet = [machines(f"m{i}") for i in range(8)]
    for i, machine in enumerate(fleet):
        machine.env["LD_PRELOAD"] = library
        machine.run("load", craft.write(machine.work / "own.jkt", [craft.Entry(b"%d" % i)]))
    for process in [machine.start("save", "--merge", here.work / "a.jkt") for machine in fleet]:
        here.finish(process)
    assert len(here.names("a.jkt")) == 8
    assert not list(here.work.glob(".a.jkt*"))
