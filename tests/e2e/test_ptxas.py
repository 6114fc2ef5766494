"""`gcache ptxas`, and ptxas under `gcache run`."""

import os
import shutil
import sys

import pytest

from harness import SANITIZED, TOOLS, kernel
from running import HIT, MISS, cached

PTXAS = shutil.which("ptxas", path=TOOLS)
pytestmark = pytest.mark.skipif(not PTXAS, reason="the toolkit has no ptxas")


def put_ptx(machine, name, value="1", *options):
    machine.write("k.cu", kernel(value))
    machine.write(name, machine.plain("k.cu", options, emit="ptx")[0])


def assemble(machine, source, *options, program=PTXAS, status=0, output=None):
    """Checks the launcher against plain ptxas, and returns the outcome."""
    words = [program, "-arch=sm_90", *options, source, "-o", output or f"{source}.cubin"]
    output = machine.work / words[-1]
    expected = machine.finish(machine.spawn(words), status)
    code = output.read_bytes() if status == 0 else None
    output.unlink(missing_ok=True)
    done = machine.run(*words, status=status)
    assert (done.stdout, done.stderr) == (expected.stdout, expected.stderr)
    assert (output.read_bytes() if output.exists() else None) == code
    return machine.json("why")[-1]["outcome"]


def test_only_the_text_the_options_and_the_environment_count(here):
    put_ptx(here, "first.ptx")
    put_ptx(here, "là bas/second.ptx")
    assert [assemble(here, "first.ptx"), assemble(here, "là bas/second.ptx")] == ["miss", "hit"]
    assert assemble(here, "first.ptx", "-O0") == "miss"
    put_ptx(here, "first.ptx", "2")
    assert assemble(here, "first.ptx") == "miss"
    here.env["CAN_FINALIZE_DEBUG"] = "0"  # one that ptxas 13 asks for, and 12 does not
    is_heeded = b"CAN_FINALIZE_DEBUG" in (TOOLS / "ptxas").read_bytes()
    assert assemble(here, "first.ptx") == ("miss" if is_heeded else "hit")
    assert set(here.names()) == {"k"}


def test_short_names_that_the_cubin_has_by_chance(here):
    def outcome(directory, source, output):
        put_ptx(here, f"{directory}/{source}")
        place = here.work / directory
        return assemble(here, str(place / source), output=place / output)

    assert [outcome("one", "p.ptx", "o"), outcome("two", "q.ptx", "o")] == ["miss", "hit"]
    assert [outcome("one", "k", "e"), outcome("two", "k", "e")] == ["miss", "hit"]


def test_a_warning_that_names_the_input_pins_its_path(here):
    here.write("k.cu", 'extern "C" __global__ void k(double* out) { *out *= 3; }')
    names = ["first.ptx", "first.ptx", "other/first.ptx", "second.ptx", "other/first.ptx"]
    for name in names:
        here.write(name, here.plain("k.cu", emit="ptx")[0])
    outcomes = [assemble(here, name, "-warn-double-usage") for name in names]
    assert outcomes == ["miss", "hit", "miss", "miss", "hit"]


def test_a_temporary_file_of_its_own_is_no_side_effect(here):
    here.env["TMPDIR"] = here.home
    here.write("empty.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n")
    assert assemble(here, "empty.ptx") == "miss"
    del here.env["TMPDIR"]
    assert assemble(here, "empty.ptx") == "hit"


def test_the_date_of_a_source_counts_with_line_information(here):
    put_ptx(here, "first.ptx", "1", "-lineinfo")
    assert [assemble(here, "first.ptx", "-lineinfo") for _ in range(2)] == ["miss", "hit"]
    os.utime(here.work / "k.cu", (1, 1))
    assert assemble(here, "first.ptx", "-lineinfo") == "miss"


def test_another_ptxas_behind_the_same_path_is_a_miss(here):
    put_ptx(here, "first.ptx")
    copy = shutil.copy(PTXAS, here.work / "ptxas")
    assert [assemble(here, "first.ptx", program=program) for program in (PTXAS, copy)] == [
        "miss",
        "hit",
    ]
    with open(copy, "ab") as file:
        file.write(b"patched")
    assert assemble(here, "first.ptx", program=copy) == "miss"


@pytest.mark.parametrize("words", [["--options-file=options"], ["-optf", "options"]])
def test_a_file_of_options_is_an_input(here, words):
    put_ptx(here, "first.ptx")
    outcomes = []
    for date, options in enumerate(("-O0", "-O0", "-O3")):
        os.utime(here.write("options", options), (date, date))
        outcomes.append(assemble(here, "first.ptx", *words))
    assert outcomes == ["miss", "hit", "miss"]


def test_a_hit_repeats_the_log(here):
    put_ptx(here, "first.ptx")
    logs = [here.run(PTXAS, "-v", "-arch", "sm_90", "first.ptx").stderr for _ in range(2)]
    assert "registers" in logs[0]
    assert (logs[1], here.status()["hits"]) == (logs[0], 1)
    assert here.read("elf.o").startswith(b"\x7fELF")


def test_what_depends_on_a_name_or_is_hidden_is_not_stored(here):
    put_ptx(here, "debug.ptx", "1", "-G")
    here.run(PTXAS, "-g", "-arch=sm_90", "debug.ptx")
    assert "debug information" in here.why()
    here.write("broken.ptx", "nonsense")
    assert assemble(here, "broken.ptx", status=255) == "uncached"
    put_ptx(here, "first.ptx")
    wrapper = here.write("ptxas", f'#!/bin/sh\nexec "{PTXAS}" "$@"\n')
    wrapper.chmod(0o755)
    assert assemble(here, "first.ptx", program=wrapper) == "uncached"
    assert here.names() == []


def test_a_question_is_no_compile(here):
    assert b"release" in here.run(PTXAS, "--version").stdout
    assert here.json("why") == []


@pytest.mark.skipif(SANITIZED, reason="a program without sanitizers cannot load this library")
@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run(words)",
        "os.waitpid(os.posix_spawn(words[0], words, os.environ), 0)",
        "os.system(shlex.join(words))",
    ],
)
def test_under_run_however_it_is_started(here, there, start):
    script = f"""
import os, shlex, shutil, subprocess, tempfile
subprocess.run([{PTXAS!r}, "--version"])
with tempfile.NamedTemporaryFile(suffix=".ptx") as source, tempfile.NamedTemporaryFile() as out:
    shutil.copy("first.ptx", source.name)
    words = [{PTXAS!r}, "--gpu-name=sm_90", "-lineinfo", source.name, "-o", out.name]
    {start}
    print(out.read())
"""
    for machine, totals in [(here, MISS), (there, HIT)]:
        put_ptx(machine, "first.ptx")
        command = [sys.executable, "-c", script]
        assert cached(machine, command, "--cache", here.work / "app.jkt") == totals
