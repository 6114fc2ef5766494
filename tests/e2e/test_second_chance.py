"""A compile of gcc or clang after an edit of comments, or a change of -D and -I."""

import os
import shutil
import threading

import pytest

from launching import launched, script, set_up, stages_of

RELEASE = "-O3 -DNDEBUG -std=gnu++17 -fPIC -Wall -Wextra -Werror -MD -MT h.o -MF h.d -o h.o"
LIBRARY_USER = """// {}
#include <cstdio>
#include <vector>
#include "value.h"
int last(const std::vector<int>& all) {{ /* {} */ return all.back() + VALUE; }} // {}
"""


@pytest.fixture(autouse=True)
def _sources(here):
    set_up(here)


def needs(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")


def test_comments_and_unused_options_cost_only_preprocessing(here, cxx):
    def compile_with(*more):
        return stages_of(here, "-c", "h.cpp", *RELEASE.split(), *more, nvcc=cxx)

    here.write("h.cpp", LIBRARY_USER.format("a", "b", "c"))
    assert compile_with("-DCOMMIT=1") == ("miss", 0, 1)
    here.write("h.cpp", LIBRARY_USER.format("a longer one, with é", "x", "c\n// and more"))
    here.write("value.h", "#define VALUE 2 /* the\n same */")
    assert compile_with("-DCOMMIT=1") == ("hit", 1, 0)
    assert compile_with("-DCOMMIT=2", "-D", "BRAND_NEW", "-Inothing") == ("hit", 1, 0)
    here.write("h.cpp", LIBRARY_USER.format("a", "this moves tokens", "c"))
    assert compile_with() == ("miss", 0, 1)
    here.write("other/cstdio", "int shadowed;")
    assert compile_with("-Iother") == ("miss", 0, 1)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the header is for x86")
def test_the_pragmas_of_gccs_own_headers_keep_it(here):
    here.write("h.c", "#include <x86gprintrin.h>\nint v;")
    assert [stages_of(here, "-c", "h.c", flag, nvcc="gcc") for flag in ("-DONE", "-DTWO")] == [
        ("miss", 0, 1),
        ("hit", 1, 0),
    ]


SWITCH = "void g(void);\nvoid f(int x) {{ switch (x) {{ case 1: g();\n{}\ncase 2: g(); }} }}\n"
DOCUMENTED = "/// \\param {} the value\nint f(int x);\n"
GUARDED = "void g(void);\nvoid f(int x) {{\n  if (x)\n    g();\n{}\n    g();\n}}\n"
MACRO = "void g(void);\n#define M(x) if (x) \\\n  g(); \\\n{}g();\nvoid f(int x) {{ M(x) }}\n"
TARGET = '#pragma GCC optimize("O2")\n#define N {}\n#ifdef __OPTIMIZE__\nint n = N;\n#endif\n'
SIGNATURE = "template <class F> auto n(F) {{ return __PRETTY_FUNCTION__; }}\nauto p = n({}[] {{}});"
TASKS = """void r(int n, int* a) {{
#pragma omp taskloop reduction(+ : a[0:n])
  for (int i = 0; i < n; ++i) ++a[i];
}}"""
DIAGNOSTIC = '#pragma GCC diagnostic error "-W{}"\n'


@pytest.mark.parametrize(
    ("command", "source", "before", "after"),
    [
        ("gcc", TARGET, "8", "9"),
        ("clang -Werror=documentation", DOCUMENTED, "x", "y"),
        ("clang", DIAGNOSTIC.format("documentation") + DOCUMENTED, "x", "y"),
        ("gcc -Werror=implicit-fallthrough=1", SWITCH, "/* go on */", ""),
        ("gcc", DIAGNOSTIC.format("implicit-fallthrough=1") + SWITCH, "/* go on */", ""),
        ("gcc -Wextra -Werror", SWITCH, "// Fall through", "// Walk through"),
        ("gcc", DIAGNOSTIC.format("comment") + "/* a {} */ int v;", "bb", "/*"),
        ("gcc -Wall -Werror", "/* a {} */ int v;", "bb", "/*"),
        ("gcc -Wall -Werror", GUARDED, "// apart", ""),
        ("gcc", DIAGNOSTIC.format("misleading-indentation") + GUARDED, "// apart", "    // apart"),
        ("gcc -Wall -Werror", MACRO, "", "  "),
        ("gcc -Werror", "int v; // {}", "a", "\u202e"),
        ("gcc -g", "int f(int x) {{ return x; }} // {}\nint w;", "a", "a" * 5000),
        ("clang -Werror", "int v = 2 /* {} */ ^ 8;", "xor", "and"),
        ("clang -fopenmp", "// {}\n" + TASKS, "a", "abc"),
        ("clang -g", "int v; // {}", "a", "b"),
        ("clang++ -x c++", SIGNATURE, "", "/**/"),
        ("gcc -Wall", "void f(void) {{ int unused; }} // {}", "a", "b"),
        ("gcc --debug", "int f(int x) {{ {}return x; }}", "", " "),
        ("gcc -S -fverbose-asm", "int f(int x) {{ return x; }} // {}", "a", "b"),
        ("gcc -g -Wa,-al=listing,-ah", "int f(int x) {{ return x; }} // {}", "a", "b"),
        ("gcc", '__asm__(".INC" "BIN \\"a.c\\""); // {}', "a", "b"),
        ("clang", '__asm__("\\x2eincbin \\"a.c\\""); // {}', "a", "b"),
        ("clang -fprofile-instr-generate -fcoverage-mapping", "int f() {{\n// {}\n}}", "a", "bb"),
    ],
)
def test_an_edit_that_something_heeds_is_compiled(here, command, source, before, after):
    compiler, *flags = command.split()
    needs(compiler)
    for text in (before, after):
        here.write("a.c", source.format(text))
        here.run("status", "--zero")
        if "-Wa,-al=listing,-ah" in flags:
            # The listing names a temporary file.
            here.run(compiler, *flags, "-c", "a.c")
            assert f"// {text}".encode() in here.read("listing")
        else:
            launched(here, *flags, "-c", "a.c", nvcc=compiler)
        assert here.status()["hits"] == 0


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("#pragma pack(N)\nstruct { char a; long b; } s = {1, 2};", ""),
        ("#define CAT(a, b) a##b\nint v = CAT(N, );", ""),
        ("#define CAT(a, b) a##b\nint v = CAT(AL, IAS);", "-DALIAS=N"),
        ("int v;", "-g3 -fdebug-prefix-map=a=b"),
        ("int v;", "-g -frecord-gcc-switches -Wp,-DM=N"),
    ],
)
def test_a_macro_that_is_used_counts_under_any_path(here, cxx, source, flags):
    here.write("é/a.cpp", source)
    for value in (2, 4):
        assert launched(here, "-c", "é/a.cpp", f"-DN={value}", *flags.split(), nvcc=cxx) == "miss"


