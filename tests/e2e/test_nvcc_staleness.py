"""Compile, change something, compile again: the launcher has to give what nvcc then gives."""

import os
import shutil
import subprocess

import pytest

from harness import TOOLKIT
from launching import HOST, NVCC, launched, outcome, script, set_up, stages_of
from running import build_c

COMPILE = ["-c", "h.cpp"]


@pytest.fixture(autouse=True)
def _sources(here):
    set_up(here)


def misses_after(machine, words, change, cause, nvcc="nvcc"):
    assert [outcome(machine, *words, nvcc=nvcc) for _ in range(2)] == ["miss", "hit"], machine.why()
    change()
    assert launched(machine, *words, nvcc=nvcc) == "miss"
    assert cause in machine.why()


def test_text_that_only_one_pass_sees(here):
    def write(host, device):
        source = f"""
            #ifndef __CUDA_ARCH__
            const char* text = "{host}";
            #elif __CUDA_ARCH__ >= 900
            #define NUMBER {device}
            #endif
            #ifndef NUMBER
            #define NUMBER 0
            #endif
            __global__ void k(int* x) {{ *x = NUMBER; }}"""
        here.write("k.cu", source)

    words = [
        "-c",
        "k.cu",
        "-gencode=arch=compute_80,code=sm_80",
        "-gencode=arch=compute_90,code=sm_90",
    ]
    write("one", 1)
    misses_after(here, words, lambda: write("two", 1), "k.cu changed")
    write("two", 2)
    assert launched(here, *words) == "miss"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("NVCC_APPEND_FLAGS", "-O2"),
        ("NVCC_PREPEND_FLAGS", "-O2"),
        ("NVCC_CCBIN", "g++"),
        ("INCLUDES", "-O2"),
        ("CPATH", "."),
        ("COMPILER_PATH", "."),
        ("CUDAFE_FLAGS", "--no_warnings"),
        ("NVVM_FLAGS", "-O0"),
    ],
)
def test_a_variable(here, name, value):
    words = ["-c", "k.cu"] if name in ("CUDAFE_FLAGS", "NVVM_FLAGS") else COMPILE
    misses_after(here, words, lambda: here.env.update({name: value}), name)


def test_a_variable_of_ptxas_and_another_architecture(here):
    words = ["-cubin", "k.cu", "-arch=sm_90"]
    misses_after(here, words, lambda: here.env.update(PTXAS_FLAGS="-O0"), "PTXAS_FLAGS")
    assert launched(here, "-cubin", "k.cu", "-arch=sm_90a") == "miss"


def test_a_variable_that_only_a_shell_sees(here):
    script(here, "cxx", 'exec g++ $(printenv EXTRA) "$@"')
    misses_after(here, [*COMPILE, "-ccbin", "./cxx"], lambda: here.env.update(EXTRA="-O2"), "EXTRA")
    words = [*COMPILE, "-Xcompiler", "-O$LEVEL"]
    misses_after(here, words, lambda: here.env.update(LEVEL="0"), "LEVEL")


def test_a_header_that_appears_earlier_on_the_path(here):
    (here.work / "value.h").rename(here.write("b/value.h", ""))
    words = [*COMPILE, "-Ia", "-Ib"]
    misses_after(here, words, lambda: here.write("a/value.h", "#define VALUE 3"), "a")


def test_a_header_that_was_only_asked_about(here):
    here.write("h.cpp", '#if __has_include("opt.h")\nint found;\n#endif')
    misses_after(here, COMPILE, lambda: here.write("opt.h", ""), "opt.h now exists")


def test_a_header_that_keeps_its_size_and_date(here):
    def change():
        before = (here.work / "value.h").stat()
        path = here.write("value.h", "#define VALUE 3")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    misses_after(here, COMPILE, change, "value.h changed")


def test_a_link_on_the_way_to_a_system_header(here):
    def point_at(folder):
        here.write(f"{folder}/sub/deep.h", f"int from_{folder};")
        (here.work / "a long name").unlink(missing_ok=True)
        (here.work / "a long name").symlink_to(folder)

    here.write("h.cpp", "#include <sub/deep.h>")
    point_at("v1")
    words = [*COMPILE, "-isystem", here.work / "a long name"]
    misses_after(here, words, lambda: point_at("v2"), "a long name")


