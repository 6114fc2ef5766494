"""Signatures, and what `save` and `merge` leave out."""

import subprocess

import pytest

import craft
import launching
from harness import BUILD, REPOSITORY, TOOLKIT, kernel
from remotes import make_keys, warnings_in
from running import HIT, MISS, cached, needs_preload


@pytest.fixture
def keys(here):
    return make_keys(here.root, "team é")


@pytest.fixture
def files(here, keys):
    """Of one entry, k.cu's: signed by the team, by nobody, by another, and altered."""
    here.fill("k.cu")
    paths = {name: here.work / f"{name}.jkt" for name in ("good", "plain", "other", "altered")}
    here.run("save", paths["good"], "--sign", keys[0])
    here.run("save", paths["plain"])
    here.run("save", paths["other"], "--sign", make_keys(here.root, "other")[0])
    cubin = here.read("out/k.cubin")
    craft.alter(paths["good"], paths["altered"], cubin, cubin[:-1] + b"!")
    return paths


@pytest.mark.parametrize(
    ("name", "flaw"),
    [("plain", "is not signed"), ("other", "is signed by another key"), ("altered", "was altered")],
)
def test_every_reader_refuses(there, keys, files, name, flaw):
    file = files[name]
    there.run("verify", file)
    for words in [
        ["load", file], ["list", file], ["verify", file], ["extract", "0", file, "-o", "x"],
        ["prune", file, "--arch=sm_70"], ["merge", files["good"], file, "-o", "x.jkt"],
        ["save", "--merge", file], ["retarget", file, "--arch=sm_80", "-o", "x.jkt"],
        ["shell", file],
    ]:  # fmt: skip
        assert flaw in there.error(*words, "--trust", keys[1])
    there.env["GCACHE_TRUST"] = keys[1]
    assert flaw in there.error("load", file)
    assert (there.names(), list(there.work.iterdir())) == ([], [])

    there.write("k.cu", kernel(sum(b"k.cu")))
    (warning,) = warnings_in(there.run("compile", "k.cu", "--arch=sm_90", "--from", file))
    assert flaw in warning
    assert there.why() == "no trusted key stands behind its entry"


def test_a_signed_file_loads_and_hits_with_or_without_sources(here, there, keys, files):
    here.run("merge", files["good"], "-o", "bare.jkt", "--no-sources")
    assert b"__global__" not in subprocess.check_output(["zstd", "-dc", here.work / "bare.jkt"])
    both = (here.root / "other.pub").read_text() + "# the team\n" + keys[1].read_text()
    there.env["GCACHE_TRUST"] = there.write("both.pem", "\ufeff" + both.replace("\n", "\r\n"))
    there.write("k.cu", kernel(sum(b"k.cu")))
    for file in (files["good"], files["other"], here.work / "bare.jkt"):
        there.run("flush")
        there.run("load", file)
        assert (there.compile(), there.json("verify", file)["signed"]) == ("hit", 1)
    here.run("save", "again.jkt", "--sign", keys[0])
    assert here.read("again.jkt") == files["good"].read_bytes()


def test_a_merge_loses_neither_signatures_nor_sources(here, there, keys, files):
    here.run("merge", files["good"], "-o", "bare.jkt", "--no-sources")
    here.run("merge", "bare.jkt", files["plain"], files["other"], "-o", "all.jkt")
    here.run("merge", files["other"], files["plain"], "bare.jkt", "-o", "turned.jkt")
    assert here.read("all.jkt") == here.read("turned.jkt")
    for key in (keys[1], here.root / "other.pub"):
        here.run("verify", "all.jkt", "--trust", key)
    there.run("load", here.work / "bare.jkt", files["plain"], here.work / "bare.jkt")
    for words in ([here.work / "all.jkt"], []):
        paths = there.json("extract", here.json("list")[0]["id"], *words, "-o", "x")["files"]
        assert any(path.endswith("source.txt") for path in paths)
    here.fill("new.cu")
    (warning,) = warnings_in(here.run("save", "--merge", "all.jkt"))
    assert "1 entry without a signature" in warning