def test_a_macro_whose_name_is_pasted_counts(here, cxx):
    here.write("h.cpp", "#define CAT(a, b) a##b\nint v = CAT(LAN, ES);")
    assert [launched(here, "-c", "h.cpp", f"-DLANES={n}", nvcc=cxx) for n in (8, 9)] == ["miss"] * 2


def test_an_unused_include_directory_counts_in_clangs_debug_information(here):
    needs("clang")
    words = ["-c", here.work / "h.cpp", "-g", f"-I{here.work}/absent"]
    for more in ([], ["-Inothing"], ["-I."]):
        assert launched(here, *words, *more, nvcc="clang") == "miss"


def test_a_secret_whose_name_is_pasted_stays_on_this_machine(here):
    (here.root / "remote").mkdir()
    here.env["GCACHE_REMOTE"] = here.root / "remote"
    here.write("a.c", "#define CAT(a, b) a##b\nconst char* key = CAT(API_, KEY);")
    assert launched(here, "-c", "a.c", '-DAPI_KEY="hunter2hunter2"', nvcc="gcc") == "miss"
    assert not [path for path in (here.root / "remote").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("flag", "source", "cause"),
    [
        ("-g3", "int v;", "-g3"),
        ("-fmodulo-sched", "int v;", "-fmodulo-sched, which gcache does not know"),
        ("-Wall", "static int v;", "warnings"),
        ("-fno-lto", '#pragma GCC optimize("O1")', "#pragma GCC optimize"),
    ],
)
def test_why_names_what_has_cost_the_second_chance(here, flag, source, cause):
    for comment in "ab":
        here.write("a.c", f"{source}\n// {comment}")
        here.run("gcc", "-c", "a.c", flag)
    assert here.why().rstrip() == f"a.c changed; there is no second chance with {cause}"


