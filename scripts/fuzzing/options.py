"""Draws options from a compiler's own help, so that nobody has to think of them."""

import functools
import random
import re
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from .running import environment, run

# These run the built program or another one, wait for a debugger or a peer, or look for a GPU.
UNSAFE = re.compile(r"^--?run\b|wrapper|debugger|mapper|server|pause|arcmt|objcmt|^-dH|native")
# These are for other languages and machines, or only print. They would crowd out the rest.
IDLE = re.compile(
    r"objc|^-cl-|ffixed-|fcall-saved|hip|help|print-|version$|OpenCL|only\)|Does nothing"
    r"|backward compat|No longer supported|Ignored|analyzer"
)
# Options whose help has such a word are drawn more often, as a cache has to care about them.
TELLING = re.compile(
    r"comment|column|\bpath|\bfile|macro|record|\bline|director|source|depend|indent|preprocess"
    r"|coverage|unique|\bname"
)
# Every path here stays inside the scenario, whatever an option does with it.
VALUES = {
    "dir|path|prefix": ["inc", "obj", "%base%/inc", "%base%/obj/"],
    "old|map": ["%base%=.", "inc=other"],
    "file|list": ["side.txt", "%base%/side.txt", "inc/value.h", "empty.txt"],
    "macro|def": ["UNUSED", "UNUSED=2", "GIVEN"],
    "num|level|limit|amount|size|^n$": ["0", "1", "2", "3", "50"],
    "": ["0", "1", "2", "16", "all", "none", "side.txt", "empty.txt", "inc", "%base%/obj"],
}


@dataclass(frozen=True)
class Option:
    names: tuple[str, ...]
    # This is None if the option takes no value.
    placeholder: str | None
    allowed: tuple[str, ...]
    help: str


def printed(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, env=environment(), check=False)
    return done.stdout.decode(errors="replace")


def host_options(text: str) -> list[Option]:
    found = []
    pattern = r"^  (-[-\w+#.]+[=,]?)( ?[<\[{]\S*)?(.*(?:\n {8,}.*)*)"
    for name, value, described in re.findall(pattern, text, re.MULTILINE):
        takes = value or name[-1] in "=," or re.search(r"Same as -([ADUIo]|i\w+)\.", described)
        allowed = re.findall(r"[-\w+]+", value) if "|" in value else []
        if bounds := re.fullmatch(r"<(\d+),(\d)>", value):
            allowed = [str(n) for n in range(int(bounds[1]), int(bounds[2]) + 1)]
        found.append(Option((name,), value if takes else None, tuple(allowed), described))
    return found


def nvcc_options(text: str) -> list[Option]:
    found = []
    pattern = r"^(--[-\w]+) *([^(\n]*?) *\((-[-\w]+)\)(.*(?:\n .*)*)"
    for name, value, short, described in re.findall(pattern, text, re.MULTILINE):
        listed = re.search(r"Allowed values for this option:([^.]*)", described)
        allowed = re.findall(r"'([^']+)'", listed[1]) if listed else []
        allowed = allowed or (re.findall(r"[-\w+]+", value) if value[:1] in "{[" else [])
        allowed = [word for word in allowed if not re.search("native|^all$|all-major", word)]
        found.append(Option((name, short), value or None, tuple(allowed), described))
    return found


@functools.cache
def families(program: str) -> list[list[Option]]:
    """Grouped by prefix, as otherwise the thousands of -f and -W would hide all others."""
    if program in ("nvcc", "ptxas"):
        found = nvcc_options(printed(program, "--help"))
    elif program == "gcc":
        classes = ["common", "warnings", "optimizers", "c", "c++", "target", "undocumented"]
        helps = ["--help", *(f"--help={name}" for name in classes)]
        found = host_options("".join(printed("gcc", word) for word in helps))
    elif program == "clang":
        warnings = re.sub(r"(?m)^-", "  -", printed("clang", "--autocomplete=-W"))
        found = host_options(printed("clang", "--help-hidden") + warnings)
    else:
        found = host_options(printed(*program.split(), "--help"))
    groups: dict[str, list[Option]] = defaultdict(list)
    for option in {option.names: option for option in found}.values():
        name = option.names[0]
        if any(map(UNSAFE.search, option.names)) or IDLE.search(name) or IDLE.search(option.help):
            continue
        groups[name[1] if name[1] in "Wfmg-" else "other"].append(option)
        if option.placeholder is not None:
            groups["with a value"].append(option)
        if option.allowed:
            groups["with listed values"].append(option)
        if TELLING.search(name + option.help):
            groups["telling " + ("f" if name[1] == "f" else "other")].append(option)
    return list(groups.values())


def spell(chance: random.Random, program: str) -> list[str]:
    option = chance.choice(chance.choice(families(program)))
    name = chance.choice(option.names)
    if option.placeholder is None:
        if re.match(r"-[fW](?!no-)", name) and program != "nvcc" and chance.random() < 0.15:
            name = f"{name[:2]}no-{name[2:]}"
        return [name]
    hint = option.placeholder.strip(" <>[]") or name
    guesses = next(values for key, values in VALUES.items() if re.search(key, hint))
    value = chance.choice(option.allowed or guesses)
    if name[-1] in "=,":
        return [name + value]
    joined = f"{name}={value}" if program == "nvcc" or name[1] == "-" else name + value
    return [name, value] if chance.random() < 0.65 else [joined]


def candidate(chance: random.Random, compiler: str) -> list[str]:
    form = chance.random()
    if compiler == "nvcc" and form < 0.1:
        return ["-Xcompiler", ",".join(spell(chance, "gcc"))]
    if compiler == "nvcc" and form < 0.15:
        return ["-Xptxas=" + "=".join(spell(chance, "ptxas"))]
    if compiler == "clang" and form < 0.15:
        return [word for part in spell(chance, "clang -cc1") for word in ("-Xclang", part)]
    if compiler == "gcc" and form < 0.08:
        return ["-Wa," + ",".join(spell(chance, "as"))]
    words = spell(chance, compiler)
    if compiler != "nvcc" and form > 0.92:
        return ["-Wp," + ",".join(words)]
    if compiler != "nvcc" and form > 0.5 and re.match(r"-W(?!no-|.,)", words[0]):
        return ["-Werror=" + words[0][2:], *words[1:]]
    return words


def accepts(compiler: str, suffix: str, words: list[str], scratch: Path) -> bool:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        for directory in ("inc", "obj"):
            (folder / directory).mkdir()
        for file in (f"a.{suffix}", "inc/value.h", "empty.txt"):
            (folder / file).touch()
        command = [compiler, *(word.replace("%base%", name) for word in words), f"a.{suffix}"]
        command.append("--dryrun" if compiler == "nvcc" else "-c")
        status, _, errors = run(command, folder, environment(folder), timeout=20)
        return status == 0 and not re.search(rb"unused during|but not for|unknown warning", errors)


def draw(chance: random.Random, compiler: str, suffix: str, scratch: Path) -> list[str]:
    """One option with its value. A few are left in that the compiler rejects."""
    for _ in range(8):
        words = candidate(chance, compiler)
        if chance.random() < 0.03 or accepts(compiler, suffix, words, scratch):
            return words
    return []
