"""GCACHE_MAX_FILES keeps the store within an inode quota."""

import pytest

import craft


def files_of(machine):
    return 1 + sum(1 for _ in machine.store.rglob("*"))


def crafted(machine, start, count):
    entries = [craft.Entry(b"%05d.cu" % number) for number in range(start, start + count)]
    return craft.write(machine.work / f"{start}.jkt", entries)


@pytest.mark.parametrize("limit", [32, 50])
def test_compiles_keep_to_it_and_the_least_recently_used_go(here, limit):
    here.env["GCACHE_MAX_FILES"] = str(limit)
    for number in range(20):
        here.fill("favourite.cu", f"{number}.cu")
        assert files_of(here) <= limit
    status = here.status()
    assert (status["files"], status["max_files"]) == (files_of(here), limit)
    assert (status["hits"], status["errors"]) == (19, 0)
    assert status["entries"] >= (limit - 22) // 2
    assert "19.cu" in here.names()
    assert "0.cu" not in here.names()
    assert f"{status['files']} of {limit}".encode() in here.run("status").stdout


def test_parallel_compiles_lose_nothing_to_a_shard_that_is_removed(here):
    here.env["GCACHE_MAX_FILES"] = "32"
    names = [f"{number}.cu" for number in range(40)]
    for name in names:
        here.write(name, "")
    here.run("compile", "--arch=sm_90", "-j8", "-o", "out/", *names)
    assert (here.status()["errors"], here.status()["misses"]) == (0, 40)
    assert files_of(here) <= 32


def test_load_evicts_and_refuses_a_file_that_cannot_fit(here):
    here.env["GCACHE_MAX_FILES"] = "1000"
    here.run("load", crafted(here, 0, 600))
    (load,) = here.json("load", crafted(here, 500, 600))
    assert (load["added"], load["evicted"] > 0) == (500, True)
    assert set(here.names()) >= {f"{number:05d}.cu" for number in range(500, 1100)}
    assert files_of(here) <= 1000
    before = here.names()
    assert "GCACHE_MAX_FILES" in here.error("load", crafted(here, 2000, 900))
    assert here.names() == before


def test_a_damaged_file_evicts_nothing(here):
    here.env["GCACHE_MAX_FILES"] = "100"
    here.run("load", crafted(here, 0, 30))
    before = here.names()
    damaged = crafted(here, 100, 30)
    damaged.write_bytes(damaged.read_bytes().replace(b"00129.cu", b"00129.cx", 1))
    assert "damaged" in here.error("load", damaged)
    assert here.names() == before


@pytest.mark.parametrize("command", [["prune"], ["compile", "--arch=sm_90", "new.cu"]])
def test_a_new_limit_shrinks_an_old_store(here, command):
    here.run("load", crafted(here, 0, 600))
    here.run("flush")
    here.run("load", crafted(here, 0, 100))
    (here.store / "v1/memo").mkdir(exist_ok=True)
    for boot in range(80):
        (here.store / f"v1/memo/{boot}.3.digests").touch()
    here.env["GCACHE_MAX_FILES"] = "64"
    here.write("new.cu", "")
    here.run(*command)
    assert files_of(here) <= 64
    assert here.status()["entries"] > 10


@pytest.mark.parametrize("value", ["many", "-1", "1.5", "31", "9" * 30])
def test_a_bad_value_is_a_usage_error(here, value):
    here.env["GCACHE_MAX_FILES"] = value
    assert "GCACHE_MAX_FILES" in here.error("status", status=2)


def test_zero_is_no_limit(here):
    here.env["GCACHE_MAX_FILES"] = "0"
    here.run("load", crafted(here, 0, 100))
    assert (here.status()["entries"], here.status()["max_files"]) == (100, 0)
