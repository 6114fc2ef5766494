"""The remote tier beside ccache's, on one nginx and one Redis; and retargeting."""

import json
import os
import subprocess
import time
from pathlib import Path

import corpus
from launcher import SOURCES, empty_store, nvcc, plain_object, remove_object
from measure import Command, Word, expect_hits, gcache, medians, ms, row

import servers

ROUNDS = 200
KERNELS_FOR_A_CORE = 3


def empty_ccache() -> None:
    remove_object()
    for folder in Path("theirs").glob("?"):
        for path in folder.glob("?/*"):
            if path.name != "stats":
                path.unlink()


def empty_ours() -> None:
    remove_object()
    empty_store()


def traffic(web: servers.Web, what: str, command: Command) -> None:
    before = len(web.requests("/ours/"))
    command.seconds()
    time.sleep(0.1)  # for the log
    lines = web.requests("/ours/")[before:]
    methods = " ".join(line[0] for line in lines)
    up, down = (sum(int(line[column]) for line in lines) for column in (3, 4))
    print(f"| {what} | {methods}: {up:,} B up, {down:,} B down | | | |", flush=True)


def remote_hits(web: servers.Web, name: str) -> None:
    is_right = plain_object(name)
    ours = Command(gcache(*nvcc(name)), before=empty_ours, after=is_right)
    theirs = Command(["ccache", *nvcc(name)], before=empty_ccache, after=is_right)
    traffic(web, f"{name}: a miss", ours)
    traffic(web, f"{name}: a remote hit", ours)
    theirs.seconds()
    Command(gcache("status", "--zero")).seconds()
    asked = len(web.requests("/theirs/"))
    own, other = medians(ROUNDS, ours, theirs)
    expect_hits("store", ROUNDS + 1)
    if sum(line[2] == "200" for line in web.requests("/theirs/")[asked:]) < ROUNDS:
        raise SystemExit("ccache's hits were not the remote's")
    row(f"{name}: remote hit against ccache's", ms(own), ms(other), own / other, at_most=1)
    without: list[Word] = ["env", "-u", "GCACHE_REMOTE", *gcache(*nvcc(name))]
    commands = (["env", *gcache(*nvcc(name))], without)
    local, plain = medians(
        ROUNDS, *(Command(words, "store", remove_object, is_right) for words in commands)
    )
    row(f"{name}: local hit against one with no remote set", ms(local), ms(plain), local / plain)


def redis_hits(name: str) -> None:
    is_right = plain_object(name)
    ours = Command(gcache(*nvcc(name)), before=empty_ours, after=is_right)
    theirs = Command(["ccache", *nvcc(name)], before=empty_ccache, after=is_right)
    for command in (ours, theirs, Command(gcache("status", "--zero")), Command(["ccache", "-z"])):
        command.seconds()
    own, other = medians(ROUNDS, ours, theirs)
    expect_hits("store", ROUNDS + 1)
    statistics = subprocess.check_output(["ccache", "--print-stats"], text=True)
    if int(dict(map(str.split, statistics.splitlines()))["remote_storage_hit"]) < ROUNDS:
        raise SystemExit("ccache's hits were not the remote's")
    row(f"{name}: hit from Redis against ccache's", ms(own), ms(other), own / other, at_most=1)


def remote() -> None:
    for name, text in SOURCES.items():
        Path(f"{name}.cu").write_text(text)
    time.sleep(2)
    with servers.nginx(Path("nginx").absolute()) as web:
        os.environ["GCACHE_REMOTE"] = f"{web.url}/ours"
        os.environ["CCACHE_REMOTE_STORAGE"] = f"{web.url}/theirs"
        os.environ["CCACHE_DIR"] = os.path.abspath("theirs")
        for name in SOURCES:
            remote_hits(web, name)
    with servers.redis(Path("redis").absolute()) as (port, _):
        os.environ["GCACHE_REMOTE"] = f"redis://127.0.0.1:{port}"
        os.environ["CCACHE_REMOTE_STORAGE"] = os.environ["GCACHE_REMOTE"]
        for name in SOURCES:
            redis_hits(name)
    del os.environ["GCACHE_REMOTE"], os.environ["CCACHE_REMOTE_STORAGE"]


def retarget() -> None:
    cores = len(os.sched_getaffinity(0))
    sources = list(corpus.cub().items())
    count = min(len(sources), max(24, KERNELS_FOR_A_CORE * cores))
    for number in range(count):
        name, text = sources[number * len(sources) // count]
        Path(f"{name}.cu").write_text(text)
    Command(gcache("compile", *Path().glob("*.cu"), "--arch=sm_80", "-o", "out")).seconds()
    Command(gcache("save", "app.jkt")).seconds()

    def timed(jobs: int) -> tuple[float, float]:
        """The whole time, and that of all compiles together."""
        words = gcache(
            "retarget", "app.jkt", "--arch=sm_90", "-o", "fleet.jkt", f"-j{jobs}", "--json"
        )
        start = time.perf_counter()
        report = json.loads(
            subprocess.check_output(words, env={**os.environ, "GCACHE_DIR": "store"})
        )
        if report["added"] != count:
            raise SystemExit("retarget left entries out")
        return time.perf_counter() - start, report["compile_seconds"]

    (parallel, together), (_, alone) = timed(cores), timed(1)
    what = f"retarget of {count} CUB kernels on {cores} cores, against the serial time over {cores}"
    row(what, ms(parallel), ms(alone / cores), parallel * cores / alone, at_most=1.2)
    row(
        "its compiles' own time, against theirs one by one",
        ms(together),
        ms(alone),
        together / alone,
    )
