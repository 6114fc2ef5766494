"""Every command counts stages apart from the entries of whole compiles."""

import random
import subprocess

import pytest

import craft


def noise(seed):
    return random.Random(seed).randbytes(10_000)


ENTRIES = [
    craft.Entry(b"a.cu", noise(1), compiler=b"cicc stage", archs=b"compute_80", milliseconds=9000),
    craft.Entry(b"a.cu", noise(2), compiler=b"cicc stage", archs=b"compute_90", milliseconds=9000),
    craft.Entry(b"a.cu", noise(3), compiler=b"nvcc", archs=b"sm_80,sm_90"),
    craft.Entry(b"a.cu", noise(4)),
    craft.Entry(b"a.cu", noise(5), compiler=b"ptxas stage", milliseconds=9000),
]


@pytest.fixture
def loaded(here):
    craft.write(here.work / "all.jkt", ENTRIES)
    (load,) = here.json("load", "all.jkt")
    assert (load["entries"], load["added"], load["stages"]) == (2, 2, 3)
    return here


def counts(report):
    return report["entries"], report["stages"]


def compilers(machine, *words):
    return [entry["compiler"] for entry in machine.json("list", *words)]


@pytest.mark.parametrize("place", [[], ["all.jkt"]])
def test_list_and_verify(loaded, place):
    assert compilers(loaded, *place) == ["nvcc", "nvrtc"]
    assert compilers(loaded, "--all", *place) == [entry.compiler.decode() for entry in ENTRIES]
    assert loaded.run("verify", *place).stdout == b"verified 2 entries and 3 stages\n"


def test_status_and_flush_include_their_bytes(loaded):
    status = loaded.status()
    assert counts(status) == (2, 3)
    assert status["bytes"] > 50_000
    assert b"3 stored, 0 hits, 0 misses" in loaded.run("status").stdout
    assert loaded.json("flush") == {"entries": 2, "stages": 3, "bytes": status["bytes"]}
    assert compilers(loaded, "--all") == []


@pytest.mark.parametrize("command", [["save"], ["merge", "all.jkt", "-o"]])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], (2, 3)),
        (["--no-stages"], (2, 0)),
        (["--compiler=nvcc"], (1, 3)),
        (["--compiler=nvrtc"], (1, 0)),
        (["--compiler=cicc stage"], (0, 2)),
        (["--arch=sm_80"], (1, 1)),
    ],
)
def test_filters(loaded, command, options, expected):
    assert counts(loaded.json(*command, "out.jkt", *options)) == expected
    assert len(compilers(loaded, "--all", "out.jkt")) == sum(expected)


def test_filters_keep_what_has_no_architecture(here):
    names = [b"cudafe++ stage", b"gcc", b"gcc stage", b"triton"]
    craft.write(here.work / "host.jkt", [craft.Entry(b"a", compiler=n, archs=b"") for n in names])
    here.run("merge", "host.jkt", "--arch=sm_90", "-o", "out.jkt")
    assert compilers(here, "--all", "out.jkt") == ["cudafe++ stage", "gcc", "gcc stage"]
    here.run("merge", "host.jkt", "--compiler=gcc", "-o", "out.jkt")
    assert compilers(here, "--all", "out.jkt") == ["gcc", "gcc stage"]


def test_save_merge_counts_what_the_file_held(loaded):
    assert counts(loaded.json("save", "--merge", "--no-stages", "all.jkt")) == (2, 3)


@pytest.mark.parametrize("place", [[], ["all.jkt"]])
def test_prune_by_architecture(loaded, place):
    pruned = loaded.json("prune", "--arch=sm_90", *place)
    assert (pruned["removed_entries"], pruned["removed_stages"], *counts(pruned)) == (1, 2, 1, 1)


def test_a_file_that_must_shrink_loses_its_stages_first(loaded):
    assert counts(loaded.json("prune", "--max-size=25K", "all.jkt")) == (2, 0)


def test_retarget_copies_them_silently(loaded):
    report = loaded.json("retarget", "all.jkt", "--arch=sm_86", "-o", "out.jkt")
    assert [skipped["compiler"] for skipped in report["skipped"]] == ["nvcc", "nvrtc"]
    assert len(compilers(loaded, "--all", "out.jkt")) == 5


def test_a_damaged_stage_is_dropped(loaded):
    next(loaded.store.rglob("*.stage")).write_bytes(b"rubbish")
    loaded.run("verify", status=1)
    assert counts(loaded.status()) == (2, 2)


def test_an_unsigned_stage_spoils_a_signed_file(loaded):
    key = loaded.work / "key.pem"
    subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", key], check=True)
    loaded.run("save", "--no-stages", "--sign", key, "--sign-unverified", "signed.jkt")
    assert "3 stages without a signature" in loaded.run("save", "--merge", "signed.jkt").stderr


@pytest.mark.parametrize("how", ["prune", "load", "load alone"])
def test_a_full_store_gives_up_stages_first(here, how):
    craft.write(here.work / "all.jkt", ENTRIES)
    if how != "load alone":
        here.run("load", craft.write(here.work / "old.jkt", [craft.Entry(b"old.cu", noise(6))]))
    if how == "prune":
        here.run("load", "all.jkt")
    here.env["GCACHE_MAX_SIZE"] = "45K"
    if how == "prune":
        here.run("prune")
    else:
        left_out = "1 stage" if how == "load alone" else "2 stages"
        done = here.run("load", "all.jkt")
        assert f"no room for {left_out}" in done.stdout.decode()
    assert counts(here.status()) == ((2, 2) if how == "load alone" else (3, 1))


def test_load_leaves_out_the_stages_that_exceed_the_limit_on_files(here):
    def named(start, count, compiler):
        return [craft.Entry(b"%04d.cu" % (start + n), compiler=compiler) for n in range(count)]

    here.env["GCACHE_MAX_FILES"] = "1000"
    here.run("load", craft.write(here.work / "old.jkt", named(0, 300, b"nvcc")))
    entries = named(300, 900, b"cicc stage") + named(300, 300, b"nvcc")
    (load,) = here.json("load", craft.write(here.work / "new.jkt", entries))
    status = here.status()
    assert (status["entries"], load["evicted"]) == (600, 0)
    assert 0 < status["stages"] == 900 - load["evicted_stages"]
    assert status["files"] <= 1000