def test_an_options_file(here):
    here.write("flags", "-O0")
    misses_after(here, [*COMPILE, "-optf", "flags"], lambda: here.write("flags", "-O2"), "-O2")


def test_another_compiler_behind_the_same_name(here):
    script(here, "cxx", 'exec g++ "$@"')
    words = [*COMPILE, "-ccbin", "./cxx"]
    misses_after(here, words, lambda: script(here, "cxx", 'exec g++ -O2 "$@"'), "cxx changed")


@pytest.mark.parametrize(("name", "flag"), [("as", "--mrelax-relocations=no"), ("gcc", "-O2")])
def test_a_new_program_earlier_on_path(here, name, flag):
    def change():
        script(here, f"new/{name}", f'exec /usr/bin/{name} {flag} "$@"')
        here.env["PATH"] = f"{here.work}/new:{here.env['PATH']}"

    misses_after(here, COMPILE, change, f"the {name} on PATH changed")


def test_another_library_of_the_compilers(here):
    def change():
        assembler = subprocess.run(["ldd", "/usr/bin/as"], capture_output=True, text=True).stdout
        library = next(word for word in assembler.split() if word.startswith("/") and "bfd" in word)
        shutil.copy(library, here.home)
        here.env["LD_LIBRARY_PATH"] = here.home

    misses_after(here, COMPILE, change, "on LD_LIBRARY_PATH changed")


@pytest.mark.skipif(NVCC.parents[1] != TOOLKIT, reason="conda's nvcc follows the links to its own")
def test_another_ptxas_behind_the_same_path(here):
    toolkit = here.root / "cuda"
    (toolkit / "bin").mkdir(parents=True)
    for path in [*NVCC.parents[1].iterdir(), *NVCC.parent.iterdir()]:
        if path != NVCC.parent:
            (toolkit / path.relative_to(NVCC.parents[1])).symlink_to(path)

    def change():
        (toolkit / "bin/ptxas").unlink()
        script(here, toolkit / "bin/ptxas", f'exec {NVCC.parent}/ptxas -O0 "$@"')

    misses_after(here, ["-cubin", "k.cu"], change, "ptxas changed", nvcc=toolkit / "bin/nvcc")


def test_the_dates_of_twins_under_pragma_once(here):
    def date(name, seconds):
        os.utime(here.work / name, (seconds, seconds))

    for name in ("a.h", "b.h"):
        here.write(name, "#pragma once\n1,")
        date(name, 1000)
    here.write("h.cpp", 'int list[] = {\n#include "a.h"\n#include "b.h"\n};')
    misses_after(here, COMPILE, lambda: date("b.h", 2000), "#pragma once")
    date("a.h", 2000)
    assert launched(here, *COMPILE) == "hit"


@pytest.mark.parametrize("flags", [["-lineinfo"], ["-G", "-objtemp"]])
def test_the_date_in_a_table_of_lines(here, flags):
    words = ["-cubin", "k.cu", *flags]
    misses_after(here, words, lambda: os.utime(here.work / "k.cu", (1, 1)), "date of")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("-c h.cpp", "hit"),
        ("-c h.cpp -g", "miss"),
        ("-c h.cpp -g -Xcompiler=-gz", "miss"),
        ("-c h.cpp -g -Xcompiler=-fdebug-prefix-map={}=/mapped", "miss"),
        ("-ptx k.cu -lineinfo", "miss"),
        ("-c h.cpp -ccbin ./asks", "miss"),
    ],
)
def test_the_working_folder(here, words, expected):
    words = words.format(here.root).split()
    for folder, wanted in [("é1", "miss"), ("é2", expected)]:
        here.work = here.root / folder
        set_up(here)
        script(here, "asks", 'case $(pwd) in *1) exec g++ -O2 "$@";; esac; exec g++ "$@"')
        assert launched(here, *words) == wanted


# Linux allows the first call. The second has over 400 arguments, which end at the first null.
LISTING_WRAPPER = """
#include <unistd.h>
#define TEN(x) x, x, x, x, x, x, x, x, x, x
#define MANY TEN(TEN("-g0"))
#define FOUR(n) a[n], a[n + 1], a[n + 2], a[n + 3]
int main(int count, char** a) {
  execve("/absent", 0, 0);
  return execlp("g++", "g++", MANY, MANY, MANY, MANY, FOUR(1), FOUR(5), FOUR(9), (char*)0);
}
"""


