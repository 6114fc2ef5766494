"""`gbench tune` on the kernels of kernels/tune. The targets are for an H100 SXM."""

import json
import os
import subprocess
import sys
import time
from typing import Any

from gpu import NO_GPU
from measure import REPOSITORY, gcache, ms, row

KERNELS = ["lookup", "spmv", "embedding", "stencil", "transpose", "histogram"]


def report_on(name: str) -> Any:
    source = REPOSITORY / f"kernels/tune/{name}.cu"
    command = gcache("gbench", "tune", source, "--launch", source.with_suffix(".json"), "--json")
    environment = {**os.environ, "GCACHE_DIR": name}
    return json.loads(subprocess.check_output(command, env=environment))


def gain(name: str) -> None:
    start = time.perf_counter()
    report = report_on(name)
    seconds = time.perf_counter() - start
    before, after = report["before"], report["after" if report["winner"] else "before"]
    what = f"{name}: {report['best'] if report['winner'] else 'no winner'}"
    times = [f"{it['microseconds']:,.0f} us ±{it['noise']:.1%}" for it in (after, before)]
    ratio = before["microseconds"] / after["microseconds"]
    row(what, times[0], times[1], ratio, at_least=1.05 if name == "lookup" else None)
    what = f"{name}: the time for {len(report['variants'])} variants, with an empty store"
    row(what, ms(seconds), ms(30), seconds / 30, at_most=1)


def tune() -> None:
    try:
        for name in KERNELS:
            gain(name)
    except subprocess.CalledProcessError as error:
        if error.returncode != NO_GPU:
            raise
        print("bench: tune is skipped", file=sys.stderr)
        return
    winners = sum(report_on("orbit")["winner"] for _ in range(10))
    row("orbit: runs that name a winner", str(winners), "10", winners / 10, at_most=0)
