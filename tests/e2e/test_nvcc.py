"""What the launcher caches, and what it passes through."""

import os
import re
import shutil
import signal
import sys

import pytest

from harness import GCACHE, TOOLKIT, wait_until
from launching import HOST, NVCC, SAXPY, launched, outcome, script, set_up, steady
from running import needs_preload

MISS_THEN_HIT = ["miss", "hit"]
TWO_ARCHS = "-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=[sm_90,compute_90]"


@pytest.fixture(autouse=True)
def _sources(here):
    set_up(here)


@pytest.mark.parametrize(
    "words",
    [
        f"-c k.cu {TWO_ARCHS} --threads 2 -MD",
        "-c k.cu -Xptxas -v",
        "-dc k.cu -o out/x.o -gencode arch=compute_90,code=compute_90 -MMD -MP -MF out/deps -MT x",
        "-ptx k.cu -odir out",
        "-cubin k.cu -arch=sm_90a -lineinfo",
        "-fatbin k.cu --output-file=k.bin",
        "-optix-ir k.cu",
        "-dc k.cu -dlto -arch=sm_90",
        "-c k.cu -G -g --objdir-as-tempdir",
        "-c k.cu --keep --keep-dir out",
        "-c h.cpp -x cu -arch=native",
        "-c h.cpp other.cpp -MD -Xcompiler -march=native",
        "-c h.cpp --options-file options.txt",
        "-M k.cu",
        "-MM h.cpp -o h.deps",
        "-E h.cpp",
    ],
)
def test_a_hit_restores_every_output_and_stream(here, words):
    (here.work / "out").mkdir()
    here.write("other.cpp", "int other() { int unused; }")
    here.write("options.txt", '-o "out/a b.o"\r\n-DA=1 --options-file more.txt')
    here.write("more.txt", "-MD")
    assert launched(here, *words.split(), times=2) == MISS_THEN_HIT, here.why()
    assert here.status()["entries"] == 1


@pytest.mark.skipif(not shutil.which("clang++"), reason="there is no clang")
def test_clang_as_the_host_compiler(here):
    assert launched(here, "-c", "k.cu", "-ccbin", "clang++", "-MD", times=2) == MISS_THEN_HIT


def test_a_device_link(here):
    here.write("callee.cu", "__device__ int f() { return 1; }")
    here.write("caller.cu", "__device__ int f(); __global__ void k(int* x) { *x = f(); }")
    here.run("nvcc", "-dc", "callee.cu", "caller.cu")
    link = ["-dlink", "caller.o", "callee.o", "-o", "link.o"]
    assert launched(here, *link, times=2) == MISS_THEN_HIT
    here.write("callee.cu", "__device__ int f() { return 2; }")
    here.run("nvcc", "-dc", "callee.cu")
    assert launched(here, *link) == "miss"


def test_spellings_and_output_names_share_an_entry(here):
    first = ["-Xcompiler", "-O1,-Wall", "-o", "a.o"]
    assert launched(here, "-c", "h.cpp", "-MD", *first) == "miss"
    second = ["-Xcompiler=-O1", "--compiler-options", "-Wall", "--output-file=b b.o"]
    assert launched(here, "-c", "h.cpp", "-MD", *second) == "hit"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nvcc", "main.cpp", "-o", "main", "-MD"], "it links"),
        (["nvcc", "--run", "main.cpp"], "--run"),
        (["nvcc", "-c", "h.cpp", "-o", "/dev/null"], "no plain file"),
        (["nvcc", "-c", "h.cpp", "-Xcompiler", "-fstack-usage"], "wrote h.su"),
        (["nvcc", "-c", "h.cpp", "-DVALUE=)", "-include", "absent.h"], "failed"),
        (["nvcc", "-c", "h.cpp", "--options-file", "absent.txt"], "absent.txt"),
        (["g++", "-E", "h.cpp"], "it only preprocesses"),
        (["/bin/echo", "words"], "echo is not nvcc"),
    ],
)
def test_anything_else_is_left_to_the_compiler(here, words, cause):
    here.write("main.cpp", "int main() { return 3; }")
    if words[1] in ("main.cpp", "--run"):
        # A linked program holds a hash of its temporary names.
        here.run(*words, status=3 * (words[1] == "--run"))
    else:
        assert launched(here, *words[1:], nvcc=words[0]) == "uncached"
    assert cause in here.why()
    assert here.status()["uncached"] == 1