def test_a_key_is_never_overwritten(here, keys):
    key = keys[0].rename(here.work / "key")
    assert "would be overwritten" in here.error("save", "./key", "--sign", key, status=2)
    assert "would be overwritten" in here.error("save", keys[1], status=2)


def test_a_client_without_a_key_leaves_a_signed_entry_in_the_remote(here, there, keys):
    here.env["GCACHE_REMOTE"] = there.env["GCACHE_REMOTE"] = here.home
    here.env["GCACHE_SIGN"] = keys[0]
    here.fill("k.cu")
    for trusted, hits in [(make_keys(there.root, "other")[1], 0), (keys[1], 1)]:
        there.env["GCACHE_TRUST"] = trusted
        there.run("flush")
        there.fill("k.cu")
        assert (there.status()["remote_hits"], there.status()["remote_uploads"]) == (hits, 0)


def test_signing_does_not_launder(here, there, keys, files):
    sign = ["--sign", make_keys(there.root, "own")[0]]
    there.run("load", files["good"])
    for words in (["save", "x.jkt"], ["merge", files["good"], "-o", "x.jkt"]):
        assert "--sign-unverified" in there.error(*words, *sign)
        assert not (there.work / "x.jkt").exists()
    for more in (["--sign-unverified"], ["--trust", keys[1]]):
        there.run("save", "x.jkt", *sign, *more)
        for key in (keys[1], there.root / "own.pub"):
            there.run("verify", "x.jkt", "--trust", key)
    there.run("load", files["good"], "--trust", keys[1])
    there.run("save", "x.jkt", *sign)
    here.run("flush")
    assert "--sign-unverified" in here.error("save", "--merge", files["plain"], *sign)


@pytest.mark.parametrize(("compiler", "source"), [("nvcc", "k.cu"), ("g++", "h.cpp")])
def test_nor_does_a_stage_that_is_reused(here, there, keys, compiler, source):
    def compile_with(macro):
        there.run("status", "--zero")
        there.run(compiler, "-c", source, macro)
        return there.status()["stage_hits"], there.status()["remote_uploads"]

    there.work = here.work
    for machine in (here, there):
        launching.set_up(machine)
    here.run(compiler, "-c", source)
    stages = here.status()["stage_misses"]
    here.run("save", "k.jkt")
    there.run("load", here.work / "k.jkt")
    signed = ["save", "--used", "--no-stages", "x.jkt", "--sign", keys[0]]
    assert compile_with("-DUNUSED") == (stages, 0)
    assert "--sign-unverified" in there.error(*signed)

    there.env |= {"GCACHE_REMOTE": there.home, "GCACHE_SIGN": keys[0]}
    assert compile_with("-DALSO_UNUSED") == (0, 1)
    there.run(*signed)

    # The signer's own stages do serve it, also from the remote.
    there.env["GCACHE_DIR"] = there.root / "empty store"
    assert compile_with("-DUNUSED_TOO") == (stages, 1)
    there.run(*signed)


def test_an_earlier_import_does_not_hit_once_a_key_is_trusted(there, keys, files):
    there.run("load", files["altered"])
    there.write("k.cu", kernel(sum(b"k.cu")))
    there.env["GCACHE_TRUST"] = keys[1]
    assert len(warnings_in(there.run("compile", "k.cu", "--arch=sm_90"))) == 1
    assert there.compile() == "hit"


