"""What gcache does not understand runs as given, and a hit refuses what the compiler would."""

import os
import shutil

import pytest

from harness import GCACHE
from launching import launched, outcome, script, set_up
from running import needs_preload

MISS_THEN_HIT = ["miss", "hit"]


@pytest.fixture(autouse=True)
def _sources(here):
    set_up(here)


@pytest.mark.parametrize("again", [["gcache"], [GCACHE], ["gcache", "gcache"]])
def test_the_launcher_may_be_named_twice(here, again):
    for expected in MISS_THEN_HIT:
        here.run(*again, "g++", "-c", "h.cpp")
        assert here.json("why")[-1]["outcome"] == expected
    assert len(here.json("why")) == 2


def test_a_link_with_an_option_of_a_later_nvcc_is_not_split(here):
    here.write("main.cpp", "int main() {}")
    words = ["main.cpp", "-o", "app", "-forward-unknown-to-host-compiler"]
    assert outcome(here, *words, "-jtd", "50", "-brief-diag", "true") == "miss"
    assert outcome(here, *words, "-fmodulo-sched") == "uncached"
    here.finish(here.spawn(["./app"]))


def test_a_link_through_a_script_that_heeds_its_arguments_is_not_split(here):
    here.write("main.cpp", "int main() {}")
    wrapper = script(here, "bin/nvcc", 'echo ran >> log; exec nvcc "$@"')
    assert outcome(here, "main.cpp", nvcc=wrapper) == "uncached"
    assert here.read("log") == b"ran\n"


@pytest.mark.parametrize(
    "words", ["-o h.cpp", "-o ./h.cpp", "-o linked.cpp", "-o absent/x.cpp -MD -MF h.d -MT x"]
)
def test_a_hit_refuses_an_output_that_the_compiler_refuses(here, words):
    source = here.read("h.cpp")
    (here.work / "linked.cpp").symlink_to("h.cpp")
    outcome(here, "-c", "h.cpp", "-o", "x.cpp", *words.split()[2:], nvcc="g++")
    assert launched(here, "-c", "h.cpp", *words.split(), nvcc="g++") == "uncached"
    assert here.read("h.cpp") == source


@pytest.mark.parametrize("more", [[], ["-DUNUSED"]])
def test_an_output_that_replaces_a_header_is_left_to_the_compiler(here, more):
    outcome(here, "-S", "h.cpp", "-o", "other.h", nvcc="g++")
    # gcc empties its output before it reads the header.
    assert "VALUE" in here.run("g++", "-S", "h.cpp", "-o", "value.h", *more, status=1).stderr


def test_a_verbose_compiler_sees_the_name_that_it_was_given(here):
    assert "COLLECT_GCC=g++\n" in here.run("g++", "--verbose", "-c", "h.cpp").stderr


def test_a_tool_that_can_no_longer_be_executed_is_passed_over(here):
    assembler = script(here, "tools/as", 'exec /usr/bin/as --defsym marked=1 "$@"')
    words = ["-c", "h.cpp", "-Btools/"]
    assert launched(here, *words, nvcc="g++", times=2) == MISS_THEN_HIT
    assembler.chmod(0o644)
    assert launched(here, *words, nvcc="g++") == "uncached"
    assert b"marked" not in here.read("h.o")


@pytest.mark.parametrize(
    "texts",
    [
        ("-DV=1 ''", "-DV=1"),
        ("-DV=1\v-DW", "-DV=1\\\v-DW"),
        ("\ufeff-DV=1", "-DV=1"),
        ("'-DV=\"a\\\\b\"'", '-DV=\\"a\\\\b\\"'),
        ('"-DV=1', "-DV=1\\"),
    ],
)
def test_quoting_that_compilers_read_differently_stays_in_the_key(here, cxx, texts):
    here.write("h.cpp", "auto v = V;")
    for text in (texts[1], *texts):
        here.write("flags", text)
        launched(here, "-c", "h.cpp", "@flags", nvcc=cxx)


def test_options_that_the_object_records_are_those_given(here):
    if not shutil.which("clang++"):
        pytest.skip("there is no clang")
    for more in (["-DOLD", "-o", "a.o"], ["-DNEW", "-o", "a.o"], ["-DNEW", "-o", "b.o"]):
        words = ["-c", "h.cpp", "-g", "-grecord-gcc-switches", *more]
        assert launched(here, *words, nvcc="clang++") == "miss"


@pytest.mark.parametrize(
    "text",
    [
        "#define CAT(a, b) a##b\nchar c = CAT(__DA, TE__)[0];",
        "char c = __TI\\\nME__[0];",
        "#define CAT(a, b) a##b\nchar c = CAT(__TIMES, TAMP__)[0];",
    ],
)
def test_the_clock_is_seen_however_it_is_spelled(here, cxx, text):
    here.write("h.cpp", text)
    assert outcome(here, "-c", "h.cpp", nvcc=cxx) == "uncached"
    assert "it depends on the clock" in here.why()


def test_a_pragma_that_compares_dates(here):
    here.write("h.cpp", '#pragma GCC dependency "value.h"\nint v;')
    words = ["-c", "h.cpp", "-Werror"]
    os.utime(here.work / "value.h", (1, 1))
    assert launched(here, *words, nvcc="g++", times=2) == MISS_THEN_HIT
    os.utime(here.work / "value.h", (2**31, 2**31))
    assert launched(here, *words, nvcc="g++") == "uncached"


HIDDEN_READS = [
    'eval "flag=\\$MY_$KIND"',
    'e"va"l "flag=\\$MY_$KIND"',
    "flag=$(env | sed -n s/^MY_$KIND=//p)",
    "flag=$(set | sed -n s/^MY_$KIND=//p | tr -d \\')",
    "flag=$(printenv MY_$KIND)",
    'flag=$(sh -c "echo \\$MY_$KIND")',
    'flag=$(awk \'BEGIN { print ENVIRON["MY_" ENVIRON["KIND"]] }\')',
    "flag=$TERM",
]


@pytest.mark.parametrize("line", HIDDEN_READS)
def test_a_compiler_script_cannot_read_a_variable_unseen(here, line):
    wrapper = script(here, "bin/g++", f'{line}\nexec /usr/bin/g++ $flag "$@"')
    here.write("h.cpp", "int v = V;")
    for flag in ("-DV=1", "-DV=2"):
        here.env |= {"KIND": "FLAGS", "TERM" if "TERM" in line else "MY_FLAGS": flag}
        assert launched(here, "-c", "h.cpp", nvcc=wrapper) != "hit"


@pytest.mark.parametrize(("operand", "second"), [("", "uncached"), ("flag", "hit")])
def test_a_compiler_script_may_read_a_file_but_not_its_standard_input(here, operand, second):
    wrapper = script(here, "bin/g++", f'exec /usr/bin/g++ $(cat {operand}) "$@"')
    here.write("flag", "-O1")
    for _ in range(2):
        here.run(wrapper, "-c", "h.cpp", send=b"-O1")
    assert here.json("why")[-1]["outcome"] == second


@needs_preload
def test_a_script_that_cannot_be_followed_runs_each_time_and_its_compiler_hits(here):
    wrapper = script(here, "bin/g++", 'eval exec /usr/bin/g++ "$@"')
    assert launched(here, "-c", "h.cpp", nvcc=wrapper, times=2) == MISS_THEN_HIT, here.why()
    assert launched(here, "-c", "h.cpp", "-ccbin", wrapper) == "uncached"
    assert "has eval" in here.why()
