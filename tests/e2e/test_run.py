"""Programs under `gcache run`. Each is also run without it, and has to print the same."""

import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, GCACHE, TOOLKIT, kernel, wait_until
from mounts import after, needs_mounts
from running import HIT, MISS, UNCACHED, build_c, cached, needs_preload, twice

pytestmark = needs_preload

NVRTC = next(TOOLKIT.glob("lib*/libnvrtc.so.1?"))
TESTS = BUILD / "tests"
LINKED = [TESTS / "client_linked", "plain", NVRTC]
LOADING = [TESTS / "client_loading", "plain", NVRTC]
CLIENTS = {
    "linked": LINKED,
    "dlopen": LOADING,
    "RTLD_DEFAULT": [TESTS / "client_loading", "global", NVRTC],
    "dlvsym": [TESTS / "client_versioned", "plain", NVRTC],
    "dlvsym with RTLD_DEFAULT": [TESTS / "client_versioned", "global", NVRTC],
    "linked plugin": [TESTS / "client_loading", "plugin", TESTS / "libclient_plugin.so"],
    "RTLD_DEFAULT in a plugin": [
        TESTS / "client_loading", "plugin", TESTS / "libclient_searching_plugin.so",
    ],
}  # fmt: skip
TEMPLATE = """
#include "given.h"
#include "value.h"
template <int N> __global__ void k(int* out) { int unused; *out = N + VALUE + GIVEN; }
"""
WORDS = ["k.cu", "-arch=sm_90", "-I.", "header=memory.txt", "expression=k<1>", "expression=k<2>"]
needs_new_nvrtc = pytest.mark.skipif(
    b"nvrtcGetPCHCreateStatus" not in (TOOLKIT / "include/nvrtc.h").read_bytes(),
    reason="needs NVRTC 12.8",
)


def put_sources(machine):
    machine.write("k.cu", TEMPLATE)
    machine.write("value.h", "#define VALUE 1")
    machine.write("memory.txt", "#define GIVEN 1")


@pytest.fixture(autouse=True)
def _sources(here):
    put_sources(here)


@pytest.mark.parametrize("way", CLIENTS)
def test_each_way_to_reach_nvrtc(here, way):
    assert twice(here, [*CLIENTS[way], *WORDS]) == [MISS, HIT]
    assert [(entry["name"], entry["archs"]) for entry in here.json("list")] == [("k.cu", ["sm_90"])]


@pytest.mark.parametrize(
    "words",
    [
        ["-arch=compute_80"],
        ["-arch=sm_90", "-dlto"],
        ["-arch=compute_80", "--optix-ir"],
        ["-arch=sm_90", "-lineinfo"],
        ["name="],
    ],
)
def test_every_getter_answers_as_after_a_compile(here, words):
    here.write("k.cu", kernel())
    assert twice(here, [*LOADING, "k.cu", *words]) == [MISS, HIT]


@pytest.mark.parametrize(
    ("file", "text"),
    [("value.h", "#define VALUE 2"), ("memory.txt", "#define GIVEN 2"), ("k.cu", TEMPLATE + " ")],
)
def test_a_changed_input_is_a_miss(here, file, text):
    cached(here, [*LINKED, *WORDS])
    here.write(file, text)
    assert cached(here, [*LINKED, *WORDS]) == MISS


def test_a_byte_order_mark_fails_as_it_does_in_nvrtc(here):
    here.write("value.h", "\ufeff#define VALUE 1")
    assert cached(here, [*LINKED, *WORDS]) == UNCACHED
    assert "failed" in here.why()


@needs_new_nvrtc
@pytest.mark.parametrize("client", [LINKED, LOADING])
@pytest.mark.parametrize(
    ("word", "totals", "cause"),
    [
        ("callback", UNCACHED, "it uses nvrtcSetFlowCallback"),
        ("-create-pch=k.pch", UNCACHED, "precompiled header"),
        ("stray", (1, 0, 1), "called nvrtcGetLoweredName"),
        ("again", (1, 0, 1), "compiled before"),
    ],
)
def test_what_is_not_modelled_goes_to_nvrtc(here, client, word, totals, cause):
    cached(here, [*client, *WORDS])
    assert cached(here, [*client, *WORDS, word]) == totals
    assert cause in here.why()