def test_a_link_named_nvcc(here):
    (here.root / "links").mkdir()
    (here.root / "links/nvcc").symlink_to(GCACHE)
    here.env["PATH"] = f"{here.root}/links:{here.env['PATH']}"
    for command in (["nvcc"], [GCACHE, "nvcc"], [GCACHE, here.root / "links/nvcc"]):
        here.finish(here.spawn([*command, "-c", "h.cpp"]))
        assert b"Cuda compilation" in here.finish(here.spawn([*command, "--version"])).stdout
    assert (here.status()["misses"], here.status()["hits"]) == (1, 2)
    here.env["PATH"] = f"{here.root}/links"
    assert "not on PATH" in here.error("nvcc", "--version")


def test_a_script_named_nvcc(here):
    wrapper = script(here, "bin/nvcc", f'exec {NVCC} $EXTRA "$@"')
    assert launched(here, "-c", "h.cpp", nvcc=wrapper, times=2) == MISS_THEN_HIT
    here.env["EXTRA"] = "-O3"
    assert launched(here, "-c", "h.cpp", nvcc=wrapper) == "miss"


@needs_preload
def test_nvcc_started_by_a_program(here, there):
    program = "import subprocess; subprocess.run('nvcc -cubin k.cu', shell=True, check=True)"
    set_up(there)
    for machine, totals in [(here, '"hits":0,"misses":1'), (there, '"hits":1,"misses":0')]:
        words = ["--json", "--cache", here.work / "app.jkt", "--", sys.executable, "-c", program]
        assert totals + ',"uncached":0' in machine.run("run", *words).stderr
    assert here.read("k.cubin") == there.read("k.cubin")


def test_a_file_hits_on_another_machine(here, there):
    # Without an architecture nvcc 12 warns, and then the locale counts.
    words = ["-c", "k.cu", "-MD", "-arch=sm_90"]
    outcome(here, *words)
    here.run("save", "ci.jkt")
    set_up(there)
    there.run("load", here.work / "ci.jkt")
    # Another toolkit path, and an environment that differs in all that cannot matter.
    toolkit = NVCC.parents[1]
    # conda's nvcc resolves its own folder, so a link to that is a miss.
    if toolkit == TOOLKIT:
        toolkit = there.root / "cuda"
        toolkit.symlink_to(TOOLKIT)
    there.env |= {"PATH": f"/nowhere:{toolkit}/bin:/bin", "LD_LIBRARY_PATH": there.home}
    there.env |= {"TERM": "dumb", "MAKEFLAGS": "-j3", "TMPDIR": there.home, "LANG": "C.UTF-8"}
    there.write("unused.h", "")
    assert launched(there, *words) == "hit", there.why()
    assert not list(there.home.iterdir())


def compile_in_checkout(machine, source, *flags, check=launched):
    set_up(machine)
    machine.env["GCACHE_BASE_DIR"] = machine.work
    machine.write("src/k.cu", source)
    quote = '"' * (not str(machine.work).isascii())
    machine.write("flags.rsp", f"-I{quote}{machine.work}{quote}")
    words = ["-c", machine.work / "src/k.cu", "--options-file", "flags.rsp", "-MD", "-MP"]
    flags = [flag.format(machine.work) for flag in flags]
    return check(machine, *words, "-o", machine.work / "k.o", *flags)


@pytest.mark.parametrize(
    ("source", "flags", "expected"),
    [
        (SAXPY + "void warns() { int unused; }", [], "hit"),
        (SAXPY + "const char* name = __FILE__;", ["-Xcompiler=-ffile-prefix-map={}=."], "hit"),
        (SAXPY + "int size = sizeof __FILE__;", [], "miss"),
        (SAXPY, ["-lineinfo"], "miss"),
    ],
)
def test_a_checkout_at_another_path(here, machines, source, flags, expected):
    there = machines("élan")
    assert compile_in_checkout(here, source, *flags, check=outcome) == "miss"
    there.env["GCACHE_DIR"] = here.store
    assert compile_in_checkout(there, source, *flags) == expected, there.why()


def test_a_dependency_file_is_right_for_a_checkout_with_a_space(here, there):
    there.env["GCACHE_DIR"] = here.store
    for machine, expected in [(here, "miss"), (there, "hit")]:
        set_up(machine)
        machine.env["GCACHE_BASE_DIR"] = machine.work
        assert launched(machine, "-c", machine.work / "h.cpp", "-MD", "-MP") == expected


@pytest.mark.skipif(not shutil.which("clang++"), reason="there is no clang")
def test_a_path_that_clang_escapes_is_not_taken_to_another_checkout(here, machines):
    for machine in (machines("é1"), machines("é2")):
        set_up(machine)
        machine.env |= {"GCACHE_DIR": here.store, "GCACHE_BASE_DIR": machine.work}
        assert launched(machine, "-ccbin=clang++", "-c", machine.work / "h.cpp", "-MD") == "miss"


