"""`gcache retarget`. Its entries have to be those that the program itself makes."""

import shutil
import subprocess

import pytest

import craft
import launching
from harness import BUILD, TOOLKIT, TOOLS, kernel
from running import HIT, MISS, cached, needs_preload

NVRTC = next(TOOLKIT.glob("lib*/libnvrtc.so.1?"))
PTXAS = TOOLS / "ptxas"
BY_ARCH = kernel("VALUE + __CUDA_ARCH__", '#include "value.h"\n#include <cuda_fp16.h>')


def retarget(machine, *words, file="app.jkt"):
    """Returns the number of new entries, and the reasons for the others."""
    if file == "app.jkt":
        machine.run("save", file)
    report = machine.json("retarget", file, "--arch=sm_90", "-o", "fleet.jkt", *words)
    return report["added"], [skipped["reason"] for skipped in report["skipped"]]


def only_the_fleet(machine):
    machine.run("flush")
    machine.run("load", "fleet.jkt")


def refused(machine, *words, **options):
    added, (reason,) = retarget(machine, *words, **options)
    assert added == 0
    return reason


@pytest.mark.parametrize(
    ("source", "emit", "options"),
    [
        ("k.cu", "cubin", ["-Iinc"]),
        ("WORK/k.cu", "cubin", ["-DX=a b", "-IWORK/inc", "--use_fast_math", "-Xptxas", "-O2"]),
        ("./k.cu", "ptx", ["-I", "WORK/inc", "-lineinfo"]),
        ("k.cu", "ltoir", ["-Iinc", "-rdc=true"]),
    ],
)
def test_what_compile_recorded(here, source, emit, options):
    here.write("k.cu", BY_ARCH)
    here.write("inc/value.h", "#define VALUE 1")
    source, *options = (word.replace("WORK", str(here.work)) for word in [source, *options])
    assert here.compile(source, *options, arch="sm_80", emit=emit) == "miss"
    assert retarget(here, "--arch=sm_80,sm_75") == (2, [])
    assert here.status()["entries"] == 1
    only_the_fleet(here)
    for arch in ("sm_75", "sm_80", "sm_90"):
        assert here.compile(source, *options, arch=arch, emit=emit) == "hit"
    assert retarget(here, file="fleet.jkt") == (0, [])


def test_a_folder_that_has_moved(here, there):
    here.write("k.cu", BY_ARCH)
    here.write("inc/value.h", "#define VALUE 1")
    here.run("compile", "k.cu", "--arch=sm_80,sm_86", "-DA", "-I", here.work / "inc", "-Inone")
    here.run("save", there.work / "moved.jkt")
    shutil.move(here.work / "inc", there.work)
    assert "name that with -I" in retarget(there, file="moved.jkt")[1][0]
    assert retarget(there, "-Iinc", file="moved.jkt") == (1, [])
    only_the_fleet(there)
    there.write("k.cu", BY_ARCH)
    words = ["k.cu", "--arch=sm_90", "-DA", "-I", there.work / "inc", "-Inone"]
    assert there.json("compile", *words)[0]["outcome"] == "hit"


@needs_preload
@pytest.mark.parametrize("name", ["k.cu", "tmp1234.cu"])
@pytest.mark.parametrize("arch", ["-arch=sm_", "--gpu-architecture=compute_"])
def test_what_a_program_recorded(here, name, arch):
    def command(number):
        words = [name, f"{arch}{number}", f"-I{here.work}", "header=memory.txt", "expression=k<1>"]
        return [BUILD / "tests/client_linked", "plain", NVRTC, *words]

    includes = '#include "given.h"\n#include "value.h"\n'
    here.write(name, includes + "template <int> __global__ void k(int* p) { *p = VALUE + GIVEN; }")
    here.write("value.h", "#define VALUE __CUDA_ARCH__")
    here.write("memory.txt", "#define GIVEN 2")
    assert cached(here, command(80)) == MISS
    assert retarget(here) == (1, [])
    only_the_fleet(here)
    assert cached(here, command(90)) == HIT