def test_a_temporary_folder_counts_only_if_the_output_shows_it(here):
    def outcome(folder):
        (here.work / folder).mkdir()
        return cached(here, [*LINKED, "k.cu", "-arch=sm_90", f"name={here.work / folder}/a.cu"])

    here.write("k.cu", kernel())
    assert [outcome("one"), outcome("two")] == [MISS, HIT]
    here.write("k.cu", 'extern "C" __global__ void k(int* out) { assert(*out); }')
    assert [outcome("three"), outcome("four")] == [MISS, MISS]


@pytest.mark.parametrize("pwd", ["/usr", "/no/such/folder"])
def test_pwd_may_name_another_folder(here, pwd):
    here.env["PWD"] = pwd
    here.write("k.cu", kernel())
    names = [f"name={here.root}/tmp{number}/a.cu" for number in range(2)]
    assert [cached(here, [*LINKED, "k.cu", "-arch=sm_90", name]) for name in names] == [MISS, HIT]


@pytest.mark.parametrize(
    ("source", "second"),
    [
        (kernel(), HIT),
        (kernel("__FILE__[0]"), MISS),
        (kernel("1; int unused"), MISS),
        (kernel("x", "namespace { __device__ int x; }"), MISS),
        (kernel("1; assert(out[1])"), MISS),
    ],
)
def test_a_generated_name_counts_only_if_the_output_depends_on_it(here, source, second):
    here.write("k.cu", source)
    assert cached(here, [*LINKED, "k.cu", "-arch=sm_90", "name=a1234f.cu"]) == MISS
    assert cached(here, [*LINKED, "k.cu", "-arch=sm_90", "name=tmpxyz.cu"]) == second
    assert set(here.names()) == {"k"}


@pytest.mark.parametrize("client", [LINKED, LOADING])
def test_dlsym_tells_what_it_would_without_gcache(here, client):
    assert cached(here, [client[0], "look", "printf"]) == (0, 0, 0)


def test_rtld_next_still_starts_after_its_caller(here):
    source = """
        #include <dlfcn.h>
        #include <stdio.h>
        int puts(const char* text) {
          int (*next)(const char*) = (int (*)(const char*))dlsym(RTLD_NEXT, "puts");
          return next == puts ? -1 : next("wrapped");
        }"""
    program = '#include <stdio.h>\nint main(void) { return puts("plain") < 0; }'
    wrapper = build_c(here, "libwrap.so", source, "-shared")
    build_c(here, "linked", program, "-fno-builtin", libraries=[wrapper])
    build_c(here, "bare", program, "-fno-builtin")
    assert here.run("run", "--", "./linked").stdout == b"wrapped\n"
    here.env["LD_PRELOAD"] = "./libwrap.so"
    assert here.run("run", "--", "./bare").stdout == b"wrapped\n"
    assert here.run("run", "--json", "--", *LINKED, *WORDS).stderr.count('"misses":1') == 1


@pytest.mark.parametrize("sanitizer", ["address", "leak"])
def test_a_program_with_a_sanitizer_starts(here, sanitizer):
    build_c(here, "checked", "int main(void) { return 0; }", f"-fsanitize={sanitizer}")
    assert cached(here, ["./checked"]) == (0, 0, 0)


