"""Clean builds of a CMake project at consecutive commits, through gcache and through ccache.

gcache checks each of its hits against the plain compiler, so nothing here is timed. The first build
fills the caches, and the hit rates are those of the later builds.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import BUILD, Word
from project import CCACHE_SETTINGS, CMAKE, steps_of

COMPILERS = {"gcc": ("gcc", "g++"), "clang": ("clang", "clang++")}
COLUMNS = ("compiles", "direct hits", "hits after preprocessing", "misses", "uncached")
CHECKS = ("checked", "wrong")
# With one launcher for both caches, they share a build directory, and so get the same commands.
LAUNCHER = '#!/bin/sh\necho >> "$BENCH_COMPILES"\nexec "$BENCH_CACHE" "$@"\n'


class History:
    def __init__(self, settings: argparse.Namespace, scratch: Path) -> None:
        self.settings = settings
        self.checkout = scratch / "checkout"
        self.launcher = scratch / "launch"
        self.compiles = scratch / "compiles"
        self.environment = {
            **os.environ,
            **CCACHE_SETTINGS,
            "CCACHE_DIR": str(scratch / "ccache"),
            "GCACHE_DIR": str(scratch / "store"),
            "GCACHE_CHECK": "1",
            "BENCH_COMPILES": str(self.compiles),
        }
        self.launcher.write_text(LAUNCHER)
        self.launcher.chmod(0o755)
        self.checkout.mkdir()
        self.run("git", "clone", "--shared", "--no-checkout", settings.directory.resolve(), ".")

    def run(self, *words: Word, cache: Word = "") -> str:
        environment = {**self.environment, "BENCH_CACHE": str(cache)}
        done = subprocess.run(
            words, cwd=self.checkout, env=environment, capture_output=True, errors="replace"
        )
        if done.returncode != 0:
            raise SystemExit(f"failed: {shlex.join(map(str, words))}\n{done.stdout}{done.stderr}")
        return done.stdout

    def commits(self) -> list[str]:
        """Oldest first."""
        wanted = self.settings.commits + 1
        log = ("rev-list", "--first-parent", "--reverse", f"-{wanted}", self.settings.last, "--")
        commits = self.run("git", "-C", self.settings.directory.resolve(), *log).split()
        if len(commits) < wanted:
            raise SystemExit(f"{self.settings.last} has only {len(commits) - 1} earlier commits")
        return commits

    def check_out(self, commit: str) -> list[str]:
        """Returns the targets to build."""
        self.run("git", "checkout", "--force", "--detach", commit)
        options = ["-DCMAKE_BUILD_TYPE=Release"]
        for language, compiler in zip(("C", "CXX"), COMPILERS[self.settings.compiler], strict=True):
            options.append(f"-DCMAKE_{language}_COMPILER={compiler}")
            options.append(f"-DCMAKE_{language}_COMPILER_LAUNCHER={self.launcher}")
        self.run(*CMAKE.split(), *options, *(f"-D{option}" for option in self.settings.define))
        targets: list[str] = self.settings.target
        if not self.settings.files:
            return targets
        build = self.checkout / "build"
        commands = self.run("ninja", "-C", build, "-t", "commands", *targets)
        needed = set(re.findall(r" -o (\S+)", commands))
        steps = steps_of(self.checkout, self.settings.files)
        objects = [
            name for step in steps if (name := os.path.relpath(step.output, build)) in needed
        ]
        if not objects:
            raise SystemExit(f"no source of the targets matches {self.settings.files} at {commit}")
        return objects

    def build(self, cache: Word, targets: list[str]) -> int:
        """Returns the number of compiles."""
        self.run("ninja", "-C", "build", "-t", "clean")
        self.compiles.write_text("")
        printed = self.run("ninja", "-C", "build", f"-j{self.settings.jobs}", *targets, cache=cache)
        for line in re.findall(r"(?m)^gcache: .*", printed):
            print(line, file=sys.stderr)
        return self.compiles.stat().st_size

    def through_gcache(self, targets: list[str]) -> Counter[str]:
        gcache = self.settings.gcache
        self.run(gcache, "status", "--zero")
        compiles = self.build(gcache, targets)
        status = json.loads(self.run(gcache, "status", "--json"))
        decisions = json.loads(self.run(gcache, "why", "--json", "-n", str(compiles)))
        # Only a hit that was not direct has a reason.
        reasons = [decision["reason"] for decision in decisions if decision["outcome"] == "hit"]
        if len(reasons) != status["hits"]:
            raise SystemExit(f"gcache why shows {len(reasons)} of {status['hits']} hits")
        indirect = sum(map(bool, reasons))
        counts = counts_of(compiles, status["hits"] - indirect, indirect, status["misses"])
        counts.update({name: status[name] for name in CHECKS if name in status})
        return counts

    def through_ccache(self, targets: list[str]) -> Counter[str]:
        self.run("ccache", "--zero-stats")
        compiles = self.build("ccache", targets)
        stats = dict(line.split() for line in self.run("ccache", "--print-stats").splitlines())
        names = ("direct_cache_hit", "preprocessed_cache_hit", "cache_miss")
        return counts_of(compiles, *(int(stats[name]) for name in names))


def counts_of(compiles: int, *cached: int) -> Counter[str]:
    return Counter(dict(zip(COLUMNS, (compiles, *cached, compiles - sum(cached)), strict=True)))


def hits_in(counts: Counter[str]) -> int:
    return counts["direct hits"] + counts["hits after preprocessing"]


def print_row(cache: str, builds: str, counts: Counter[str]) -> None:
    cells = [cache, builds, *(str(counts[name]) for name in COLUMNS)]
    cells.append(f"{hits_in(counts) / max(counts['compiles'], 1):.1%}")
    cells += [str(counts.get(name, "")) for name in CHECKS]
    print(f"| {' | '.join(cells)} |")


def measure(history: History) -> None:
    caches = {"gcache": history.through_gcache, "ccache": history.through_ccache}
    first: dict[str, Counter[str]] = {}
    later: dict[str, Counter[str]] = {name: Counter() for name in caches}
    for commit in history.commits():
        targets = history.check_out(commit)
        builds = {name: build(targets) for name, build in caches.items()}
        hits = (f"{name} {hits_in(c)} of {c['compiles']}" for name, c in builds.items())
        print(f"{commit[:10]}: {', '.join(hits)}", file=sys.stderr, flush=True)
        for name in builds if first else ():
            later[name].update(builds[name])
        first = first or builds
    headings = ("cache", "builds", *COLUMNS, "hit rate", *CHECKS)
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for name in caches:
        print_row(name, "the first", first[name])
        print_row(name, f"the next {history.settings.commits}", later[name])
    if wrong := first["gcache"]["wrong"] + later["gcache"]["wrong"]:
        raise SystemExit(f"{wrong} of gcache's hits were wrong")
    if "checked" not in later["gcache"]:
        print("this gcache does not check its hits", file=sys.stderr)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("scripts/bench history", description=__doc__)
    parser.add_argument("directory", type=Path, help="a git checkout, which is cloned")
    parser.add_argument("--compiler", choices=COMPILERS, default="gcc")
    parser.add_argument("--commits", type=int, default=30, help="how many follow the first")
    parser.add_argument("--last", default="HEAD", help="the commit that is built last")
    parser.add_argument(
        "-D", dest="define", action="append", default=[], metavar="NAME=VALUE", help="for CMake"
    )
    parser.add_argument("--target", action="append", default=[], help="by default, all")
    parser.add_argument("--files", default="", help="a regular expression that picks sources")
    parser.add_argument("--gcache", type=os.path.abspath, default=BUILD / "bin/gcache")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    settings = parser.parse_args(arguments)
    if settings.commits < 1:
        parser.error("--commits has to be at least 1")
    with tempfile.TemporaryDirectory(prefix="gcache-bench-") as folder:
        measure(History(settings, Path(folder).resolve()))
