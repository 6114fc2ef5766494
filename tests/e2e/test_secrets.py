"""Passwords, tokens and source text stay where they belong."""

import hashlib
import json
import os
import stat
import subprocess

import pytest

import craft
import launching
from harness import kernel
from remotes import compile_once, faulty, warnings_in
from running import needs_preload

SECRET = "hunter2-xyzzy"


def unpacked(machine, name):
    return subprocess.check_output(["zstd", "-dc"], input=machine.read(name))


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    "words",
    [
        ["gcc", f"-DAPI_KEY={SECRET}"],
        ["gcc", "-D", f'DB="postgres://me:{SECRET}@host/db"'],
        ["gcc", "@options"],
        ["nvcc", "--define-macro", f"API_KEY={SECRET}"],
        ["nvcc", "-Xcompiler", f"-O1,-DAPI_KEY={SECRET}"],
        ["nvcc", "--options-file", "options"],
    ],
    ids=lambda words: " ".join(words[:2]),
)
def test_a_compile_with_a_secret_hits_here_and_goes_into_no_file(here, words):
    launching.set_up(here)
    here.write("options", f"-O1\n-DAPI_KEY={SECRET}\n")
    here.write("other.cpp", "int other;")
    launching.outcome(here, "-c", "other.cpp", "-DKEY=int", "-DMAX_TOKENS=128", nvcc=words[0])
    outcomes = [launching.outcome(here, "-c", "h.cpp", *words[1:], nvcc=words[0]) for _ in "12"]
    assert outcomes == ["miss", "hit"]
    (warning,) = warnings_in(here.run("save", "out.jkt"))
    assert "left out 1 entry" in warning
    assert SECRET not in warning
    assert {entry["name"] for entry in here.json("list", "--all", "out.jkt")} == {"other.cpp"}
    assert SECRET.encode() not in unpacked(here, "out.jkt")


@pytest.mark.parametrize(
    ("name", "value"), [("DB_PASSWORD", SECRET), ("MIRROR", f"https://me:{SECRET}@host/")]
)
def test_the_digest_of_a_secret_variable_stays_here(here, name, value):
    launching.set_up(here)
    wrapper = launching.script(here, "bin/gcc", f'test -z "${name}"; exec /usr/bin/gcc "$@"')
    launching.outcome(here, "-c", "h.cpp", nvcc=wrapper)
    here.env[name] = value
    assert [launching.outcome(here, "-c", "h.cpp", nvcc=wrapper) for _ in "12"][1] == "hit"
    assert "left out 1 entry" in here.run("save", "out.jkt").stderr
    assert here.names("out.jkt") == ["h.cpp"]
    assert hashlib.sha256(value.encode()).digest() not in unpacked(here, "out.jkt")


def test_the_remote_hears_nothing_of_a_compile_with_a_secret(here):
    here.write("k.cu", kernel())
    with faulty(lambda it: (it.body(), it.reply(404 if it.command == "GET" else 201))) as server:
        here.env["GCACHE_REMOTE"] = server.url
        assert here.compile("k.cu", f"-DAPI_KEY={SECRET}") == "miss"
        assert server.calls == []
        assert here.compile("k.cu", "-DPASS=2") == "miss"
    assert here.status()["remote_uploads"] == 1


def test_a_merge_keeps_the_private_entries_of_a_file(here):
    class Private(craft.Entry):
        def request(self):
            texts = [b"option", f"-DAPI_KEY={SECRET}".encode(), b"", b""]
            arguments = craft.items([b"".join(map(craft.text, texts))])
            return self.label() + bytes(32) + arguments + craft.items([])

    here.run("load", craft.write(here.work / "old.jkt", [Private(b"old.cu")]))
    here.fill("a.cu")
    assert warnings_in(here.run("save", "--merge", "old.jkt")) == []
    here.run("merge", "old.jkt", "-o", "merged.jkt")
    assert here.names("merged.jkt") == ["a.cu", "old.cu"]
    assert "the value of API_KEY" in here.run("save", "new.jkt").stderr
    assert here.names("new.jkt") == ["a.cu"]


@needs_preload
def test_a_run_says_what_it_has_left_out(here):
    launching.set_up(here)
    command = f"gcc -c h.cpp -DAPI_KEY={SECRET} && gcc -c h.cpp -O2"
    done = here.run("run", "--cache", "app.jkt", "--", "sh", "-c", command)
    (warning,) = warnings_in(done)
    assert "left out 1 entry" in warning
    assert "added 1 entry" in done.stderr
    assert SECRET.encode() not in unpacked(here, "app.jkt")


def test_why_shows_no_secret(here):
    here.write("k.cu", kernel())
    for options in ([], [f"-DAPI_KEY={SECRET}"], [f"-DAPI_KEY=a,{SECRET}"]):
        here.compile("k.cu", *options)
    assert [line["reason"] for line in here.json("why")][1] == "the option '-DAPI_KEY=***' is new"
    history = here.store / "v1/history"
    assert SECRET not in history.read_text()
    history.write_text(history.read_text().replace("***", SECRET))
    assert SECRET.encode() not in here.run("why").stdout + here.run("why", "--summary").stdout


