""".jkt files: moving entries with them, and refusing bad ones."""

import os
import random
import resource
import shutil
import subprocess

import pytest

import craft
from harness import REPOSITORY, SANITIZED, kernel

DATA = REPOSITORY / "tests/data"


def test_save_replaces_and_the_default_file_accumulates(here):
    for name in ("a.cu", "b.cu"):
        here.run("flush")
        here.fill(name)
        here.run("save")
        here.run("save", "plain.jkt")
        here.run("save", "--merge", "merged.jkt")
    assert here.names("plain.jkt") == ["b.cu"]
    assert here.names("merged.jkt") == ["a.cu", "b.cu"]
    assert here.read("merged.jkt") == (here.home / ".cache.jkt").read_bytes()
    assert [(item["entries"], item["added"]) for item in here.json("load")] == [(2, 1)]


def test_used_leaves_out_what_was_only_loaded(here, there):
    here.fill("a.cu", "b.cu")
    there.run("load", "-", send=here.run("save", "-").stdout)
    there.fill("a.cu", "c.cu")
    there.run("save", "--used", "a.jkt")
    assert there.names("a.jkt") == ["a.cu", "c.cu"]
    there.run("status", "--zero")
    there.fill("b.cu")
    there.run("save", "--used", "a.jkt")
    assert there.names("a.jkt") == ["b.cu"]


def test_merge_is_a_union_down_to_the_bytes(here, there):
    here.fill("a.cu", "both.cu")
    there.fill("both.cu", "z.cu")
    here.run("save", "a.jkt")
    there.run("save", here.work / "b.jkt")
    shutil.rmtree(here.store)
    here.run("merge", "a.jkt", "b.jkt", "-o", "ab.jkt")
    assert here.names("ab.jkt") == ["a.cu", "both.cu", "z.cu"]
    piped = here.run("merge", "b.jkt", "-", "-o", "-", send=here.read("a.jkt")).stdout
    here.run("merge", "a.jkt", "ab.jkt", "-o", "a.jkt")
    assert piped == here.read("ab.jkt") == here.read("a.jkt")
    assert not here.store.exists()


@pytest.mark.skipif(not shutil.which("zstd"), reason="there is no zstd command")
def test_zstd_accepts_it(here):
    here.run("save", "empty.jkt")
    here.fill("a.cu")
    here.run("save", "a.jkt")
    subprocess.run(["zstd", "-tq", "empty.jkt", "a.jkt"], cwd=here.work, check=True)
    data = subprocess.check_output(["zstd", "-dc", "a.jkt"], cwd=here.work)
    assert data.endswith(here.read("out/a.cubin"))


def test_hits_in_place(here, there):
    for machine in (here, there):
        machine.write("k.cu", kernel("V", '#include "v.h"'))
        machine.write("v.h", "#define V 1")
    here.compile()
    file = there.write("a.jkt", here.run("save", "-").stdout)
    assert there.compile(flags=["--from", file]) == "hit"
    assert there.names() == []
    there.write("v.h", "#define V 2")
    assert there.compile(flags=["--from", file]) == "miss"
    assert there.why() == "v.h changed"


@pytest.mark.parametrize("offset", [3, 40, -5])
def test_a_bad_file_in_place_costs_one_warning(here, offset):
    here.fill("a.cu", "b.cu")
    here.write("a.jkt", flipped(here.run("save", "-").stdout, offset))
    here.run("flush")
    done = here.run("compile", "a.cu", "b.cu", "--arch", "sm_90", "--from", "a.jkt")
    assert done.stderr.count("\n") == done.stderr.count("warning: ") == 1
    assert here.read("a.cubin") == here.read("out/a.cubin")


def flipped(content, offset):
    damaged = bytearray(content)
    damaged[offset] ^= 4
    return bytes(damaged)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda sound: b"", "is empty"),
        (lambda sound: sound[:10], "truncated"),
        (lambda sound: sound[:-1], "truncated"),
        (lambda sound: sound + b"\n", "damaged"),
        (lambda sound: flipped(sound, 200), "checksum of the block at byte 24"),
        (lambda sound: flipped(sound, -70), "checksum of its index"),
        (lambda sound: flipped(sound, 16), "newer format version 5"),
        (lambda sound: flipped(sound, 20), "upgrade gcache"),
        (lambda sound: b"MATLAB 5.0 MAT-file" * 20, "not a gcache file"),
        (lambda sound: craft.frame(b"plain zstd"), "not a gcache file"),
    ],
)
def test_a_bad_file_is_refused_and_changes_nothing(here, spoil, cause):
    bad = spoil((DATA / "v1.jkt").read_bytes())
    here.write("bad.jkt", bad)
    here.run("load", craft.write(here.work / "good.jkt", [craft.Entry(b"mine")]))
    before = here.entry_files(), here.status(), here.read("good.jkt")
    commands = [["load"], ["verify"], ["merge", "-o", "good.jkt"], ["prune", "--arch", "sm_70"]]
    for command in commands + ([["save", "--merge"]] if bad else []):
        message = here.error(*command, "bad.jkt")
        assert "bad.jkt" in message
        assert cause in message
    assert cause in here.error("load", "-", send=bad)
    assert (here.entry_files(), here.status(), here.read("good.jkt")) == before
    assert here.read("bad.jkt") == bad
    assert sorted(os.listdir(here.work)) == ["bad.jkt", "good.jkt"]


