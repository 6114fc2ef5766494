"""Never stale, and no needless miss. Machine.compile checks each result against plain NVRTC."""

import os
import random
import shutil
import time

import pytest

from harness import SORT_KERNEL, kernel, wait_until, worker_of

USES_HEADER = kernel("V", "#include <v.h>")


def prime(machine, *words, **options):
    assert [machine.compile(*words, **options) for _ in range(2)] == ["miss", "hit"]


def test_a_header_edit_is_a_miss_and_undoing_it_a_hit(here):
    here.write("k.cu", USES_HEADER)
    here.write("b/v.h", '#include "deep/w.h"')
    here.write("b/deep/w.h", "#define V 1")
    prime(here, "k.cu", "-Ib")
    here.write("b/deep/w.h", "#define V 22")
    assert here.compile("k.cu", "-Ib") == "miss"
    assert here.why() == "b/deep/w.h changed"
    here.write("b/deep/w.h", "#define V 1")
    assert here.compile("k.cu", "-Ib") == "hit"


def test_new_bytes_under_the_old_size_and_date(here):
    here.write("k.cu", USES_HEADER)
    header = here.write("v.h", "#define V 1")
    time.sleep(2.1)  # until the digest memo trusts it
    prime(here, "k.cu", "-I.")
    before = header.stat()
    here.write("v.h", "#define V 2")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert here.compile("k.cu", "-I.") == "miss"


@pytest.mark.parametrize("name", ["v.h", "sub/v.h"])
def test_a_header_that_shadows(here, name):
    here.write("k.cu", kernel("V", f"#include <{name}>"))
    here.write(f"b/{name}", "#define V 1")
    (here.work / "a").mkdir()
    prime(here, "k.cu", "-Ia", "-Ib")
    here.write(f"a/{name}", "#define V 2")
    assert here.compile("k.cu", "-Ia", "-Ib") == "miss"
    assert f"a/{name} now exists" in here.why()


def test_a_folder_that_shadows_many_headers(here):
    here.write("k.cu", kernel("V", "".join(f"#include <sub/{i}.h>\n" for i in range(9))))
    for i in range(9):
        here.write(f"b/sub/{i}.h", "" if i else "#define V 1")
    (here.work / "a").mkdir()
    prime(here, "k.cu", "-Ia", "-Ib")
    here.write("a/sub/0.h", "#define V 2")
    assert here.compile("k.cu", "-Ia", "-Ib") == "miss"
    assert "a/sub now exists" in here.why()


def test_a_folder_that_becomes_a_header(here):
    here.write("k.cu", USES_HEADER)
    here.write("b/v.h", "#define V 1")
    (here.work / "a/v.h").mkdir(parents=True)
    prime(here, "k.cu", "-Ia", "-Ib")
    (here.work / "a/v.h").rmdir()
    here.write("a/v.h", "#define V 2")
    assert here.compile("k.cu", "-Ia", "-Ib") == "miss"


@pytest.mark.parametrize("exists_first", [False, True])
def test_has_include_flips(here, exists_first):
    here.write(
        "k.cu", kernel("V", '#if __has_include("opt.h")\n#define V 1\n#else\n#define V 2\n#endif')
    )
    if exists_first:
        here.write("opt.h", "")
    prime(here)
    (here.work / "opt.h").unlink() if exists_first else here.write("opt.h", "")
    assert here.compile() == "miss"
    assert "opt.h" in here.why()


def test_source_option_and_architecture_are_named(here):
    here.write("k.cu", kernel("V"))
    prime(here, "k.cu", "-DV=1")
    assert here.compile("k.cu", "-DV=2") == "miss"
    assert here.why() == "the option '-DV=1' is now '-DV=2'"
    assert here.compile("k.cu", "-DV=2", "--use_fast_math") == "miss"
    assert here.why() == "the option '--use_fast_math' is new"
    assert here.compile("k.cu", "-DV=1", arch="sm_90a") == "miss"
    assert here.why() == "the architecture sm_90 is now sm_90a"
    here.write("k.cu", kernel("V + 1"))
    assert here.compile("k.cu", "-DV=1") == "miss"
    assert here.why() == "the source k.cu changed"
    here.run("flush")
    assert here.compile("k.cu", "-DV=1") == "miss"
    assert "flushed" in here.why()


def test_why_explains_a_miss_after_load(here, there):
    for machine in (here, there):
        machine.write("k.cu", kernel("V"))
    here.compile("k.cu", "-DV=1")
    there.run("load", "-", send=here.run("save", "-").stdout)
    assert there.compile("k.cu", "-DV=2") == "miss"
    assert "-DV=1" in there.why()


@pytest.mark.parametrize("pattern", ["libnvrtc.so.1?", "libnvrtc-builtins.so.1?.?"])
def test_another_nvrtc_behind_the_same_path(here, pattern):
    here.write("k.cu", kernel())
    (library,) = here.copy_toolkit(here.root / "cuda").glob(pattern)
    prime(here)
    content = library.read_bytes()
    library.unlink()
    library.write_bytes(content + b"patched")
    assert here.compile() == "miss"
    assert "the compiler differs" in here.why()


