"""The portable packages in older root file systems, with programs and compilers of those.

Neither has libcurl, Expat, hiredis or a list of certificate authorities.
"""

import os
import shutil
import subprocess

import pytest

import launching
from harness import REPOSITORY, TOOLKIT, TOOLS, kernel
from remotes import make_keys, s3_variables
from running import HIT, MISS, build_c, cached
from shipped import TOOLCHAIN, call, package, unpack

ROOTS = REPOSITORY / "build/roots"
ROOTS_PATH = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
NVRTC = next(TOOLKIT.glob("lib*/libnvrtc.so.1?")).resolve()
pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or subprocess.run(["unshare", "-m", "true"]).returncode != 0,
    reason="needs root, and mount namespaces",
)


def inside(root, *shared):
    """Returns the words that run a command in `root`, in which `shared` are at their own paths."""
    mount = (
        'for d in "${@:2:$1}"; do mkdir -p "$0$d"; mount --rbind "$d" "$0$d"; done; shift $(($1+1))'
    )
    enter = """exec /usr/sbin/chroot "$0" /bin/sh -c 'cd "$0" && exec "$@"' "$PWD" "$@\""""
    return ["unshare", "-m", "bash", "-ec", f"{mount}; {enter}", root, str(len(shared)), *shared]


def debian_11(root):
    """The .deb, installed by that system's dpkg."""
    if not (ROOTS / "debian-11/ready").exists():
        pytest.skip("needs the Debian 11 that scripts/test makes with debootstrap")
    call("cp", "-aT", ROOTS / "debian-11", root)
    shutil.copy(package(".deb"), root / "gcache.deb")
    call("/usr/sbin/chroot", root, "dpkg", "--install", "gcache.deb", env=ROOTS_PATH)
    return "2.31"