def test_the_libraries_export_only_their_hooks_and_need_only_libc():
    def words_of(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    compilers = r"dlv?sym|_*(nvrtc|nvJitLink)\w+@lib\1\.so\.1[23]|(nvvm|cu)\w+@GCACHE_NONE"
    files = r"_*(f?open|creat|x?stat|rename|link)(at)?(64|x|2)?(_2)?|access|opendir|dlopen"
    for name, allowed in [
        ("preload", f"{compilers}|{files}|f?close|dup2|_exit|setenv"),
        ("guest", "gcache_guest_(call|fork)"),
    ]:
        library = next(BUILD.glob(f"lib*/gcache/libgcache-{name}.so"))
        assert re.findall(r"NEEDED.*\[(lib.*)\]", words_of("readelf", "-d", library)) == [
            "libc.so.6"
        ]
        lines = words_of("nm", "-D", "--defined-only", library).splitlines()
        names = [symbol for _, kind, symbol in map(str.split, lines) if kind != "A"]
        assert names
        assert [symbol for symbol in names if not re.fullmatch(allowed, symbol)] == []


@pytest.mark.parametrize(("how", "totals"), [("threads", (3, 1, 0)), ("fork", (2, 1, 0))])
def test_threads_and_forks(here, how, totals):
    assert cached(here, [LOADING[0], how, NVRTC, *WORDS]) == totals


HOST = r"""
#include <nvrtc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
static void* compile(void* source) {
  nvrtcProgram program;
  nvrtcCreateProgram(&program, source, 0, 0, 0, 0);
  printf("%d\n", nvrtcCompileProgram(program, 0, 0));
  return 0;
}
static void at_exit(void) { compile("__global__ void late() {}"); }
static void on_child(int number) { exit(number); }
int main(void) {
  pthread_attr_t small;
  pthread_t thread;
  signal(SIGCHLD, on_child);
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 32 << 10);
  pthread_create(&thread, &small, compile, "__global__ void in_thread() {}");
  pthread_join(thread, 0);
  compile("__global__ void early() {}");
  return atexit(at_exit);
}
"""


def test_a_host_with_a_small_stack_an_exit_handler_and_no_children(here):
    flags = [f"-I{TOOLKIT}/include", "-fsanitize=address"]
    host = build_c(here, "host", HOST, *flags, libraries=[NVRTC])
    here.env["ASAN_OPTIONS"] = "detect_leaks=0"
    assert here.run("run", "-q", "--", host).stdout == b"0\n" * 3
    assert here.status()["misses"] == 3


def test_eight_ranks_compile_once(here):
    ranks = 'for i in 1 2 3 4 5 6 7 8; do "$@" > out$i & done; wait; cat out?'
    assert cached(here, ["sh", "-c", ranks, "sh", *LINKED, *WORDS]) == (7, 1, 0)


def test_a_file_is_recorded_and_replayed_elsewhere(here, there):
    put_sources(there)
    here.fill("unrelated.cu")
    file = here.work / "app.jkt"
    done = here.run("run", "--cache", "app.jkt", "--", *LINKED, *WORDS)
    assert done.stderr == "gcache: 0 hits, 1 miss, 0 ms saved; added 1 entry to app.jkt\n"
    assert here.names(file) == ["k.cu"]

    before = file.stat()
    assert cached(there, [*LINKED, *WORDS], "--cache", file, "--require-hits") == HIT
    assert cached(there, [*LINKED, *WORDS, "-DA"], "--cache", file, "--read-only") == MISS
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    # A hit from the store is something that the run used, too.
    assert cached(there, [*LINKED, *WORDS, "-DA"], "--cache", file) == HIT
    assert here.names(file) == ["k.cu", "k.cu"]


@pytest.mark.parametrize("store", ["/proc/store", None])
def test_replay_needs_nowhere_to_write(here, store):
    here.run("run", "--cache", "app.jkt", "--", *LINKED, *WORDS)
    del here.env["HOME"], here.env["GCACHE_DIR"]
    here.env |= {"TMPDIR": "/dev/null/tmp"} | ({"GCACHE_DIR": store} if store else {})
    done = here.run("run", "--cache", "app.jkt", "--require-hits", "--", *LINKED, *WORDS)
    assert re.fullmatch(r"gcache: 1 hit, 0 misses, \d+.* saved\n", done.stderr)


@needs_mounts
def test_replay_on_a_read_only_file_system(here, there):
    put_sources(there)
    here.run("run", "--cache", "app.jkt", "--", *LINKED, *WORDS)
    folders = f"/ /tmp '{there.root.parent}'"
    after(
        there, f"for f in {folders}; do mount -o remount,bind,ro `findmnt -no TARGET -T $f`; done"
    )
    assert "Read-only" in there.run("run", "--", "touch", "file", status=1).stderr
    done = there.run("run", "--cache", here.work / "app.jkt", "--", *LINKED, *WORDS)
    assert re.fullmatch(r"gcache: 1 hit, 0 misses, \d+.* saved\n", done.stderr)


def test_a_foreign_file_is_left_alone(here):
    here.write("app.jkt", "not ours")
    done = here.run("run", "--cache", "app.jkt", "--", *LINKED, *WORDS)
    assert "neither used nor changed" in done.stderr
    assert here.read("app.jkt") == b"not ours"


def test_a_file_that_cannot_be_written_does_not_fail_the_program(here):
    done = here.run("run", "--cache", "no/app.jkt", "--", *LINKED, *WORDS)
    assert "warning: cannot" in done.stderr


def test_a_file_that_gets_or_gives_nothing_is_named(here):
    for words in (
        ["run", "--read-only", "--cache", "typo.jkt", "--", "true"],
        ["env", "--cache", "typo.jkt"],
    ):
        assert "typo.jkt is absent" in here.run(*words).stderr
    here.env["GCACHE_DIR"] = "/proc/store"
    done = here.run("run", "--cache", "app.jkt", "--", *LINKED, *WORDS)
    assert "app.jkt lacks 1 compile" in done.stderr


def test_an_outer_run_sees_an_inner_ones_compiles(here):
    assert cached(here, [GCACHE, "run", "-q", "--", *LINKED, *WORDS], "--cache", "outer.jkt") == HIT
    assert here.names("outer.jkt") == ["k.cu"]


def test_a_program_that_stops_itself_gives_the_terminal_back(here):
    ours, theirs = pty.openpty()
    here.write("program", "kill -STOP $$; echo resumed > state")
    script = '"$1" run -q -- sh program; echo stopped > state; cp state then; fg'
    shell = ["setsid", "--ctty", "--wait", "bash", "-mc", script, "bash", GCACHE]
    here.finish(here.spawn(shell, stdin=theirs, stderr=theirs))
    os.close(ours)
    os.close(theirs)
    assert (here.read("then"), here.read("state")) == (b"stopped\n", b"resumed\n")


def test_require_hits_passes_over_a_compile_that_fails(here):
    here.write("probe.cu", "#include <absent.h>")
    probe, work = (shlex.join(map(str, [*LINKED, *words])) for words in (["probe.cu"], WORDS))
    command = ["sh", "-c", f"{probe}; {work}"]
    assert cached(here, command, "--require-hits", status=4) == (0, 1, 1)
    assert cached(here, command, "--require-hits") == (1, 0, 1)
    alone = here.run("run", "--require-hits", "--", *LINKED, "probe.cu", status=4)
    assert "nothing was hit" in alone.stderr


def test_require_hits_heeds_host_compilers_whatever_the_file_has(here):
    here.run("run", "--cache", "device.jkt", "--", *LINKED, *WORDS)
    here.write("a.c", "int a;")
    both = ["sh", "-c", f"gcc -c a.c; {shlex.join(map(str, [*LINKED, *WORDS]))}"]
    done = here.run("run", "--require-hits", "--cache", "device.jkt", "--", *both, status=4)
    assert "1 compile was no hit, first a.c" in done.stderr


def test_require_hits(here):
    def refusal(*command, status=4):
        return here.run("run", "-q", "--require-hits", "--", *command, status=status).stderr

    assert "nothing was hit" in refusal("true")
    assert "1 compile was no hit, first k.cu: no entry" in refusal(*LINKED, *WORDS)
    assert refusal(*LINKED, *WORDS, status=0) == ""
    assert refusal("sh", "-c", "exit 9", status=9) == ""
    here.run("disable")
    assert "first k.cu: the cache is off" in refusal(*LINKED, *WORDS)


def test_cold_gives_the_frameworks_empty_folders_for_the_run(here):
    assert "try --cold" in here.run("run", "--", "true").stderr
    script = 'touch "$CUPY_CACHE_DIR/kernel"; echo "$CUPY_CACHE_DIR"; ls "$TRITON_CACHE_DIR"'
    here.env["CUPY_CACHE_DIR"] = here.home
    (folder,) = here.run("run", "--cold", "--", "sh", "-c", script).stdout.decode().split()
    assert not Path(folder).parent.exists()
    assert not list(here.home.iterdir())


def test_the_program_keeps_its_streams_status_and_signals(here):
    assert here.run("run", "-q", "--", "cat", send=b"input").stdout == b"input"
    here.run("run", "--", "sh", "-c", "exit 7", status=7)
    here.run("run", "--", "sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
    assert "cannot run missing" in here.run("run", "--", "missing", status=127).stderr
    here.write("text", "")
    assert "./text: Permission denied" in here.run("run", "--", "./text", status=126).stderr
    assert cached(here, ["grep", "^Sig[BI]", "/proc/self/status"]) == (0, 0, 0)
    assert cached(here, ["ls", "/proc/self/fd"]) == (0, 0, 0)


@pytest.mark.parametrize("own_group", [False, True])
def test_a_signal_reaches_the_program_once(here, own_group):
    # A second delivery would come before the SIGRTMIN that gcache passes on after it.
    program = f"""if True:
        import os, signal
        wanted = signal.SIGUSR1, signal.SIGRTMIN
        signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
        {"os.setpgid(0, 0)" * own_group}
        print("ready", flush=True)
        while True:
            print(signal.sigwait(wanted).name, flush=True)"""
    run = here.start("run", "--", sys.executable, "-c", program, start_new_session=True)
    assert run.stdout.readline() == b"ready\n"
    for send in [os.killpg, os.kill] * 5:
        # Stopped, it passes nothing on until the program has taken its own copy.
        if send is os.killpg and not own_group:
            run.send_signal(signal.SIGSTOP)
        send(run.pid, signal.SIGUSR1)
        assert run.stdout.readline() == b"SIGUSR1\n"
        run.send_signal(signal.SIGCONT)
        run.send_signal(signal.SIGRTMIN)
        assert run.stdout.readline() == b"SIGRTMIN\n"
    run.terminate()
    here.finish(run, -signal.SIGTERM)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_service_ends_and_after_sigterm_is_saved(here, stop):
    script = '"$@" > /dev/null; echo $$ > new; mv new ready; exec sleep 600'
    service = here.start(
        "run", "--cache", "app.jkt", "--", "sh", "-c", script, "sh", *LINKED, *WORDS
    )
    wait_until((here.work / "ready").exists)
    service.send_signal(stop)
    # This returns only once the program has closed its streams too.
    here.finish(service, -stop)
    assert (here.work / "app.jkt").exists() == (stop == signal.SIGTERM)


def test_env_works_from_any_path_and_only_reads_the_file(here, there):
    put_sources(there)
    here.run("run", "--cache", "it's.jkt", "--", *LINKED, *WORDS)
    before = here.read("it's.jkt")
    for folder in ("bin", next(BUILD.glob("lib*/gcache")).relative_to(BUILD)):
        shutil.copytree(BUILD / folder, there.root / folder)
    script = 'for i in 1 2; do eval "$("$1" env --cache "$2")"; done; shift 2; "$@"; "$@" -DA'
    words = [there.root / "bin/gcache", here.work / "it's.jkt", *LINKED, *WORDS]
    assert there.finish(there.spawn(["sh", "-c", script, "sh", *words])).stderr == ""
    assert (there.status()["hits"], there.status()["misses"]) == (1, 1)
    assert here.read("it's.jkt") == before
    assert set(here.json("env")) == {"ASAN_OPTIONS", "LD_PRELOAD", "GCACHE_DIR"}


def test_a_shell_has_a_private_store_that_the_default_file_keeps(here):
    def visit(script, status=0):
        client = " ".join(f"'{word}'" for word in [*LINKED, *WORDS])
        commands = f"compile() {{ {client} $1 > /dev/null; }}; gcache() {{ '{GCACHE}' $@; }}\n"
        return here.run("shell", send=(commands + script).encode(), status=status).stdout.decode()

    here.fill("outside.cu")
    assert "saved 1 entry" in visit("compile; exit 5", status=5)
    assert '"hits": 1' in visit(
        "compile; gcache status --json; gcache flush; compile -DA; gcache disable"
    )
    assert here.names(here.home / ".cache.jkt") == ["k.cu", "k.cu"]
    assert (here.names(), here.status()["enabled"]) == (["outside.cu"], True)


def test_a_shells_work_is_kept_if_its_file_cannot_be_written(here):
    here.env["TMPDIR"] = here.home
    message = here.error("shell", "no/such.jkt", send=b'touch "$GCACHE_DIR/mark"')
    assert (Path(message.split("kept in ")[1]) / "mark").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["run"], "name a program"),
        (["run", "python", "app.py"], "go after a --"),
        (["run", "--cache", "-", "--", "true"], "name a file"),
        (["run", "--cache", "/dev/zero", "--", "true"], "name a file"),
        (["run", "--cache", "k.cu", "--", "true"], "overwritten"),
        (["run", "--read-only", "--", "true"], "--cache"),
    ],
)
def test_wrong_usage(here, words, cause):
    assert cause in here.error(*words, status=2)