def test_the_remote_is_checked_entry_by_entry(here, there, keys):
    here.env["GCACHE_REMOTE"] = there.env["GCACHE_REMOTE"] = here.home
    here.fill("unsigned.cu", "unsigned too.cu")
    here.env["GCACHE_SIGN"] = keys[0]
    here.fill("signed.cu")
    there.env |= {"GCACHE_TRUST": keys[1], "GCACHE_REMOTE_READ_ONLY": "1"}
    names = ["unsigned.cu", "unsigned too.cu", "signed.cu"]
    for name in names:
        there.write(name, here.read(name))
    results = [there.run("compile", name, "--arch=sm_90") for name in names]
    assert len(warnings_in(*results)) == 1
    assert [there.status()[name] for name in ("misses", "remote_hits")] == [2, 1]


def test_a_key_that_cannot_be_read_lets_nothing_through(here, there, keys, files):
    rsa = here.root / "rsa.pem"
    subprocess.run(["openssl", "genpkey", "-algorithm", "rsa", "-quiet", "-out", rsa], check=True)
    locked = here.root / "locked.pem"
    subprocess.run(
        ["openssl", "pkey", "-in", keys[0], "-aes256", "-passout", "pass:x", "-out", locked],
        check=True,
    )
    for key in (rsa, locked, keys[1], files["good"]):
        assert "no private Ed25519 key" in here.error("save", "x.jkt", "--sign", key)
    for key in (rsa, keys[0], "/dev/null"):
        assert "not made of public Ed25519 keys" in there.error(
            "load", files["good"], "--trust", key
        )
    assert "is empty" in there.error("load", files["good"], "--trust", "", status=2)
    here.env["GCACHE_SIGN"] = keys[0].read_text()
    assert "BEGIN" not in here.error("save", "x.jkt", status=2) + here.run("env").stdout.decode()
    there.env["GCACHE_TRUST"] = "missing.pem"
    there.run("compile", here.work / "k.cu", "--arch=sm_90", "--from", files["good"])
    assert there.status()["hits"] == 0


@needs_preload
def test_run_does_not_rewrite_a_signed_file(here, keys):
    nvrtc = next(TOOLKIT.glob("lib*/libnvrtc.so.1?"))
    command = [BUILD / "tests/client_linked", "plain", nvrtc, "k.cu", "-arch=sm_90"]
    here.write("k.cu", kernel())
    assert cached(here, command) == MISS
    here.run("save", "app.jkt", "--sign", keys[0])
    signed = here.read("app.jkt")
    here.run("flush")
    assert cached(here, command, "--cache=app.jkt", "--trust", keys[1]) == HIT
    here.write("k.cu", kernel(2))
    assert cached(here, command, "--cache=app.jkt") == MISS
    assert here.read("app.jkt") == signed
    here.env["GCACHE_SIGN"] = keys[0]
    assert cached(here, command, "--cache=app.jkt") == HIT
    assert here.json("verify", "app.jkt", "--trust", keys[1])["entries"] == 2


def test_a_file_that_a_release_signed_still_verifies(here):
    data = REPOSITORY / "tests/data"
    report = here.json("verify", data / "v1-signed.jkt", "--trust", data / "v1-signed.pub")
    assert report["entries"] == report["signed"] > 0


def test_filters(here):
    here.write("k.cu", kernel())
    here.run("compile", "k.cu", "--arch=sm_80,sm_90", "--emit=ptx")
    here.run("compile", "k.sm_80.ptx", "--arch=sm_80")

    def taken(*words):
        here.run(*words)
        return [(entry["compiler"], *entry["archs"]) for entry in here.json("list", "x.jkt")]

    assert taken("save", "x.jkt", "--arch=sm_80") == [("nvrtc", "sm_80"), ("ptxas", "sm_80")]
    assert len(taken("save", "x.jkt", "--merge", "--arch=sm_90")) == 3
    assert taken("merge", "x.jkt", "-o", "x.jkt", "--compiler=nvrtc,nvcc", "--arch=sm_80") == [
        ("nvrtc", "sm_80")
    ]
    assert "none of the compilers" in here.error("save", "x.jkt", "--compiler=tcc", status=2)