def test_only_variables_that_nvrtc_asks_for_count(here):
    here.write("k.cu", kernel())
    prime(here)
    here.env |= {"MAKEFLAGS": "-j9", "TERM": "vt52", "CUDA_CACHE_DISABLE": "0", "PWD": "/old"}
    assert here.compile() == "hit"
    here.env["NVVM_IR_VER_CHK"] = "0"
    assert here.compile() == "miss"
    assert "NVVM_IR_VER_CHK" in here.why()


def test_touch_and_unread_headers_are_hits(here):
    source = here.write("k.cu", kernel("V", '#include "v.h"\n#if 0\n#include "unread.h"\n#endif'))
    header = here.write("v.h", "#define V 1")
    here.write("unread.h", "one")
    prime(here)
    here.write("unread.h", "two")
    for path in (source, header):
        os.utime(path, (1e9, 1e9))
    assert here.compile() == "hit"


@pytest.mark.parametrize("emit", ["cubin", "ptx"])
@pytest.mark.parametrize("touched", ["k.cu", "v.h"])
def test_line_information_holds_dates(here, emit, touched):
    here.write("k.cu", kernel("f(*out)", '#include "v.h"'))
    here.write("v.h", "__device__ int f(int x) { return x * 3; }")
    prime(here, "k.cu", "-lineinfo", emit=emit)
    os.utime(here.work / touched, (1e9, 1e9))
    assert here.compile("k.cu", "-lineinfo", emit=emit) == "miss"
    assert "the date of" in here.why()


def test_pragma_once_tells_a_link_from_a_copy(here):
    here.write("k.cu", kernel("V", '#include "a.h"\n#include "b.h"'))
    header = here.write(
        "a.h", "#pragma once\n#ifdef V\n#undef V\n#define V 2\n#else\n#define V 1\n#endif"
    )
    (here.work / "b.h").symlink_to("a.h")
    prime(here)
    (here.work / "b.h").unlink()
    shutil.copy2(header, here.work / "b.h")
    assert here.compile() == "miss"
    assert "b.h became, or is no longer, a link" in here.why()
    here.run("flush")
    prime(here)
    (here.work / "b.h").unlink()
    (here.work / "b.h").hardlink_to(header)
    assert here.compile() == "miss"


def compile_checkouts(machines, source, header, *options, emit="cubin"):
    """The outcomes of one project at two absolute paths, through one store."""
    outcomes = []
    for machine in machines:
        machine.env["GCACHE_DIR"] = machines[0].store
        path = machine.write("src/k.cu", kernel(source, "#include <v.h>"))
        folder = machine.write("inc/v.h", header).parent
        outcomes.append(machine.compile(path, f"-I{folder}", *options, emit=emit))
    return outcomes


def test_a_project_hits_at_another_absolute_path(here, there):
    assert compile_checkouts([here, there], "V", "#define V 1") == ["miss", "hit"]
    there.write("inc/v.h", "#define V 2")
    assert there.compile(there.work / "src/k.cu", f"-I{there.work}/inc") == "miss"
    assert there.why() == f"{there.work}/inc/v.h changed"


@pytest.mark.parametrize(
    ("source", "header", "options", "emit"),
    [
        ("1; assert(out[1])", "#include <cuda/std/cassert>", [], "cubin"),
        ("1; assert(out[1])", "#include <cuda/std/cassert>", [], "ptx"),
        ("V", "constexpr int V = sizeof(__FILE__);", [], "cubin"),
        ("1", "__device__ void f() { int unused; }", [], "cubin"),
        ("1", "", ["-lineinfo"], "cubin"),
        ("1", "", ["-G"], "cubin"),
        ("1", "", [], "ltoir"),
    ],
)
def test_a_result_that_depends_on_its_path_stays_there(here, there, source, header, options, emit):
    assert compile_checkouts([here, there], source, header, *options, emit=emit) == ["miss", "miss"]


@pytest.mark.parametrize(("emit", "option"), [("ltoir", "-w"), ("cubin", "-lineinfo")])
def test_some_results_depend_on_the_working_folder(here, there, emit, option):
    there.env["GCACHE_DIR"] = here.store
    for machine in (here, there):
        machine.write("k.cu", kernel())
        prime(machine, "k.cu", option, emit=emit)
    assert "depends on the working folder" in there.json("why")[-2]["reason"]


@pytest.mark.parametrize(("name", "second"), [("HOOK", "miss"), ("UNUSED", "hit")])
def test_a_macro_that_a_toolkit_header_expands_sees_its_path(here, name, second):
    here.write(
        "k.cu", kernel("V", f"#define {name} SIZE\n#define SIZE sizeof(__FILE__)\n#include <v.h>")
    )
    outcomes = []
    for toolkit in (here.root / "a", here.root / "bb"):
        here.copy_toolkit(toolkit)
        (toolkit / "include").unlink()
        here.write(toolkit / "include/cuda_fp16.h", "")
        here.write(
            toolkit / "include/v.h", "#ifndef HOOK\n#define HOOK 1\n#endif\nenum { V = HOOK };"
        )
        outcomes.append(here.compile())
    assert outcomes == ["miss", second]


