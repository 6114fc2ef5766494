"""Nothing holds a program up for long: no stopped writer, and no dead server."""

import contextlib
import fcntl
import json
import os
import signal
import time

import pytest

from hangs import children_of
from harness import BUILD, TOOLKIT, kernel, wait_until
from remotes import faulty, warnings_in
from running import build_c, needs_preload

pytestmark = needs_preload

NVRTC = next(TOOLKIT.glob("lib*/libnvrtc.so.1?"))
CLIENT = [BUILD / "tests/client_linked", "plain", NVRTC, "k.cu", "-arch=sm_90"]


@pytest.fixture(autouse=True)
def _source(here):
    here.write("k.cu", kernel())


@contextlib.contextmanager
def suspended_save(machine):
    source = "#include <signal.h>\nint fdatasync(int file) { return raise(SIGSTOP); }"
    machine.env["LD_PRELOAD"] = build_c(machine, "pause.so", source, "-shared")
    save = machine.start("save", "app.jkt")
    del machine.env["LD_PRELOAD"]
    os.waitpid(save.pid, os.WUNTRACED)
    try:
        yield
    finally:
        save.send_signal(signal.SIGCONT)
    machine.finish(save)


def test_run_gives_up_behind_a_suspended_writer(here):
    with suspended_save(here):
        (warning,) = warnings_in(here.run("run", "--cache", "app.jkt", "--", *CLIENT))
    assert "another writer has it and has made no progress" in warning
    assert here.names("app.jkt") == []


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_run_answers_a_signal_while_it_waits(here, stop):
    def restore():
        signal.signal(stop, signal.SIG_DFL)

    with suspended_save(here):
        run = here.start("run", "--cache", "app.jkt", "--", *CLIENT, preexec_fn=restore)
        run.stdout.read(1)
        wait_until(lambda: children_of(run.pid, run.pid) == [])
        run.send_signal(stop)
        assert "stopped before the cache was written" in here.finish(run, -stop).stderr


def stall_in_the_body(it):
    it.reply(200, b"\x57\x2a\x4d\x18", 1 << 20)
    it.server.closing.wait()


def trickle(it):
    it.reply(200, b"", 1 << 20)
    while not it.server.closing.wait(0.05):
        it.wfile.write(b"x")


@pytest.mark.parametrize(
    "behave",
    [lambda it: it.server.closing.wait(), stall_in_the_body, trickle],
    ids=["silent", "stalled", "trickling"],
)
def test_a_dead_url_costs_the_start_one_time_out(here, behave):
    here.env["GCACHE_REMOTE_TIMEOUT"] = "500ms"
    with faulty(behave) as server:
        done = here.run("run", "--cache", f"{server.url}/app.jkt", "--", *CLIENT)
    assert server.calls == [("GET", "/app.jkt")]
    (warning,) = warnings_in(done)
    assert "raise GCACHE_REMOTE_TIMEOUT" in warning


def test_a_slow_download_goes_on_for_as_long_as_it_moves(here, there):
    there.write("k.cu", kernel())
    there.run("run", "--cache", "app.jkt", "--", *CLIENT)
    file = there.read("app.jkt")

    def send_slowly(it):
        it.reply(200, b"", len(file))
        for part in range(4):
            time.sleep(0.2)
            it.wfile.write(file[part * len(file) // 4 : (part + 1) * len(file) // 4])

    here.env["GCACHE_REMOTE_TIMEOUT"] = "0.5"
    with faulty(send_slowly) as server:
        here.run("run", "--require-hits", "--cache", f"{server.url}/app.jkt", "--", *CLIENT)


def test_only_the_first_compile_waits_for_a_stopped_holder_of_the_counters(here):
    here.fill("a.cu")
    with open(here.store / "v1/counters", "r+") as counters:
        fcntl.lockf(counters, fcntl.LOCK_EX)
        assert here.compile("a.cu") == "hit"
        source = "#include <stdlib.h>\nint nanosleep() { abort(); }"
        here.env["LD_PRELOAD"] = build_c(here, "impatient.so", source, "-shared")
        assert here.compile("a.cu") == "hit"
    here.compile("a.cu")
    assert here.status()["hits"] == 1


def test_ranks_count_only_what_was_new(machines, here):
    ranks = [machines(f"rank{number}") for number in range(8)]
    # No rank ends before all have started, so each finds the file absent.
    script = '"$@"; touch "$0/$$"; until [ "$(ls "$0" | wc -l)" = 8 ]; do sleep 0.01; done'
    words = ["--json", "--cache", here.work / "app.jkt", "--", "sh", "-c", script, here.home]
    for rank in ranks:
        rank.write("k.cu", kernel())
    running = [rank.start("run", *words, *CLIENT) for rank in ranks]
    closings = [json.loads(here.finish(process).stderr) for process in running]
    assert sorted(closing["added"] for closing in closings) == [0] * 7 + [1]