def enterprise_linux_8(root):
    """The .rpm, on the glibc of the toolchain's sysroot, with conda's shell and compiler."""
    unpack(".rpm", root)
    for directory in ("tmp", "usr/lib64"):
        (root / directory).mkdir()
    (sysroot,) = TOOLCHAIN.glob("*/sysroot")
    call("cp", "-a", *sysroot.glob("lib64/*.so*"), root / "usr/lib64")
    for name in ("libgcc_s.so.1", "libstdc++.so.6"):
        shutil.copy(TOOLCHAIN / "lib" / name, root / "usr/lib64")
    for name in ("bin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    (root / "usr/bin/sh").symlink_to(ROOTS / "shell/bin/bash")
    for name, tool in {"cc": "gcc", "gcc": "gcc", "g++": "g++"}.items():
        (root / "usr/bin" / name).symlink_to(next(TOOLCHAIN.glob(f"bin/*-gnu-{tool}")))
    return "2.28"


@pytest.fixture(scope="module", params=[debian_11, enterprise_linux_8])
def system(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    yield root, request.param(root)
    shutil.rmtree(root)


@pytest.fixture(autouse=True)
def in_the_old_system(system, here, there, tmp_path):
    shared = ["/proc", "/dev", REPOSITORY / "build", TOOLS.parent.resolve(), tmp_path]
    for machine in (here, there):
        machine.program = ["gcache"]
        machine.wrapper = inside(system[0], *shared)
        machine.env["PATH"] = f"{TOOLS.resolve()}:/usr/bin:/bin"
        machine.env |= {"CUDA_HOME": TOOLKIT.resolve(), "LD_LIBRARY_PATH": NVRTC.parent}


PROGRAM = r"""
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <nvrtc.h>
#include <stdio.h>

#ifdef LINKED
#define CALL(name) name
#else
#define CALL(name) ((__typeof__(&name))dlsym(dlopen(NVRTC, RTLD_NOW), #name))
#endif

int main(void) {
  static char ptx[1 << 16];
  nvrtcProgram program;
  const char* option = "-I.";
  CALL(nvrtcCreateProgram)(&program, "#include <k.cu>", "main.cu", 0, 0, 0);
  if (CALL(nvrtcCompileProgram)(program, 1, &option) || CALL(nvrtcGetPTX)(program, ptx)) return 1;
  printf("%s %s", gnu_get_libc_version(), ptx);
}
"""


@pytest.mark.parametrize("how", ["LINKED", "LOADED"])
def test_a_program_built_there_records_and_replays(system, here, there, how):
    flags = [f"-I{TOOLKIT.resolve()}/include", f"-D{how}", f'-DNVRTC="{NVRTC}"']
    libraries = [NVRTC] if how == "LINKED" else ["-ldl"]
    program = [build_c(here, "program", PROGRAM, *flags, libraries=libraries)]
    file = ["--cache", here.work / "app.jkt"]
    for machine, counts in [(here, MISS), (there, HIT)]:
        machine.write("k.cu", kernel())
        assert cached(machine, program, *file) == counts
    there.write("k.cu", kernel(2))
    assert cached(there, program, *file) == MISS
    assert there.run("run", "--", *program).stdout.startswith(system[1].encode())


def test_a_signed_file_moves_a_kernel(here, there):
    private, public = make_keys(here.root, "team")
    words = ["k.cu", "--arch", "sm_90"]
    for machine in (here, there):
        machine.write("k.cu", kernel(before="#include <cuda_fp16.h>"))
    assert here.json("compile", *words)[0]["outcome"] == "miss"
    here.run("save", "k.jkt", "--sign", private)
    there.run("load", here.work / "k.jkt", "--trust", public)
    assert there.json("compile", *words)[0]["outcome"] == "hit"
    here.wrapper = []
    assert there.read("k.cubin") == here.plain("k.cu")[0]


def test_nvcc_hits_and_sees_a_changed_header(here):
    here.write("k.cu", launching.SAXPY)
    here.write("value.h", "#define VALUE 2")
    assert launching.launched(here, "-c", "k.cu", "-MD", times=2) == ["miss", "hit"], here.why()
    here.write("value.h", "#define VALUE 3")
    assert launching.launched(here, "-c", "k.cu", "-MD") == "miss"


def test_a_portable_compile_hits_in_another_checkout(here, there):
    for machine, expected in [(here, "miss"), (there, "hit")]:
        machine.env |= {"GCACHE_DIR": here.store, "GCACHE_BASE_DIR": machine.work}
        machine.env["GCACHE_PORTABLE"] = "1"
        machine.write("value.h", "#define VALUE 2")
        source = machine.write("k.cu", launching.SAXPY)
        assert launching.outcome(machine, "-c", source, "-g", "-lineinfo") == expected
    assert here.read("k.o") == there.read("k.o")


def test_doctor_does_not_take_a_missing_toolkit_for_a_problem(system, here, tmp_path):
    here.wrapper = inside(system[0], "/proc", "/dev", REPOSITORY / "build/roots", tmp_path)
    here.env = {"HOME": here.home, "PATH": "/usr/bin:/bin"}
    assert b"`gcache run` needs none" in here.run("doctor").stdout


def share_a_kernel(here, there, remote):
    for machine, expected in [(here, "miss"), (there, "hit")]:
        machine.env["GCACHE_REMOTE"] = remote
        machine.write("k.cu", kernel())
        assert machine.run("compile", "k.cu", "--arch=sm_90").stderr == ""
        assert machine.json("why")[-1]["outcome"] == expected


def test_s3(here, there, s3, tmp_path):
    for machine in (here, there):
        machine.env |= s3_variables(s3)
    share_a_kernel(here, there, f"s3://bucket/{tmp_path.name}")
    here.env["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "SignatureDoesNotMatch" in here.error("list", "s3://bucket/any.jkt")


def test_redis_over_tls_with_the_systems_authorities(system, here, there, redis, tmp_path):
    authorities = system[0] / "etc/pki/tls/certs/ca-bundle.crt"
    with redis() as (_, port):
        here.write("other.cu", kernel(5))
        here.env["GCACHE_REMOTE"] = f"rediss://127.0.0.1:{port}/1"
        assert "CURL_CA_BUNDLE" in here.run("compile", "other.cu", "--arch=sm_90").stderr
        shutil.rmtree(here.store)
        authorities.parent.mkdir(parents=True)
        shutil.copy(tmp_path / "redis/cert.pem", authorities)
        share_a_kernel(here, there, f"rediss://127.0.0.1:{port}")