def test_an_absolute_include_does_not_move_with_its_folder(here, there):
    there.env["GCACHE_DIR"] = here.store
    header = here.write("inc/v.h", "#define V 1")
    there.write("inc/v.h", "#define V 1")
    for machine in (here, there):
        machine.write("k.cu", kernel("V", f'#include "{header}"'))
    prime(here, "k.cu", f"-I{here.work}/inc")
    header.write_text("#define V 2")
    assert there.compile("k.cu", f"-I{there.work}/inc") == "miss"


@pytest.mark.parametrize("folder", ["", "src/"])
def test_a_relative_path_moves_with_the_working_folder(here, there, folder):
    there.env["GCACHE_DIR"] = here.store
    for machine in (here, there):
        machine.write(folder + "k.cu", kernel("V", '#include "v.h"'))
        machine.write(folder + "v.h", "#define V 1")
    words = (folder + "k.cu", f"-I{here.work / folder}")
    prime(here, *words)
    there.write(folder + "v.h", "#define V 2")
    assert there.compile(*words) == "miss"


def test_nested_include_folders_that_come_apart(here):
    here.write("k.cu", kernel("V", "#include <lib/v.h>"))
    for path, value in (("a/lib/v.h", 1), ("b/lib/v.h", 2), ("c/v.h", 1)):
        here.write(path, f"#define V {value}")
    prime(here, "k.cu", f"-I{here.work}/a", f"-I{here.work}/a/lib")
    assert here.compile("k.cu", f"-I{here.work}/b", f"-I{here.work}/c") == "miss"


def test_equal_relocatable_sources_keep_their_own_module_names(here):
    names = set()
    for folder in "ab":
        path = here.write(f"{folder}/k.cu", "namespace { __global__ void k() {} }")
        words = ("compile", path, "--arch", "sm_90", "--emit", "ptx", "-o", "-", "--", "-rdc=true")
        names.add(here.run(*words).stdout)
    assert len(names) == 2


@pytest.mark.parametrize(
    ("header", "option", "reason"),
    [
        ("#define V __TIME__[7]", "-w", "v.h has __TIME__"),
        ("", "-DV=__DATE__[0]", "has __DATE__"),
        ("#define V __TI\\\nME__[7]", "-w", "v.h has __TIME__"),
        ("#define C(a, b) a##b\n#define V C(__DA, TE__)[0]", "-w", "the clock"),
        ("#define S(x) #x\n#define T(x) S(x)\n#define V T(__##TIME##__)[8]", "-w", "the clock"),
        ("#define V 1", "--fdevice-time-trace=trace", "wrote trace"),
        ("#define V 1", "--time=-", "timings"),
        ("#define V 1", "--create-pch=k.pch", "precompiled"),
    ],
)
def test_what_cannot_be_replayed_is_compiled_each_time(here, header, option, reason):
    here.write("k.cu", USES_HEADER)
    here.write("v.h", header)
    for _ in range(2):
        (here.work / "trace.json").unlink(missing_ok=True)  # NVRTC fails on its own old trace
        (report,) = here.json("compile", "k.cu", "--arch", "sm_90", "-I.", "--", option)
        assert report["outcome"] == "uncached"
        assert reason in here.why()
    assert here.names() == []


def test_a_header_that_changes_during_the_compile(here):
    header = here.write("v.h", "#define MY_VALUE 1")
    here.write("k.cu", kernel("MY_VALUE", '#include "v.h"') + SORT_KERNEL.read_text())
    process = here.start("compile", "k.cu", "--arch", "sm_90")
    log = f"/proc/{worker_of(process)}/fd/3"

    def header_was_read():
        with open(log, "rb") as calls:
            return b"block_radix_sort" in calls.read()

    wait_until(lambda: os.path.exists(log) and "memfd" in os.readlink(log) and header_was_read())
    header.write_text("#define MY_VALUE 2")
    here.finish(process)
    assert here.why().startswith("an input changed during the compile: ")
    assert here.why().endswith("v.h")
    assert here.names() == []


def test_random_edits_never_give_a_stale_result(here):
    chance = random.Random(1)
    paths = [f"{folder}/{name}" for folder in ("src", "a", "b") for name in ("x.h", "sub/y.h")]
    here.write("src/k.cu", "".join(
        f'#if __has_include("{name}")\n#include "{name}"\n#else\n#define {macro} 0\n#endif\n'
        for name, macro in (("x.h", "X"), ("sub/y.h", "Y"))
    ) + kernel("X * 100 + Y * 10 + Z"))  # fmt: skip
    outcomes = []
    for _ in range(60):
        path = chance.choice(paths)
        if chance.random() < 0.6:
            (here.work / path).unlink(missing_ok=True)
        else:
            here.write(path, f"#define {path[-3].upper()} {chance.randrange(1, 3)}")
        folders = [f"-I{here.work / folder}" for folder in chance.sample("ab", 2)]
        outcomes.append(here.compile(here.work / "src/k.cu", *folders, "-DZ=1"))
    assert set(outcomes) == {"hit", "miss"}