def test_a_wrapper_with_unusual_calls_of_exec(here):
    (here.work / "bin").mkdir()
    wrapper = build_c(here, "bin/c++", LISTING_WRAPPER, "-w")
    assert launched(here, "-c", "h.cpp", nvcc=wrapper, times=2) == ["miss", "hit"]


def test_what_else_a_wrapper_can_heed(here):
    words = [*COMPILE, "-ccbin", "./cxx"]
    script(here, "cxx", 'test -s switch && set -- -O2 "$@"; exec g++ "$@"')
    here.write("switch", "")
    misses_after(here, words, lambda: here.write("switch", "on"), "switch")
    script(here, "cxx", 'case "$*" in *fast.o*) set -- -O2 "$@";; esac; exec g++ "$@"')
    assert [launched(here, *words, "-o", name) for name in ("slow.o", "fast.o")] == ["miss"] * 2
    script(here, "cxx", 'exec g++ -DCORES=$(nproc) "$@"')
    assert launched(here, *words) == "uncached"


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("nvcc", "-Xcompiler -O1,-g", "-Xcompiler -O1 -Xcompiler -g"),
        ("nvcc", "-D A=1", "--define-macro A=1"),
        ("nvcc", "-o h.o", "--output-file=h.o"),
        ("nvcc", "-MD -MF a.d", "-MD -MF b.d"),
        ("g++", "-MD -MF a.d", "-MD -MF b.d"),
    ],
)
def test_a_compiler_script_sees_the_spelling_of_options(here, name, first, second):
    (here.work / "bin").mkdir()
    echo = script(here, f"bin/{name}", f'echo "$@" | cksum; exec {name} "$@"')
    for words in (first, second, first):
        launched(here, *COMPILE, *words.split(), nvcc=echo)
    _, respelled, again = here.json("why")
    assert "the spelling of the options" in respelled["reason"]
    assert (again["outcome"], again["reason"]) == ("hit", None)


def test_the_language_counts_if_there_is_a_message(here):
    here.write("h.cpp", "int f() {}")
    misses_after(here, COMPILE, lambda: here.env.update(LANG="C.UTF-8"), "LANG")


def test_a_stray_header_in_the_temporary_folder_is_not_read(here):
    here.env["TMPDIR"] = here.home
    (here.home / "fatbinary_section.h").write_text("#error stray")
    assert [outcome(here, "-c", "k.cu") for _ in range(2)] == ["miss", "hit"]


@pytest.mark.parametrize("macro", ["__TIME__", "__DATE__", "__TIMESTAMP__"])
def test_the_clock(here, macro):
    here.write("value.h", f"#define VALUE {macro}[0]")
    assert outcome(here, *COMPILE) == "uncached"
    assert macro in here.why()


def test_a_compiler_that_cannot_be_watched(here):
    source = '#include <unistd.h>\nint main(int n, char** w) { execvp(w[0] = "g++", w); }'
    build_c(here, "static", source, "-static")
    script(here, "forgetful", 'exec env -i PATH="$PATH" g++ "$@"')
    for name in ("static", "forgetful"):
        assert launched(here, *COMPILE, "-ccbin", f"./{name}") == "uncached"
        assert "linked statically" in here.why()
    build_c(here, here.home / "as", source.replace("g++", "/usr/bin/as"), "-static")
    here.env["PATH"] = f"{here.home}:{here.env['PATH']}"
    assert launched(here, *COMPILE) == "uncached"


def test_an_input_that_changes_during_the_compile(here):
    script(here, "cxx", 'g++ "$@"; case "$*" in *h.cpp*) echo > go; read done < back;; esac')
    os.mkfifo(here.work / "go")
    os.mkfifo(here.work / "back")
    process = here.start("nvcc", *COMPILE, "-ccbin", "./cxx")
    here.read("go")
    here.write("h.cpp", HOST + "int later;")
    here.write("back", "\n")
    here.finish(process)
    assert here.status()["entries"] == 0


def test_compiles_with_and_without_a_base_folder_share_a_store(here):
    set_up(here)
    outcomes = []
    for base in (here.work, "", here.work, ""):
        here.env["GCACHE_BASE_DIR"] = base
        outcomes.append(stages_of(here, "-arch=sm_90", "-g", "-c", "h.cpp"))
    assert outcomes == [("miss", 0, 1), ("hit", 1, 0), ("hit", 0, 0), ("hit", 0, 0)]
    assert here.status()["errors"] == 0
