"""Files that are written with --no-sources."""

import pytest

import launching

SECRET = "/* confidential */"
BODY = f"{{ *p = 41; {SECRET} }}"


@pytest.fixture
def here(here):
    launching.set_up(here)
    here.write("a.c", f"#define M confidential\nvoid f(int* p) {BODY}\n")
    here.write("a.h", "static void f(int* confidential) {}\n")
    here.write("a.S", "confidential: ret\n")
    here.write("a.cu", f"__global__ void k(int* p) {BODY}\n")
    here.write("w.cu", f"__global__ void k(int* p) {{ int unused; {SECRET} }}\n")
    return here


def text_of(machine, file):
    return machine.finish(machine.spawn(["zstd", "-dc", file])).stdout


@pytest.mark.parametrize(
    "command",
    [
        "nvcc -E a.cu",
        "nvcc -E a.cu -o a.ii",
        "nvcc -c --keep a.cu",
        "nvcc -c -save-temps a.cu",
        "nvcc -c w.cu",
        "nvcc -ptx -lineinfo -src-in-ptx a.cu",
        "nvcc -c -lineinfo --source-in-ptx a.cu",
        "nvcc -c -Xcompiler -O2,-g3 a.c",
        "nvcc -c -lineinfo -optf options a.cu",
        "gcc -S -fverbose-asm -g a.c",
        "gcc -c -g3 a.c",
        "gcc -c @macros a.c",
        "gcc -c a.h",
        "gcc -S a.h -o a.s",
        "clang -S a.S -o a.s",
        "clang -c a.h",
        "clang -c -gdwarf-5 -gembed-source a.c",
        "./cc -c a.c",
        "compile --arch=sm_90 w.cu",
    ],
)
def test_an_entry_with_source_text_is_left_out(here, command):
    here.write("options", "-src-in-ptx")
    here.write("macros", "-g3")
    launching.script(here, "cc", 'exec gcc -g3 "$@"')
    here.run(*command.split())
    assert len(here.names()) == 1
    assert "left out 1 entry" in here.run("save", "--no-sources", "out.jkt").stderr
    assert here.json("list", "--all", "out.jkt") == []


def test_options_from_the_environment(here):
    for flags, count in [("-O2", 1), ("-src-in-ptx", 0)]:
        here.env["NVCC_APPEND_FLAGS"] = flags
        here.run("nvcc", "-cubin", "-lineinfo", "a.cu")
        here.run("save", "--no-sources", "out.jkt")
        assert len(here.names("out.jkt")) == count


def test_ptx_that_is_the_source(here):
    here.finish(here.spawn(["nvcc", "-ptx", "-arch=sm_90", "a.cu"]))
    for options in ([], ["-lineinfo"]):
        here.run("ptxas", "-arch=sm_90", "-v", *options, "a.ptx", "-o", "a.cubin")
    here.run("nvcc", "-fatbin", "-arch=sm_90", "a.ptx")
    assert "left out 2 entries" in here.run("save", "--no-sources", "out.jkt").stderr
    assert len(here.names("out.jkt")) == 1
    assert b"st.global" not in text_of(here, "out.jkt")


def test_ordinary_compiles_stay_and_hit(here):
    here.env |= {"GCACHE_BASE_DIR": here.work}
    here.write("options", f'-I"{here.work}/a b" -isystem {here.work}')
    commands = [
        f"nvcc -c -O3 -lineinfo -arch=sm_90 -Xptxas -v -Xcompiler=-fPIC,-Wall -MD -MT a.o -MF a.d "
        f"--options-file options -I{here.work} -x cu {here.work}/a.cu -o a.o",
        "nvcc -ptx a.cu",
        "nvcc -M a.cu -o a.d",
        f"gcc -c -O2 -g -Wall -I {here.work} -MD -MF a.d a.c -o a.o",
        "gcc -S a.c",
        "clang -c -flto a.c",
        "compile --arch=sm_90 a.cu -DX=1 -I. -- -lineinfo --use_fast_math -Xptxas=-v",
        "compile --arch=sm_90 --emit=ptx a.cu",
        "compile --arch=sm_90 --emit=ltoir a.cu",
        "compile --arch=sm_90 --st-mode=cs a.cu",
    ]
    for command in commands:
        here.run(*command.split())
    assert "left out 3 stages that" in here.run("save", "--no-sources", "out.jkt").stderr
    assert b"confidential" not in text_of(here, "out.jkt")
    kept = {entry["compiler"] for entry in here.json("list", "--all", "out.jkt")}
    assert {"ptxas stage", "gcc stage"} <= kept
    here.run("flush")
    here.run("load", "out.jkt")
    for command in commands:
        here.run(*command.split())
        assert here.json("why")[-1]["outcome"] == "hit", command


def test_a_merge_takes_none_from_a_file(here):
    here.run("compile", "--arch=sm_90", "a.cu", "w.cu")
    here.run("save", "all.jkt")
    assert "left out 1 entry" in here.run("merge", "all.jkt", "-o", "m.jkt", "--no-sources").stderr
    here.run("retarget", "all.jkt", "--arch=sm_80", "-o", "r.jkt", "--no-sources")
    here.run("flush")
    assert "left out 1 entry" in here.run("save", "--merge", "--no-sources", "all.jkt").stderr
    for file in ("m.jkt", "r.jkt", "all.jkt"):
        assert set(here.names(file)) == {"a.cu"}
        assert b"confidential" not in text_of(here, file)
