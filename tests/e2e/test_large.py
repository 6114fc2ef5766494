"""An entry that is larger than the memory that gcache may take for it."""

import hashlib
import random
import re
import time
from pathlib import Path

import pytest

import launching
from harness import SANITIZED
from remotes import make_keys

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer's memory is not gcache's")

SIZE = 112 << 20
MOST_BYTES = 100_000_000
COMPILE = ["nvcc", "-c", "large.cpp"]


def peak_of(process):
    try:
        status = Path(f"/proc/{process}/status").read_text()
    except OSError:
        return 0
    return 1024 * sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status)))


def within_memory(machine, *words, most=MOST_BYTES):
    """The peak of the process itself, without that of the compiler which it starts."""
    process = machine.start(*words)
    peak = 0
    while process.poll() is None:
        peak = max(peak, peak_of(process.pid))
        time.sleep(0.002)
    assert machine.finish(process).stderr == ""
    assert 0 < peak < most, words


def digest_of(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "data"
    path.write_bytes(random.Random(0).randbytes(SIZE))
    yield path
    path.unlink()


def compiled(machine, data):
    """Returns the outcome and the object's digest."""
    launching.set_up(machine)
    machine.write("large.cpp", f'asm(".section .rodata\\n.incbin \\"{data}\\"\\n.text");')
    within_memory(machine, *COMPILE)
    made = machine.work / "large.o"
    assert made.stat().st_size > SIZE
    digest = digest_of(made)
    made.unlink()
    return machine.json("why")[-1]["outcome"], digest


def test_the_store_files_and_signatures(here, there, data):
    private, public = make_keys(here.root, "team")
    outcome, digest = compiled(here, data)
    assert [outcome, compiled(here, data)] == ["miss", ("hit", digest)]
    file = here.work / "a.jkt"
    within_memory(here, "save", file, "--sign", private)
    here.fill("a.cu")
    within_memory(here, "save", "--merge", file, "--sign", private, "--trust", public)
    there.env |= {"GCACHE_FILE": file, "GCACHE_TRUST": public}
    assert compiled(there, data) == ("hit", digest)
    del there.env["GCACHE_FILE"]
    within_memory(there, "load", file)
    (large,) = (entry for entry in there.json("list") if entry["compiler"] == "nvcc")
    within_memory(there, "extract", large["id"], "-o", "parts")
    assert [digest_of(path) for path in there.work.glob("parts/*")] == [digest]


@pytest.mark.parametrize("place", ["folder", "s3"], indirect=True)
def test_a_remote(here, there, place, data):
    private, public = make_keys(here.root, "team")
    here.env |= {"GCACHE_REMOTE": place, "GCACHE_SIGN": private}
    there.env |= {"GCACHE_REMOTE": place, "GCACHE_TRUST": public}
    outcome, digest = compiled(here, data)
    assert [outcome, compiled(there, data)] == ["miss", ("hit", digest)]
    peaks = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"GCACHE_REMOTE={place}".encode() in (process / "environ").read_bytes():
                peaks.append(peak_of(process.name))
        except OSError:
            continue
    assert 0 < max(peaks) < MOST_BYTES


def test_damage_far_into_an_entry_is_a_miss(here, data):
    compiled(here, data)
    (entry,) = here.store.rglob("*.entry")
    with open(entry, "r+b") as file:
        file.seek(SIZE - 1000)
        file.write(b"damage")
    assert "damaged" in here.run(*COMPILE).stderr
    assert data.read_bytes()[-2000:] in here.read("large.o")


def test_a_large_cubin_from_nvrtc_and_ptxas(here):
    # The compilers are slow with a larger one.
    size = 34 << 20
    here.write("k.cu", f"__device__ char table[{size}] = {{1}};")
    cubin = hashlib.sha256(here.plain("k.cu")[0]).digest()
    for _ in ("miss", "hit"):
        within_memory(here, "compile", "k.cu", "--arch=sm_90", most=size)
        assert digest_of(here.work / "k.cubin") == cubin
    launching.set_up(here)
    header = ".version 8.0\n.target sm_90\n.address_size 64\n"
    here.write("k.ptx", f"{header}.visible .global .b8 table[{size}] = {{1}};")
    digests = set()
    for _ in ("miss", "hit"):
        within_memory(here, "ptxas", "-arch=sm_90", "k.ptx", "-o", "out.cubin", most=size)
        digests.add(digest_of(here.work / "out.cubin"))
    assert (len(digests), here.status()["hits"]) == (1, 2)
