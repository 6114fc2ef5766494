"""GCACHE_BASE_DIR and GCACHE_PORTABLE, where a path is more than the place of a file."""

import shutil

import pytest

from launching import launched, outcome, script, set_up

HASHING = """
constexpr unsigned hash(const char* text) { return *text ? hash(text + 1) * 31 + *text : 0; }
template <class T> constexpr unsigned id(T) { return hash(__PRETTY_FUNCTION__); }
"""


def in_checkouts(here, names, compile_there, portable="0"):
    """Returns what `compile_there` does in each of some checkouts that lie side by side."""
    top, results = here.work, []
    for name in names:
        here.work = top / name
        set_up(here)
        here.env |= {"GCACHE_BASE_DIR": here.work, "GCACHE_PORTABLE": portable}
        results.append(compile_there())
    return results


@pytest.mark.parametrize(
    ("command", "source", "second"),
    [
        ("g++ -O2 -Wall -fPIC -std=c++17 -march=x86-64", "int f() { return 1; }", "hit"),
        ("gcc -x c -O2 -g0", "int f() { return 1; }", "hit"),
        ("clang++ -O2 -fvisibility=hidden", "#include <vector>\nstd::vector<int> v;", "hit"),
        ("g++ -O2", HASHING + "unsigned f() { return id([] {}); }", "hit"),
        ("clang++ -O2", HASHING + "unsigned f() { return id([] {}); }", "miss"),
        (
            "clang++ -fsanitize=undefined -fsanitize-ignorelist=list",
            "int f(int x) { return x + 1; }",
            "miss",
        ),
        (
            "g++ -finstrument-functions -finstrument-functions-exclude-file-list=vendor/",
            "void f() {}",
            "miss",
        ),
        ("clang++ -funique-internal-linkage-names", "static void g() {} auto p = g;", "miss"),
        ("g++ -fexec-charset=IBM1047", "#include <cassert>\nvoid f(int x) { assert(x); }", "miss"),
        (
            "clang++ --target=x86_64-pc-windows-msvc -mno-incremental-linker-compatible",
            "namespace { struct A { virtual void f() {} }; } void* f() { return new A; }",
            "miss",
        ),
        ("clang++ -emit-llvm -o h.bc", "int v;", "miss"),
        (
            "nvcc -Xcompiler=-finstrument-functions,-finstrument-functions-exclude-file-list=vend",
            "void f() {}",
            "miss",
        ),
        (
            "g++ -O2 -fverbose-asm",
            "#define CAT(a, b) a##b\nchar c = CAT(__FI, LE__)[sizeof(CAT(__FI, LE__)) - 8];",
            "miss",
        ),
    ],
)
def test_a_path_that_decides_the_code_is_an_input(here, command, source, second):
    compiler, *flags = command.split()
    if compiler == "clang++" and not shutil.which(compiler):
        pytest.skip("there is no clang")

    def compile_there():
        here.write("list", "src:*/vendor/*")
        return launched(here, *flags, "-c", here.write("h.cpp", source), nvcc=compiler)

    assert in_checkouts(here, ["vendor", "mine"], compile_there) == ["miss", second], here.why()


@pytest.mark.parametrize(
    ("line", "second"),
    [
        ('exec g++ -O1 "$@"', "hit"),
        ('case "$*" in *vendor*) exec g++ -O2 "$@";; esac; exec g++ "$@"', "miss"),
        ('exec g++ -finstrument-functions{,-exclude-file-list=vendor} "$@"', "miss"),
    ],
)
def test_a_script_that_can_heed_a_path_makes_it_an_input(here, line, second):
    wrapper = here.write("bin/g++", f"#!/bin/bash\n{line}\n")
    wrapper.chmod(0o755)

    def compile_there():
        return launched(here, "-c", here.work / "h.cpp", nvcc=wrapper)

    assert in_checkouts(here, ["vendor", "mine"], compile_there) == ["miss", second], here.why()


@pytest.mark.parametrize("portable", ["0", "1"])
@pytest.mark.parametrize("ending", ["@libs", " deps", "=x", ",x", ":x", "2"])
@pytest.mark.parametrize("through_file", [False, True])
def test_a_sibling_is_not_under_the_base_directory(here, portable, ending, through_file):
    def compile_there():
        sibling = f"{here.work}{ending}"
        here.write(f"{sibling}/config.h", f"#define V {len(sibling)}")
        here.write("defaults/config.h", "#define V 0")
        here.write("h.cpp", "#include <config.h>\nint v = V;")
        here.write("flags", f"'-I{sibling}'")
        flag = "@flags" if through_file else f"-I{sibling}"
        return launched(here, "-c", "h.cpp", flag, "-Idefaults", nvcc="g++")

    assert in_checkouts(here, ["job", "other"], compile_there, portable) == ["miss"] * 2


def test_a_prefix_map_covers_a_sibling_only_in_the_checkout_beside_it(here):
    shared = here.write("job2/shared.h", "int f() { return 1; }").parent

    def compile_there():
        here.write("h.cpp", "#include <shared.h>")
        words = ["-c", "h.cpp", "-g", f"-I{shared}", f"-ffile-prefix-map={here.work}=."]
        return launched(here, *words, nvcc="g++")

    assert in_checkouts(here, ["other", "job"], compile_there) == ["miss"] * 2


