"""What `gcache compile` takes and gives."""

import json
import os
import signal

import pytest

from harness import SORT_KERNEL, kernel, worker_of

ARCH = ("--arch", "sm_90")


@pytest.mark.parametrize("emit", ["cubin", "ptx", "ltoir"])
def test_output_and_warnings_are_nvrtcs_on_miss_and_hit(here, emit):
    here.write("k.cu", kernel("1; int unused"))
    assert "never referenced" in here.plain("k.cu", emit=emit)[1]
    assert [here.compile(emit=emit) for _ in range(2)] == ["miss", "hit"]


def test_the_main_job(here, there):
    source = SORT_KERNEL.read_bytes()
    here.write("sort.cu", source)
    here.run("compile", "sort.cu", *ARCH)
    here.run("save", "sort.jkt")
    here.run("flush")
    assert here.names() == []

    there.write("sort.cu", source)
    there.copy_toolkit(there.root / "another cuda")
    there.run("load", here.work / "sort.jkt")
    assert there.compile("sort.cu") == "hit"
    assert there.status()["seconds_saved"] > 0


def test_a_hit_brings_ptxas_log_and_does_not_need_the_worker(here):
    here.write("k.cu", kernel())
    words = ("compile", "k.cu", *ARCH, "--", "-Xptxas=-v")
    log = here.run(*words).stderr
    assert "registers" in log
    assert "\0" not in log
    alone = here.write("bin/gcache", here.program[0].read_bytes())
    alone.chmod(0o755)
    here.program = [alone]
    assert here.run(*words).stderr == log
    assert "nvrtc-worker" in here.error("compile", "k.cu", "--arch", "sm_80")


def test_sources_times_architectures(here):
    for name in ("a.cu", "src/b.cu"):
        here.write(name, kernel(f"__CUDA_ARCH__ + {len(name)}"))
    report = here.json(
        "compile", "a.cu", "src/b.cu", "--arch", "sm_80,sm_90", *ARCH, "-oout", "-j3"
    )
    assert [item["output"] for item in report] == [
        f"out/{stem}.{arch}.cubin" for stem in "ab" for arch in ("sm_80", "sm_90")
    ]
    for item in report:
        assert here.read(item["output"]) == here.plain(item["source"], arch=item["arch"])[0]
    assert here.status()["misses"] == 4


def test_include_and_define_flags(here):
    here.write("k.cu", kernel("A + B + sizeof(C)", "#include <a.h>"))
    here.write("one, two/a.h", "#define A 1")
    here.run("compile", "-I", "one, two", "-DB=2", "-D", "C=float[3]", "k.cu", *ARCH)
    assert here.read("k.cubin") == here.plain("k.cu", ["-Ione, two", "-DB=2", "-DC=float[3]"])[0]


def test_name_expressions(here):
    here.write("k.cu", "template <class T, int N> __global__ void fill(T* p) { *p = N; }")
    expression = "fill<float, 3>"
    code, _, (lowered,) = here.plain("k.cu", ["@" + expression])
    for _ in range(2):
        printed = here.run("compile", "k.cu", *ARCH, "--name-expression", expression).stdout
        assert printed.decode() == f"k.cubin\t{expression}\t{lowered}\n"
        assert here.read("k.cubin") == code
    assert here.status()["hits"] == 1
    (other,) = here.json("compile", "k.cu", *ARCH, "--name-expression", "fill<int, 3>")
    assert other["outcome"] == "miss"
    assert "fill<int, 3>" in here.why()


def test_code_goes_to_standard_output_alone(here):
    here.write("k.cu", kernel())
    done = here.run("compile", "k.cu", *ARCH, "--emit", "ptx", "-o", "-", "--json")
    assert done.stdout == here.plain("k.cu", emit="ptx")[0]
    assert json.loads(done.stderr)[0]["outcome"] == "miss"


def test_a_redirected_dev_stdout_is_written_to_and_not_replaced(here):
    log = here.write("log", "before\n")
    with log.open("ab") as out:
        words = ("compile", "/dev/stdin", *ARCH, "--emit", "ptx", "-o", "/dev/stdout")
        here.run(*words, stdout=out, send=kernel().encode())
    assert log.read_text().startswith("before\n//")