def test_options_that_do_not_show_on_the_command_line_count(here):
    needs("clang")
    here.write("g.specs", "*cc1:\n+ -fverbose-asm\n")
    here.env["CCC_OVERRIDE_OPTIONS"] = "#+-g"
    for text in ("a", "b"):
        here.write("a.c", f"int f(int x) {{ return x; }} // {text}")
        assert launched(here, "-c", "a.c", nvcc="clang") == "miss"
        assert launched(here, "-S", "a.c", "-specs=g.specs", nvcc="gcc") == "miss"


def test_a_precompiled_header_counts_only_where_the_path_reaches_it(here):
    here.write("a.c", '#include "h.h"\nint v = V;')
    here.write("plain/h.h", "#define V 2")
    (here.work / "compiled").mkdir()
    here.finish(here.spawn(["gcc", "plain/h.h", "-o", "compiled/h.h.gch"]))
    here.write("plain/h.h", "#define V 1")
    for flags in (["-Icompiled", "-Iplain"], ["-Iplain"], ["-Icompiled", "-Iplain", "-DOTHER"]):
        assert launched(here, "-c", "a.c", *flags, nvcc="gcc") == "miss"


@pytest.mark.parametrize("portable", ["0", "1"])
@pytest.mark.parametrize(
    ("words", "text", "status"),
    [
        ("-c pipe.c", "int piped;", 0),
        ("-c a.c", "int piped;", 0),
        ("-c empty.c -include pipe.c", "int piped;", 0),
        # This failure is of the kind that is otherwise tried again without gcache.
        ("-c a.c", "#define FAIL", 1),
    ],
)
def test_a_pipe_is_read_once(here, portable, words, text, status):
    here.env |= {"GCACHE_PORTABLE": portable, "GCACHE_BASE_DIR": here.work}
    here.write("a.c", '#include "pipe.c"\n#ifdef FAIL\n#include "absent.h"\n#endif')
    here.write("empty.c", "")
    os.mkfifo(here.work / "pipe.c")
    threading.Thread(target=here.write, args=("pipe.c", text), daemon=True).start()
    here.run("gcc", *words.split(), "-o", "a.o", status=status)
    assert status or b"piped" in here.read("a.o")
    assert here.status()["entries"] == 0


def test_standard_input_is_read_once(here, cxx):
    here.write("h.cpp", '#include "/dev/stdin"')
    for words in (["h.cpp"], ["-x", "c++", "/dev/stdin"]):
        here.run(cxx, "-c", *words, "-o", "h.o", send=b"int piped;")
        assert b"piped" in here.read("h.o")


@pytest.mark.parametrize(("source", "status"), [("int v;", 0), ('#include "absent.h"', 1)])
def test_a_side_effect_happens_once(here, source, status):
    here.write("a.c", source)
    logging = script(here, "bin/gcc", 'echo ran >> log; exec gcc "$@"')
    here.run(logging, "-c", "a.c", status=status)
    assert here.read("log") == b"ran\n"
    here.env["DEPENDENCIES_OUTPUT"] = "rules"
    here.write("b.c", "int w;")
    here.run("gcc", "-c", "b.c")
    assert here.read("rules").count(b"b.o:") == 1