def random_entries(count, size):
    chance = random.Random(count)
    return (craft.Entry(b"%06d" % i, chance.randbytes(size), milliseconds=i) for i in range(count))


def test_damage_late_in_a_file_loads_none_of_it_and_list_does_not_look(here):
    file = craft.write(here.work / "a.jkt", random_entries(30, 100_000))
    file.write_bytes(flipped(file.read_bytes(), 2_900_000))
    assert len(here.names(file)) == 30
    assert "checksum of the block" in here.error("load", file)
    assert not [path for path in here.store.rglob("*") if path.suffix in (".entry", ".staged")]


def test_each_file_is_loaded_wholly_or_not_at_all(here):
    craft.write(here.work / "large.jkt", random_entries(30, 10_000))
    craft.write(here.work / "small.jkt", [craft.Entry(b"small")])
    here.env["GCACHE_MAX_SIZE"] = "200K"
    assert "GCACHE_MAX_SIZE" in here.error("load", "large.jkt", "small.jkt")
    assert here.names() == ["small"]
    assert "No such file" in here.error("load", "missing.jkt")
    assert here.json("load", "--if-exists", "missing.jkt", "small.jkt")[0]["skipped"]


def test_a_load_that_fits_evicts_only_older_entries(here):
    here.run("load", craft.write(here.work / "old.jkt", random_entries(10, 10_000)))
    here.env["GCACHE_MAX_SIZE"] = "200K"
    entries = [craft.Entry(b"new%02d" % i, random.Random(i).randbytes(10_000)) for i in range(20)]
    (report,) = here.json("load", craft.write(here.work / "new.jkt", entries))
    assert report["evicted"] == 10
    assert here.names() == here.names("new.jkt")


@pytest.mark.parametrize(
    ("entry", "lies", "cause"),
    [
        (craft.Entry(b"k"), {"entry_count": 1_000_001}, "limit of 1000000"),
        (craft.Entry(b"k"), {"entry_count": 1_000_000}, "ends early"),
        (craft.Entry(b"k"), {"index_size": (128 << 20) + 1}, "limit of 134217728"),
        (craft.Entry(b"k"), {"index_size": 128 << 20}, "stated size"),
        (craft.Entry(b"k", listed_size=(2 << 30) + 1), {}, "limit of 2147483648"),
        (craft.Entry(b"k", listed_size=2 << 30), {}, "do not match"),
        (craft.Entry(b"k" * 1025), {}, "limit of 1024"),
        (craft.Entry(b"k", flags=1), {}, "newer gcache"),
    ],
)
def test_sizes_are_refused_before_they_are_believed(here, entry, lies, cause):
    def little_memory():
        if not SANITIZED:  # a sanitizer reserves terabytes
            resource.setrlimit(resource.RLIMIT_DATA, (32 << 20, 32 << 20))

    file = craft.write(here.work / "a.jkt", [entry], **lies)
    assert cause in here.error("verify", file, preexec_fn=little_memory)


def test_an_endless_foreign_stream_is_refused_at_once(here):
    assert "not a gcache file" in here.error("load", "/dev/zero")


def test_prune_a_file(here):
    file = craft.write(here.work / "a.jkt", random_entries(20, 10_000))
    report = here.json("prune", file, "--max-size", "55K")
    assert report["bytes"] == file.stat().st_size <= 55 * 1024
    assert here.names(file) == [f"{i:06}" for i in range(15, 20)]
    emptied = here.run("prune", "-", "--arch", "sm_90", send=file.read_bytes()).stdout
    assert here.json("list", "-", send=emptied) == []


def test_format_version_1_still_opens(here):
    expected = [("fill.cu", ["sm_80"]), ("fill.cu", ["sm_90"]), ("scale.cu", ["compute_90"])]
    shutil.copytree(DATA / "store-v1", here.store)
    listed = here.json("list")
    assert [(entry["name"], entry["archs"]) for entry in listed] == expected
    assert here.json("list", DATA / "v1.jkt") == listed
    assert here.json("verify")["entries"] == here.json("verify", DATA / "v1.jkt")["entries"] == 3
    assert (here.status()["misses"], len(here.json("why"))) == (3, 3)
    assert here.json("save", "--used", "again.jkt")["entries"] == 3
    here.run("flush")
    here.run("load", DATA / "v1.jkt")
    here.run("extract", listed[1]["id"], "-o", ".")
    assert here.read("fill.sm_90.cubin").startswith(b"\x7fELF")
    assert here.read("fill.sm_90.names.txt") == b"fill<float>\t_Z4fillIfEvPT_\n"