@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_a_dependency_file_drives_a_build(here, tool):
    header = here.write("my #1 $dir/é.h", "#define V 1")
    here.write("k.cu", kernel("V", '#include "my #1 $dir/é.h"'))
    command = f"'{here.program[0]}' compile k.cu --arch sm_90 --depfile k.d"
    here.write("Makefile", f"k.cubin: k.cu\n\t{command}\n-include k.d\n")
    here.write(
        "build.ninja", f"rule r\n command = {command}\n depfile = k.d\nbuild k.cubin: r k.cu\n"
    )

    def compiles_after_build():
        here.finish(here.spawn([tool]))
        status = here.status()
        return status["misses"], status["hits"]

    assert compiles_after_build() == (1, 0)
    rules = here.read("k.d")
    assert compiles_after_build() == (1, 0)
    os.utime(header, (2**31, 2**31))
    (here.work / "k.d").write_bytes(rules + b"\n")
    assert compiles_after_build() == (1, 1)
    assert here.read("k.d") == rules
    header.unlink()
    here.write("k.cu", kernel())
    assert compiles_after_build() == (2, 1)


def test_the_old_output_of_a_failed_compile_stays_out_of_date(here):
    header = here.write("v.h", "")
    here.write("a.cu", kernel(1, '#include "v.h"'))
    here.write("b.cu", kernel())
    command = f"'{here.program[0]}' compile a.cu b.cu --arch sm_90 --depfile all.d"
    here.write("Makefile", f"a.cubin: a.cu\n\t{command}\n-include all.d\n")
    here.finish(here.spawn(["make"]))
    header.unlink()
    for _ in range(2):
        here.finish(here.spawn(["make"]), status=2)


def test_an_output_that_is_already_right_gets_a_new_date(here):
    here.fill("k.cu")
    os.utime(here.work / "out/k.cubin", (1, 1))
    here.fill("k.cu")
    assert (here.work / "out/k.cubin").stat().st_mtime > 1


def test_files_as_windows_saves_them(here):
    def save_all(convert):
        here.write("dépôt 1/v.h", convert("#define V \\\n 7\n"))
        here.write("dépôt 1/k.cu", convert(kernel("V", '#include "v.h"')))

    save_all(str)
    expected = here.plain("dépôt 1/k.cu")[0]
    save_all(lambda text: "\ufeff" + text.replace("\n", "\r\n"))
    for outcome in ("miss", "hit"):
        assert here.json("compile", "dépôt 1/k.cu", *ARCH)[0]["outcome"] == outcome
        assert here.read("k.cubin") == expected


@pytest.mark.parametrize("source", ["int main() {}", "#include <iostream>", "#include <stdio.h>"])
def test_host_code_points_to_the_launcher(here, source):
    here.write("k.cu", source)
    assert "gcache nvcc" in here.run("compile", "k.cu", *ARCH, status=1).stderr.splitlines()[-1]


def test_a_failure_is_not_stored_and_spares_the_rest(here):
    here.write("bad.cu", kernel("nonsense"))
    here.write("bad.cubin", "the last good one")
    here.write("good.cu", kernel())
    for _ in range(2):
        done = here.run("compile", "bad.cu", "good.cu", *ARCH, status=1)
        assert '"nonsense" is undefined' in done.stderr
        assert "gcache nvcc" not in done.stderr
    assert here.read("bad.cubin") == b"the last good one"
    assert here.names() == ["good.cu"]
    assert here.status()["uncached_reasons"] == {"the compile failed": 2}


