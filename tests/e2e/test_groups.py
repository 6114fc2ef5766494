"""A store that several users share works whatever their umasks."""

import json
import os
import stat

import pytest

from harness import GCACHE, SANITIZED, kernel
from users import as_user, needs_root, public_machine

pytestmark = [needs_root, pytest.mark.skipif(SANITIZED, reason="LeakSanitizer needs ptrace")]

GROUP = 52_000
ANNA, BEN = 51_001, 51_002


@pytest.fixture
def lab():
    with public_machine() as machine:
        yield machine


def share(folder, mode=0o2775):
    folder.mkdir(exist_ok=True)
    os.chown(folder, -1, GROUP)
    folder.chmod(mode)


def start(lab, user, *words, umask=0o077):
    return lab.spawn([*as_user(user, GROUP), GCACHE, *words], umask=umask)


def run(lab, user, *words, **options):
    done = lab.finish(start(lab, user, *words, **options))
    assert done.stderr == ""
    return done.stdout


def compile_as(lab, user, *values, **options):
    sources = [lab.write(f"k{value}.cu", kernel(value)).name for value in values]
    words = ["compile", "--json", "--arch=sm_90", "-o", f"out{user}/", *sources]
    return {result["outcome"] for result in json.loads(run(lab, user, *words, **options))}


@pytest.mark.parametrize(
    ("mode", "umask"), [(0o2777, 0o022), (0o2770, 0o077), (0o775, 0o027), (0o3775, 0o077)], ids=oct
)
def test_both_store_hit_evict_and_flush(lab, mode, umask):
    share(lab.store, mode)
    assert compile_as(lab, ANNA, *range(6), umask=umask) == {"miss"}
    assert compile_as(lab, BEN, *range(6), umask=umask) == {"hit"}
    run(lab, BEN, "status", "--zero", umask=umask)
    run(lab, BEN, "disable", umask=umask)
    run(lab, ANNA, "enable", umask=umask)
    annas = set(lab.entry_files())
    lab.env["GCACHE_MAX_SIZE"] = str(lab.status()["bytes"] // 2)
    assert compile_as(lab, BEN, *range(6, 12), umask=umask) == {"miss"}
    assert annas.isdisjoint(lab.entry_files())
    assert compile_as(lab, ANNA, 12, umask=umask) == {"miss"}
    assert [lab.status()[name] for name in ("misses", "errors")] == [7, 0]
    run(lab, ANNA, "flush")
    assert lab.status()["entries"] == 0


def test_both_start_at_once_in_a_store_that_is_not_there_yet(lab):
    share(lab.root / "group")
    lab.env["GCACHE_DIR"] = lab.root / "group/caches/gcache"
    for value in range(16):
        lab.write(f"k{value}.cu", kernel(value))
    running = [
        start(lab, (ANNA, BEN)[value % 2], "compile", "--arch=sm_90", f"k{value}.cu")
        for value in range(16)
    ]
    assert [lab.finish(process).stderr for process in running] == [""] * 16
    assert lab.status()["entries"] == 16


def test_a_private_store_is_opened_up_by_its_owners_next_miss(lab):
    compile_as(lab, ANNA, 1)
    assert stat.S_IMODE(lab.store.stat().st_mode) == 0o700
    share(lab.store)
    compile_as(lab, ANNA, 2)
    assert compile_as(lab, BEN, 1, 2) == {"hit"}
    assert compile_as(lab, BEN, 3) == {"miss"}


def test_a_folder_like_tmp_is_not_taken_for_shared(lab):
    share(lab.store, 0o1777)
    compile_as(lab, ANNA, 1, umask=0o022)
    assert not [path for path in lab.store.rglob("*") if path.stat().st_mode & 0o022]


def test_a_shared_remote_folder(lab):
    share(lab.root / "remote")
    lab.env["GCACHE_REMOTE"] = lab.root / "remote"
    for user, old, new in [(ANNA, [], [1, 2]), (BEN, [1, 2], [3, 4]), (ANNA, [3, 4], [])]:
        lab.env["GCACHE_DIR"] = lab.root / f"store{user}"
        for values, outcome in [(old, "hit"), (new, "miss")]:
            assert not values or compile_as(lab, user, *values) == {outcome}
