"""A program of the user's, with and without `gcache run`. Each has its own HOME and TMPDIR."""

import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from measure import Word, gcache

HEADINGS = (
    "| program | cold | recording | replaying | own cache | `~/.nv` | cold over replaying |\n"
    "|---|---|---|---|---|---|---|"
)


def best_settings(home: Path) -> dict[str, str]:
    """The baseline is each framework's own cache at its best, and some are off by default."""
    return {
        "TRITON_CACHE_AUTOTUNING": "1",
        "JAX_COMPILATION_CACHE_DIR": str(home / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }


def packed_size(directory: Path) -> str:
    tar = subprocess.check_output(["tar", "-C", directory, "-cf", "-", "."])
    return f"{len(subprocess.check_output(['zstd', '-3'], input=tar)) / 1024:,.0f} KiB"


def size_of(path: Path) -> str:
    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    return f"{sum(file.stat().st_size for file in files) / 1024:,.0f} KiB"


def measure_program(command: Sequence[str], folder: Path) -> None:
    printed = set()

    def seconds(home: str, words: Sequence[Word]) -> float:
        (folder / home).mkdir(exist_ok=True)
        (folder / home / "tmp").mkdir(exist_ok=True)
        # Inductor keeps its cache in the temporary folder.
        environment = {
            **os.environ,
            "HOME": str(folder / home),
            "TMPDIR": str(folder / home / "tmp"),
            **(best_settings(folder / home) if home == "own" else {}),
        }
        for name in ("GCACHE_DIR", "XDG_CACHE_HOME"):
            environment.pop(name, None)
        start = time.perf_counter()
        done = subprocess.run(words, env=environment, stdout=subprocess.PIPE)
        if done.returncode != 0:
            raise SystemExit(f"bench: the run '{home}' ended with status {done.returncode}")
        printed.add(done.stdout)
        return time.perf_counter() - start

    file = folder / "program.jkt"
    # This one brings the program's own files into the page cache.
    seconds("own", command)
    driver_cache = folder / "driver/.nv"
    driver_cache.parent.mkdir()
    if (folder / "own/.nv").exists():
        shutil.copytree(folder / "own/.nv", driver_cache)
    own_size, driver_size = packed_size(folder / "own"), size_of(driver_cache)

    cold = seconds("cold", command)
    recording = seconds("record", gcache("run", "--cache", file, "--", *command))
    replaying = seconds("replay", gcache("run", "--cache", file, "--", *command))
    own, driver = seconds("own", command), seconds("driver", command)
    if len(printed) != 1:
        raise SystemExit(f"bench: the runs of {' '.join(command)} printed different things")
    print(
        f"| `{Path(command[-1]).name}` | {cold:.1f} s | {recording:.1f} s "
        f"| {replaying:.2f} s, {size_of(file)} | {own:.2f} s, {own_size} "
        f"| {driver:.1f} s, {driver_size} | {cold / replaying:.1f} |"
    )