@pytest.mark.parametrize("mark", ["/", "#", "?", "@", " ", "/@?"])
def test_no_command_shows_a_password_that_is_not_escaped(here, mark):
    """Each URL goes to the proxy, whichever part of it is taken for the host."""
    shown = []
    with faulty(lambda it: (it.body(), it.reply(403))) as proxy:
        here.env |= {"all_proxy": proxy.url, "AWS_ENDPOINT_URL": proxy.url}
        for scheme in ("http", "oci", "s3", "gs"):
            url = f"{scheme}://localhost:1{mark}xyzzy{mark}xyzzy@127.0.0.1:1/x.jkt?q=xyzzy"
            shown += [here.start("load", "--json", url), here.start("list", "x.jkt", url)]
            shown += [here.start("save", "--merge", url), here.start("prune", url)]
        texts = [b"".join(process.communicate()) for process in shown]
    here.env["GCACHE_REMOTE"] = f"redis://127.0.0.1{mark}xyzzy@127.0.0.1:1"
    results = [compile_once(here), here.run("status"), here.run("status", "--json")]
    assert len(warnings_in(*results)) == 1
    texts += [done.stdout + done.stderr.encode() for done in results]
    assert [text for text in texts if b"xyzzy" in text or not text] == []


def recording(seen, status, **headers):
    def behave(it):
        it.body()
        seen.append(it.headers["Authorization"])
        it.reply(status, headers=headers)

    return faulty(behave)


def test_the_token_goes_only_to_its_host(here):
    ours, theirs = [], []
    here.env["GCACHE_TOKEN"] = SECRET
    with recording(theirs, 401) as other, recording(ours, 302, Location=other.url) as own:
        assert here.error("list", f"{other.url}/x.jkt").endswith(f"GCACHE_TOKEN_HOST={other.url}")
        for setting in ({"GCACHE_REMOTE": f"{own.url}/a"}, {"GCACHE_TOKEN_HOST": f"x, {own.url}/"}):
            here.env |= {"GCACHE_REMOTE": f"{other.url}/a"} | setting
            for server in (own, other):
                here.error("list", f"{server.url}/x.jkt")
        # Without a scheme, the host has to speak HTTPS.
        here.env["GCACHE_TOKEN_HOST"] = other.url.removeprefix("http://")
        here.error("list", f"{other.url}/x.jkt")
    assert (ours, theirs) == ([f"Bearer {SECRET}"] * 2, [None] * 6)


def test_a_host_that_a_registry_redirects_to_cannot_ask_for_its_login(here):
    seen = []
    with recording(seen, 200) as realm:
        challenge = {"WWW-Authenticate": f'Bearer realm="{realm.url}/token"'}
        with (
            recording(seen, 401, **challenge) as other,
            recording([], 307, Location=other.url) as registry,
        ):
            address = registry.url.removeprefix("http://")
            login = {"auths": {address: {"auth": "bWU6cHc="}}}
            here.write(here.home / ".docker/config.json", json.dumps(login))
            assert "answers 401" in here.error("list", f"oci://{address}/app")
    assert set(seen) == {None}


@pytest.mark.parametrize("first", ["compile", "disable", "load"])
def test_the_default_store_and_file_are_made_private(here, first):
    del here.env["GCACHE_DIR"]
    words = {
        "compile": [here.write("k.cu", kernel()), "--arch=sm_90"],
        "load": [craft.write(here.work / "a.jkt", [craft.Entry(b"a.cu")])],
    }
    here.run(first, *words.get(first, []), umask=0o002)
    here.run("save", umask=0o002)
    here.run("save", "named.jkt", umask=0o002)
    paths = [here.home / ".cache/gcache", here.home / ".cache.jkt", here.work / "named.jkt"]
    assert list(map(mode_of, paths)) == [0o700, 0o600, 0o664]


@pytest.mark.parametrize(("mode", "after"), [(0o755, 0o700), (0o775, 0o700), (0o2775, 0o2775)])
@pytest.mark.parametrize("value", [1, 2], ids=["hit", "miss"])
def test_an_open_default_store_is_closed_unless_it_is_a_groups(here, mode, after, value):
    compile_once(here)
    (here.store / "v1/counters").unlink()
    os.chown(here.store, -1, os.getegid())
    here.store.chmod(mode)
    store = here.store.rename(here.root / "gcache")
    del here.env["GCACHE_DIR"]
    here.env["XDG_CACHE_HOME"] = here.root
    compile_once(here, value)
    assert mode_of(store) == after


@pytest.mark.parametrize(("parent", "mode"), [(0o1777, 0o700), (0o755, 0o755)])
def test_a_named_store_is_private_in_a_directory_like_tmp(here, parent, mode):
    here.root.chmod(parent)
    here.run("disable", umask=0o022)
    assert mode_of(here.store) == mode