def test_a_crash_of_nvrtc_is_a_failed_compile(here):
    process = here.start("compile", SORT_KERNEL, *ARCH)
    os.kill(worker_of(process), signal.SIGKILL)
    assert "signal 9" in here.finish(process, status=1).stderr
    assert here.names() == []


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["missing.cu", *ARCH], 1, "missing.cu: No such file"),
        (["a", *ARCH], 1, "a: Is a directory"),
        (["wide.cu", *ARCH], 1, "UTF-16"),
        (["/dev/zero", *ARCH], 1, "limit of 128"),
        (["k.cu", "--arch", "90"], 2, "sm_90"),
        (["k.cu", "--arch", "sm_11"], 1, "sm_80"),
        (["k.cu", "--arch", "compute_90"], 2, "--emit ptx"),
        (["k.cu", *ARCH, "--emit", "sass"], 2, "ltoir"),
        (["k.cu", *ARCH, "-j", "0"], 2, "-j"),
        (["k.cu", *ARCH, "-o", "./k.cu"], 2, "overwritten"),
        (["k.cu", *ARCH, "--depfile", "k.cu"], 2, "overwritten"),
        (["k.cu", *ARCH, "-o", "no/such/k.cubin"], 1, "no/such/k.cubin"),
        (["k.cu", "a/k.cu", *ARCH], 2, "both write k.cubin"),
        (["k.cu", "--arch", "sm_80,sm_90", "-o", "a.jkt"], 2, "need a folder"),
        (["k.cu", *ARCH, "--", "-arch=sm_80"], 2, "--arch"),
        (["k.cu", *ARCH, "--", "-dlto"], 1, "no cubin"),
        ([*ARCH], 2, "SRC"),
        (["k.cu", *ARCH, "--depfile", "wide.cu"], 2, "overwritten"),
        (["k.cu", *ARCH, "--from", "a.jkt", "-o", "a.jkt"], 2, "overwritten"),
        (["k.cu", *ARCH, "--depfile", "no/k.d"], 1, "no/k.d"),
        (["k.cu", *ARCH, "--depfile", "k.d", "-o", "a;b"], 1, "no way to spell"),
        (["k.cu", *ARCH, "-I", ""], 2, "-I is empty"),
        (["k.cu", *ARCH, "-D", ""], 2, "-D is empty"),
        (["k.cu", *ARCH, "--use_fast_math"], 2, "go after a --"),
        (["-", *ARCH], 2, "/dev/stdin"),
    ],
)
def test_bad_input_names_its_cause(here, words, status, cause):
    here.write("k.cu", kernel())
    here.write("a/k.cu", kernel())
    here.write("a.jkt", "")
    here.write("wide.cu", kernel().encode("utf-16"))
    assert cause in here.run("compile", *words, status=status).stderr.splitlines()[-1]
    assert here.read("k.cu") == kernel().encode()
    assert sorted(os.listdir(here.work)) == ["a", "a.jkt", "k.cu", "wide.cu"]


def test_line_ends_that_nvrtc_would_misread(here):
    here.write("k.cu", kernel(before="// a comment").replace("\n", "\r"))
    assert "CR alone" in here.error("compile", "k.cu", *ARCH)


def test_no_gpu_and_no_toolkit(here):
    here.write("k.cu", kernel())
    here.env["CUDA_VISIBLE_DEVICES"] = ""
    assert "--arch" in here.error("compile", "k.cu", status=3)
    here.env["CUDA_HOME"] = here.home
    assert "CUDA_HOME" in here.error("compile", "k.cu", *ARCH)


def test_a_toolkit_laid_out_as_conda_does(here):
    cuda = here.root / "conda"
    here.copy_toolkit(cuda)
    target = cuda / f"targets/{'sbsa' if os.uname().machine == 'aarch64' else 'x86_64'}-linux"
    target.mkdir(parents=True)
    (cuda / "include").rename(target / "include")
    (cuda / "include/cub").mkdir(parents=True)
    here.write("k.cu", kernel("sizeof(__half)", "#include <cuda_fp16.h>"))
    assert here.json("compile", "k.cu", *ARCH)[0]["outcome"] == "miss"


def test_the_toolkit_is_found_unaided(here):
    here.write(
        "k.cu", kernel("sizeof(__half)", "#include <cuda_fp16.h>\n#include <cuda/std/array>")
    )
    del here.env["CUDA_HOME"]
    here.env["PATH"] = "/nowhere"
    here.run("compile", "k.cu", *ARCH)
    assert here.read("k.cubin").startswith(b"\x7fELF")