def test_what_ptxas_recorded(here):
    here.write("k.cu", kernel())
    here.write("k.ptx", here.plain("k.cu", arch="sm_75", emit="ptx")[0])
    other = here.write("bin/ptxas", PTXAS.read_bytes() + b"\0")
    other.chmod(0o755)
    here.run(other, "-O2", "--gpu-name", "sm_80", "k.ptx", "-m64", "-o", "k.cubin")
    assert "another build of ptxas" in refused(here)
    assert retarget(here, "--with", other) == (1, [])
    only_the_fleet(here)
    words = [other, "-O2", "--gpu-name", "sm_90", "k.ptx", "-m64", "-o"]
    here.run(*words, "k.cubin")
    here.finish(here.spawn([*words, "plain.cubin"]))
    assert (here.status()["hits"], here.read("k.cubin")) == (1, here.read("plain.cubin"))


def test_it_says_what_it_could_not_redo(here):
    launching.set_up(here)
    launching.outcome(here, "-c", "h.cpp", "-arch=sm_80")
    here.write("old.cu", kernel(before="#if __CUDA_ARCH__ > 800\n#error too new\n#endif"))
    here.write("edited.cu", BY_ARCH)
    here.run("compile", "old.cu", "edited.cu", "--arch=sm_80")
    here.write("value.h", "#define VALUE 3")
    added, reasons = retarget(here)
    assert (added, len(here.names("fleet.jkt"))) == (0, 3)
    for reason, part in zip(
        reasons, ["NVRTC and ptxas", "value.h is absent, or not as", "too new"], strict=True
    ):
        assert part in reason
    text = here.run("retarget", "app.jkt", "--arch=sm_90", "-o", "x.jkt").stdout.decode()
    assert "not redone: old.cu for sm_90: it did not compile" in text
    here.run("save", "bare.jkt", "--no-sources", "--compiler=nvrtc")
    assert retarget(here, file="bare.jkt") == (0, ["it was saved without its sources"] * 2)
    assert "name the GPU" in here.error(
        "retarget", "app.jkt", "--arch=compute_90", "-o", "x.jkt", status=2
    )


@pytest.mark.parametrize(
    "steal",
    [
        '#include "SECRET"',
        "#include <../../../../../../../../../SECRET>",
        '#if __has_include("SECRET")\n#endif',
        '#line 1 "SECRET"',
        '#include "SECRET"\n#error',
    ],
)
def test_a_hostile_source_copies_no_secret(here, steal):
    secret = here.write("../secret.h", '#warning hunter2\n__device__ char hunter2[] = "hunter2";')
    here.write(
        "k.cu",
        kernel(before=f"#if __CUDA_ARCH__ > 800\n{steal.replace('SECRET', str(secret))}\n#endif"),
    )
    here.run("compile", "k.cu", "--arch=sm_80", "--", "-lineinfo")
    assert "hunter2" not in refused(here)
    assert b"hunter2" not in subprocess.check_output(["zstd", "-dc", here.work / "fleet.jkt"])


@pytest.mark.parametrize(
    "hostile",
    ["--create-pch=written", "-Xptxas=-o written", "-Xptxas=--options-file=x", "--time=written",
     "@written", "-maxrregcount=9 -o written", "-DA --time=written", "-Xnvvm=-o",
     "--fdevice-time-trace=written"],
)  # fmt: skip
def test_a_hostile_option_is_refused(here, hostile):
    here.write("k.cu", kernel())
    harmless = "-U" + "x" * (len(hostile) - 2)
    here.run("compile", "k.cu", "--arch=sm_80", "--", harmless)
    here.run("save", "app.jkt")
    craft.alter(here.work / "app.jkt", here.work / "evil.jkt", harmless.encode(), hostile.encode())
    assert "is not known to be safe" in refused(here, file="evil.jkt")
    assert not list(here.work.glob("written*"))