def test_debug_information_names_a_checkout_beside_the_build_directory(here, cxx):
    here.write("h.cpp", '#include "h.h"\nint f() { return g(); }')
    for name in ("one", "two"):
        header = here.write(here.root / name / "h.h", "inline int g() { return 1; }")
        here.env["GCACHE_BASE_DIR"] = header.parent
        assert launched(here, "-c", "h.cpp", "-g", f"-I{header.parent}", nvcc=cxx) == "miss"


def test_gcc_takes_the_shorter_path_of_a_system_header(here):
    outside = here.write("outside-it/h.h", "int v;").parent

    def compile_there():
        (here.work / "e").symlink_to(outside)
        here.write("h.cpp", "#include <h.h>")
        return launched(here, "-c", "h.cpp", "-isystem", here.work / "e", "-MD", nvcc="g++")

    assert in_checkouts(here, ["a", "a-much-longer-name"], compile_there) == ["miss"] * 2


def test_the_paths_in_a_precompiled_header_come_out_real(here):
    set_up(here)
    here.env |= {"GCACHE_BASE_DIR": here.work, "GCACHE_PORTABLE": "1"}
    header = here.write("all.h", "int f(int);")
    here.run("g++", "-c", "-MD", "-x", "c++-header", header, "-o", f"{header}.gch")
    here.run("g++", "-c", here.write("h.cpp", '#include "all.h"'), "-fpch-deps", "-MD")
    assert str(header).encode() in here.read("h.d")
    source = here.write("h.cpp", '#include "all.h"\nint v = f();')
    assert f"{header}:1:5: note" in here.run("g++", "-c", source, status=1).stderr


def test_nvcc_has_each_path_of_a_list_moved(here):
    def compile_there():
        here.write("one/a.h", "")
        here.write("two/b.h", "")
        here.write("three/c.h", "")
        here.write("h.cpp", "#include <a.h>\n#include <b.h>\n#include <c.h>\nint v;")
        words = [f"-I{here.work}/one,{here.work}/two", "-Xcompiler", f"-O1 -I {here.work}/three"]
        return launched(here, "-c", "h.cpp", *words)

    for portable in "01":
        names = [f"a{portable}", f"b{portable}"]
        assert in_checkouts(here, names, compile_there, portable) == ["miss", "hit"], here.why()


@pytest.mark.parametrize(
    "command",
    [
        "clang++ -MJ db.json",
        "g++ --write-dependencies",
        "g++ -fstack-usage",
        "g++ -Wa,--MD,as.d -I{}",
        "g++ -Wp,-MMD,{}/rule",
        "nvcc -Xcompiler=-MD,-MF,rule",
    ],
)
def test_no_virtual_path_stays_in_a_side_file(here, command):
    compiler, *flags = command.format(here.work).split()
    if compiler == "clang++" and not shutil.which(compiler):
        pytest.skip("there is no clang")
    set_up(here)
    here.env |= {"GCACHE_BASE_DIR": here.work, "GCACHE_PORTABLE": "1"}
    before = set(here.work.iterdir())
    outcome(here, "-c", here.work / "h.cpp", *flags, nvcc=compiler)
    written = set(here.work.iterdir()) - before - {here.work / "h.o"}
    assert written
    assert all(b"/gcache-" not in path.read_bytes() for path in written)


def test_a_hit_names_no_virtual_temporary_file(here):
    set_up(here)
    here.env |= {"GCACHE_BASE_DIR": here.work, "GCACHE_PORTABLE": "1"}
    here.write("h.cpp", r'asm(".warning \"heed\"");')
    here.run("g++", "-c", "h.cpp")
    messages = here.run("g++", "-c", "h.cpp").stderr
    assert (here.status()["hits"], "heed" in messages, "/gcache-" in messages) == (1, True, False)


def test_a_script_writes_real_paths_into_its_own_files(here):
    set_up(here)
    here.env |= {"GCACHE_BASE_DIR": here.work, "GCACHE_PORTABLE": "1"}
    wrapper = script(here, "bin/g++", 'echo "$@" > log; exec g++ "$@"')
    outcome(here, "-c", here.work / "h.cpp", nvcc=wrapper)
    assert here.read("log").decode() == f"-c {here.work}/h.cpp\n"


@pytest.mark.parametrize("name", ["j$x", "j#x", "j x"])
def test_a_rule_escapes_the_working_directory(here, cxx, name):
    def compile_there():
        return launched(here, "-c", here.work / "h.cpp", "-MD", nvcc=cxx, times=2)

    assert in_checkouts(here, [name], compile_there, "1") == [["miss", "hit"]]


def test_a_rule_keeps_a_tab_in_a_path(here, cxx):
    here.env |= {"GCACHE_BASE_DIR": here.work, "GCACHE_PORTABLE": "1"}
    source = here.write("a\tb/h.cpp", "int v;")
    here.finish(here.spawn([cxx, "-c", source, "-MD", "-MF", "plain.d"]))
    for _ in range(2):
        here.run(cxx, "-c", source, "-MD")
        assert here.read("h.d") == here.read("plain.d")


def test_why_names_the_option_that_keeps_a_compile_in_its_place(here):
    def compile_there():
        return outcome(here, "-c", here.work / "h.cpp", "-fplt", "-fmodulo-sched", nvcc="g++")

    assert in_checkouts(here, ["a", "b"], compile_there, "1") == ["miss"] * 2
    assert "-fmodulo-sched, which gcache does not know" in here.why()
