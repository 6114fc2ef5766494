"""What a killed gcache leaves is removed by a later one, and nothing else is."""

import os
import signal
import subprocess
import time

import pytest

from harness import GCACHE, wait_until
from launching import script, set_up

DAY = 24 * 60 * 60
NEW_PID_NAMESPACE = ["unshare", "--pid", "--kill-child", "--mount-proc"]
needs_pid_namespaces = pytest.mark.skipif(
    subprocess.run([*NEW_PID_NAMESPACE, "true"], capture_output=True).returncode != 0,
    reason="PID namespaces are not allowed here",
)


@pytest.fixture
def temporary(here):
    set_up(here)
    here.env["TMPDIR"] = here.root / "tmp"
    here.env["TMPDIR"].mkdir()
    return here.env["TMPDIR"]


def age(directory, seconds):
    then = time.time() - seconds
    for path in directory.rglob("*"):
        os.utime(path, (then, then), follow_symlinks=False)


def sweep(machine):
    """Any miss does."""
    machine.write("new.c", f"long now = {time.time_ns()};")
    machine.run("gcc", "-c", "new.c")


def start_run(machine, commands=":"):
    """Returns a run that lasts until its input ends, and a file in its temporary directory."""
    write = 'mkdir -p "$CUPY_CACHE_DIR"; cd "$CUPY_CACHE_DIR"; touch k'
    program = ["sh", "-c", f'{write}; {commands}; echo "$PWD/k"; cd /; read _ || true']
    process = machine.start("run", "-q", "--cold", "--", *program, start_new_session=True)
    return process, process.stdout.readline().decode().strip()


def kill(machine, process):
    os.killpg(process.pid, signal.SIGKILL)
    machine.finish(process, -signal.SIGKILL)


def test_only_the_directories_of_a_killed_run_are_removed(here, temporary):
    dead, dead_file = start_run(here)
    live, live_file = start_run(here)
    kill(here, dead)
    users = [temporary / name for name in ("gcache-abc123", "gcache-frameworks-abc123")]
    for directory in users:
        directory.mkdir()
    age(temporary, 2 * DAY)
    assert os.path.exists(dead_file)
    sweep(here)
    assert (os.path.exists(dead_file), os.path.exists(live_file)) == (False, True)
    here.finish(live)
    assert sorted(temporary.iterdir()) == users


def test_a_directory_stays_while_a_descendant_uses_it(here, temporary):
    os.mkfifo(fifo := here.work / "fifo")
    # It has only its working directory to show for it.
    process, file = start_run(here, f"(setsid env -i cat {fifo} >/dev/null 2>&1 &)")
    with fifo.open("w"):
        kill(here, process)
        age(temporary, 2 * DAY)
        sweep(here)
        assert os.path.exists(file)

    def is_swept():
        age(temporary, 120)
        sweep(here)
        return not any(temporary.iterdir())

    wait_until(is_swept)


@needs_pid_namespaces
def test_another_pid_namespace_waits_for_the_lock_and_for_a_quiet_day(here, temporary):
    process, file = start_run(here)
    here.wrapper = NEW_PID_NAMESPACE
    age(temporary, 2 * DAY)
    sweep(here)
    assert os.path.exists(file)
    kill(here, process)
    os.utime(file)
    sweep(here)
    assert os.path.exists(file)
    age(temporary, 2 * DAY)
    sweep(here)
    assert not any(temporary.iterdir())


def test_claims_that_others_could_have_written_are_ignored(here, temporary):
    process, file = start_run(here)
    kill(here, process)
    (claims,) = temporary.glob(".gcache-claims-*")
    claims.chmod(0o777)
    age(temporary, 2 * DAY)
    sweep(here)
    assert os.path.exists(file)


def test_the_next_shell_saves_the_store_of_a_killed_one(here, temporary):
    here.write("a.c", "int a;")
    here.env["SHELL"] = script(here, "shell", f"{GCACHE} gcc -c a.c; echo compiled; read _")
    process = here.start("shell", "a.jkt", start_new_session=True)
    assert process.stdout.readline() == b"compiled\n"
    kill(here, process)
    here.env["SHELL"] = "/bin/true"
    age(temporary, 30 * DAY)
    here.run("shell", "other.jkt")
    assert here.names("other.jkt") == []
    assert "killed" in here.run("shell", "a.jkt").stderr
    assert here.names("a.jkt") == ["a.c"]
    assert not any(temporary.iterdir())


def test_the_store_of_a_shell_that_could_not_be_saved_is_never_swept(here, temporary):
    here.write("gone/a.c", "int a;")
    here.env["SHELL"] = script(here, "shell", f"{GCACHE} gcc -c gone/a.c; rm -r gone")
    store = here.error("shell", "gone/a.jkt").split("is kept in ")[1]
    age(temporary, 30 * DAY)
    sweep(here)
    here.env["GCACHE_DIR"] = store
    assert here.names() == ["a.c"]


def test_the_intermediate_files_of_a_killed_nvcc_are_removed(here, temporary):
    os.mkfifo(here.work / "never.h")
    here.write("k.cu", '#include "never.h"')
    process = here.start("nvcc", "-c", "k.cu", start_new_session=True)
    with (here.work / "never.h").open("w"):
        wait_until(lambda: any(claim.stat().st_size for claim in temporary.glob(".gcache-*/*")))
        kill(here, process)
    ours = set(temporary.glob("tmpxft_*"))
    (others := temporary / "tmpxft_ffffffff_00000000").touch()
    age(temporary, 3600)
    sweep(here)
    assert ours
    assert ours < set(temporary.iterdir())
    age(temporary, 2 * DAY)
    sweep(here)
    assert list(temporary.iterdir()) == [others]