def test_equal_files_still_link_together(here):
    source = "namespace { __global__ void k() {} int x = (k<<<1, 1>>>(), 0); }"
    here.env["GCACHE_BASE_DIR"] = here.work
    top = here.work
    for folder, output in [("a", "k.o"), ("b", "k.o"), ("b", "again.o")]:
        here.work = top / folder
        here.write("k.cu", source)
        assert outcome(here, "-dc", "k.cu", "-o", output) == "miss"
    assert outcome(here, "-dc", "k.cu", "-o", "k.o") == "hit"
    here.write("main.cpp", "int main() {}")
    here.run("nvcc", "main.cpp", "../a/k.o", "k.o", "again.o")


@pytest.mark.parametrize(
    "flags", [["-dc"], ["-c", "-rdc=true"], ["-dc", "-o", "part.o"]], ids=" ".join
)
def test_equal_files_of_two_checkouts_link_together(here, flags):
    top = here.work
    for folder, expected in [("a", "miss"), ("b", "miss"), ("a", "hit")]:
        here.work = here.env["GCACHE_BASE_DIR"] = top / folder
        here.write("part.cu", "static __global__ void k() {} static int x = (k<<<1, 1>>>(), 0);")
        assert outcome(here, *flags, "part.cu") == expected
    here.write("main.cpp", "int main() {}")
    here.run("nvcc", "main.cpp", "part.o", "../b/part.o")


def test_one_file_that_is_compiled_in_two_folders_links_with_itself(here):
    source = here.write(
        "part.cu", "static __global__ void k() {} static int x = (k<<<1, 1>>>(), 0);"
    )
    for folder in ("a", "b"):
        here.work = source.parent / folder
        here.write("main.cpp", "int main() {}")
        assert outcome(here, "-dc", source) == "miss"
    here.run("nvcc", "main.cpp", "part.o", "../a/part.o")


def test_relocatable_code_with_an_external_name_still_moves(here):
    top = here.work
    for folder, expected in [("a", "miss"), ("b", "hit")]:
        here.work = here.env["GCACHE_BASE_DIR"] = top / folder
        here.write("part.cu", "__global__ void k() {}")
        assert outcome(here, "-dc", "part.cu") == expected


@pytest.mark.parametrize("folder", [None, "tmp", "link/"])
def test_debug_information_has_no_trace_of_gcache(here, folder):
    (here.root / "tmp").mkdir()
    (here.root / "link").symlink_to("tmp")
    if folder:
        here.env["TMPDIR"] = f"{here.root}/{folder}"

    # Their order, and with it the rest of the object, changes with nvcc's process number.
    def paths():
        return set(re.findall(rb"/[ -~]+", steady(here.read("k.o"))))

    here.finish(here.spawn(["nvcc", "-g", "-c", "k.cu"]))
    plain = {path for path in paths() if b"/tmp" in path}
    assert any(b"/tmpxft_" in path for path in plain)
    for expected in ("miss", "hit"):
        assert outcome(here, "-g", "-c", "k.cu") == expected
        assert {path for path in paths() if b"/tmp" in path} == plain
    assert not list((here.root / "tmp").iterdir())


def test_a_project_right_in_the_temporary_folder(here):
    here.env |= {"TMPDIR": here.work, "PWD": here.home}
    words = ["-c", here.work / "k.cu"]
    assert launched(here, *words) == "miss"
    here.env["PWD"] = here.root
    here.home.rmdir()
    assert launched(here, *words) == "hit"
    here.write("value.h", "#define VALUE 3")
    assert launched(here, *words) == "miss"


def test_a_stopped_compile_ends_and_leaves_nothing(here):
    slow = script(
        here, "cxx", 'case "$*" in *h.cpp*) echo $$ > pid; exec sleep 600;; esac; g++ "$@"'
    )
    here.env["TMPDIR"] = here.home
    process = here.start("nvcc", "-ccbin", slow, "-c", "h.cpp", start_new_session=True)
    wait_until((here.work / "pid").exists)
    os.killpg(process.pid, signal.SIGTERM)
    process.communicate()
    assert process.returncode != 0
    assert not list(here.home.iterdir())
    assert here.status()["entries"] == 0


def test_a_full_standard_output_fails_as_with_nvcc(here):
    for _ in ("miss", "hit"):
        with open("/dev/full", "wb") as full:
            assert "No space" in here.run("nvcc", "-E", "h.cpp", stdout=full, status=1).stderr
        here.run("nvcc", "-E", "h.cpp")


def test_trouble_with_the_cache_costs_a_warning(here):
    here.write("h.cpp", HOST)
    for name, value in [("GCACHE_DIR", "/proc/store"), ("GCACHE_MAX_SIZE", "huge")]:
        here.env[name] = value
        assert here.run("nvcc", "-c", "h.cpp").stderr.count("gcache: warning") == 1
        (here.work / "h.o").unlink()
