"""The carrying of cache directories, with shell scripts in the place of frameworks."""

import os
import signal
import subprocess
import sys
import tempfile

import pytest

from carrying import carried, container, items_in
from harness import TOOLS, wait_until
from remotes import make_keys
from running import needs_preload

pytestmark = needs_preload


def kernel_named(name, variable="TORCHINDUCTOR_CACHE_DIR"):
    """Prints whether it found its item, and the item."""
    path = f'"${variable}/{name}"'
    make = f'mkdir -p "$(dirname {path})"; echo "${{VALUE:-1}}" >{path}; echo compiled'
    return ["sh", "-c", f"test -f {path} || {{ {make}; }}; cat {path}"]


KERNEL = kernel_named("ab/kernel.py")
COMPILED, RESTORED = ("compiled\n1\n", 0, 1), ("1\n", 1, 0)


@pytest.fixture
def first(machines):
    return container(machines, "first")


@pytest.fixture
def second(machines):
    return container(machines, "second")


@pytest.fixture
def file(tmp_path):
    return ["--cache", tmp_path / "app.jkt"]


def test_items_are_ordinary_entries_and_are_counted_apart(first, second, file):
    done = first.run("run", *file, "--", *KERNEL)
    assert (
        done.stderr
        == f"gcache: frameworks: 0 items restored, 1 compiled; added 1 entry to {file[1]}\n"
    )
    assert items_in(first, file[1]) == [("inductor", "ab/kernel.py")]
    first.run("save", "--used", "--compiler", "inductor", "used.jkt")
    assert first.read("used.jkt") == file[1].read_bytes()
    assert carried(second, file, KERNEL) == RESTORED
    counts = [
        (s["framework_hits"], s["framework_misses"], s["hits"], s["misses"])
        for s in (first.status(), second.status())
    ]
    assert counts == [(0, 1, 0, 0), (1, 0, 0, 0)]
    assert list(first.temporary.iterdir()) == list(second.temporary.iterdir()) == []


def test_it_is_off_without_a_file_or_when_asked(first, file):
    show = ["sh", "-c", "env | grep -E 'TRITON|JAX|INDUCTOR|CUDA_CACHE_PATH|WARP' || true"]
    assert carried(first, [], show)[0] == carried(first, [*file, "--no-frameworks"], show)[0] == ""
    first.env["TRITON_CACHE_AUTOTUNING"] = "0"
    shown = carried(first, file, show)[0]
    assert "TRITON_CACHE_AUTOTUNING=0" in shown
    assert "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0" in shown
    first.env["GCACHE_DISABLE"] = "1"
    assert "JAX" not in carried(first, file, show)[0]


def test_a_chosen_directory_is_used_and_what_it_held_stays_as_it_is(first, second, file):
    for machine in (first, second):
        machine.env["TORCHINDUCTOR_CACHE_DIR"] = "own"
    first.write("own/older.py", "of an unknown environment")
    assert carried(first, file, KERNEL) == COMPILED
    assert items_in(first, file[1]) == [("inductor", "ab/kernel.py")]
    second.write("own/ab/kernel.py", "mine\n")
    assert carried(second, file, KERNEL)[0] == "mine\n"
    assert carried(second, [*file, "--cold"], KERNEL) == RESTORED


def test_carry_takes_any_directory_under_any_home(first, second, file):
    options = [*file, "--no-frameworks", "--carry", "~/.cache/tool"]
    tool = ".cache/tool/a b/run"
    make = f"""
        mkdir -p "$HOME/.cache/tool/a b"; cp /bin/echo "$HOME/{tool}"
        ln -s /etc/passwd ~/.cache/tool"""
    assert carried(first, options, ["sh", "-c", make]) == ("", 0, 1)
    assert carried(second, options, [second.home / tool, "runs"]) == ("runs\n", 1, 0)
    assert carried(second, [*file, "--carry", "other"], ["true"]) == ("", 0, 0)


def test_depends_on_adds_the_users_sources(first, second, file):
    options = [*file, "--depends-on", "src"]
    for machine in (first, second):
        machine.write("src/deep/op.cu", "one")
    assert carried(first, options, KERNEL) == COMPILED
    second.write("src/__pycache__/op.pyc", "does not count")
    assert carried(second, options, KERNEL) == RESTORED
    second.write("src/deep/op.cu", "two")
    assert carried(second, options, KERNEL) == COMPILED
    assert second.why() == "a path of --depends-on changed"
    edit = ["sh", "-c", f"echo three >src/deep/op.cu; {kernel_named('late.py')[2]}"]
    carried(second, options, edit)
    assert "changed during the run" in second.stderr
    assert ("inductor", "late.py") not in items_in(second)
    assert "there is no 'gone'" in first.error(
        "run", *file, "--depends-on=gone", "--", "true", status=2
    )
    assert "needs caches" in first.error("run", "--depends-on=src", "--", "true", status=2)


def test_a_changed_item_replaces_its_earlier_version(machines, file):
    grow = ["sh", "-c", 'cd "$CUDA_CACHE_PATH"; cat index; echo $0 >>index; test -f $0 || echo >$0']
    runs = [
        carried(container(machines, f"m{n}"), file, [*grow, name]) for n, name in enumerate("abb")
    ]
    # The index alone also changes when nothing is compiled.
    assert runs == [("", 0, 1), ("a\n", 1, 1), ("a\nb\n", 1, 0)]
    assert items_in(machines("reader"), file[1]) == [("driver-cache", ".")]


def test_an_item_that_grows_during_the_run_counts_once(first, second, file):
    grow = 'echo a >"$CUDA_CACHE_PATH/a"; read -r line; echo b >"$CUDA_CACHE_PATH/b"'
    program = first.start("run", *file, "--", "sh", "-c", grow, stdin=subprocess.PIPE)
    wait_until(lambda: first.status()["framework_misses"] == 1)
    assert "0 items restored, 1 compiled" in first.finish(program).stderr
    assert first.status()["framework_misses"] == 1
    assert carried(second, file, ["sh", "-c", 'cat "$CUDA_CACHE_PATH"/?']) == ("a\nb\n", 1, 0)


def test_an_item_that_is_written_again_as_it_was_is_not_new(first, file):
    write = ["sh", "-c", 'echo "{}" >"$TORCHINDUCTOR_CACHE_DIR/k.best_config"']
    assert [carried(first, file, write)[1:] for _ in range(2)] == [(0, 1), (1, 0)]


def test_require_hits_counts_items_only_if_the_file_has_some(first, second, file):
    first.fill("k.cu")
    first.run("save", file[1])
    strict = [*file, "--read-only", "--require-hits"]
    both = ["sh", "-c", f"ptxas -arch=sm_90 k.ptx; {KERNEL[2]}"]
    second.write("k.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }\n")
    second.env["PATH"] = f"{TOOLS}:{second.env['PATH']}"
    second.run("ptxas", "-arch=sm_90", "k.ptx")
    assert carried(second, strict, both) == COMPILED
    # A file that is only read leaves the store to keep the program's items.
    assert carried(second, strict, both) == RESTORED
    carried(first, file, KERNEL)
    carried(second, strict, kernel_named("new.py"), status=4)
    assert "the frameworks compiled 1 item, first inductor's new.py" in second.stderr


def test_a_killed_server_keeps_its_finished_items_and_no_others(first, second, file):
    options = [*file, "--carry", "cache"]
    serve = "mkdir cache; exec 3>cache/half; echo a >&3; echo b >cache/whole; exec sleep 600"
    server = first.start("run", *options, "--", "sh", "-c", serve, start_new_session=True)
    wait_until(file[1].exists)
    os.killpg(server.pid, signal.SIGKILL)
    first.finish(server, -signal.SIGKILL)
    assert carried(second, options, ["ls", "cache"]) == ("whole\n", 1, 0)

    (claim,) = first.temporary.glob(".gcache-claims-*/*")
    os.utime(claim, (0, 0))
    carried(first, options, ["true"])
    assert not any(first.temporary.iterdir())


def test_what_a_killed_program_wrote_last_is_not_trusted(first, file):
    command = ["sh", "-c", "mkdir cache; exec 3>cache/half; echo a >&3; kill -KILL $$"]
    first.run("run", *file, "--carry", "cache", "--", *command, status=-signal.SIGKILL)
    assert not file[1].exists()


def test_a_daemon_keeps_its_directory(first, file):
    start = 'echo "$TRITON_CACHE_DIR"; sleep 600 >/dev/null 2>&1 & echo $!'
    directory, daemon = carried(first, file, ["sh", "-c", start])[0].splitlines()
    try:
        assert os.path.isdir(directory)
    finally:
        os.kill(int(daemon), signal.SIGKILL)


@pytest.mark.parametrize("shared", [False, True])
def test_eight_ranks_start_together(first, second, file, shared):
    make = """
        cd "$TRITON_CACHE_DIR"
        for n in $(seq 40); do mkdir $n; for f in a b; do seq 999 >$n/$f; done; done"""
    ranks = [first.start("run", *file, "--", "sh", "-c", make) for _ in range(8)]
    assert not [done for done in map(first.finish, ranks) if "warning" in done.stderr]
    assert len(items_in(first, file[1])) == 40
    if shared:
        second.env["TRITON_CACHE_DIR"] = second.root / "shared"
    count = ["sh", "-c", 'cat "$TRITON_CACHE_DIR"/*/* | wc -l']
    ranks = [second.start("run", *file, "--require-hits", "--", *count) for _ in range(8)]
    assert {second.finish(rank).stdout for rank in ranks} == {b"79920\n"}


def test_only_a_temporary_directory_has_to_be_writable(first, second, file):
    carried(first, file, KERNEL)
    second.env |= {"HOME": "/proc/none", "GCACHE_DIR": "/proc/none"}
    assert carried(second, [*file, "--read-only"], KERNEL) == RESTORED
    assert "warning" not in second.stderr
    second.env["TMPDIR"] = "/proc/none"
    assert carried(second, file, ["echo", "runs"]) == ("runs\n", 0, 0)
    assert "are not carried" in second.stderr


def test_a_link_never_leads_a_file_out_of_the_directory(first, second, file):
    carried(first, file, KERNEL)
    second.env["TORCHINDUCTOR_CACHE_DIR"] = second.work
    (second.work / "ab").symlink_to(second.home)
    assert carried(second, file, ["true"]) == ("", 0, 0)
    assert "cannot use the directory" in second.stderr
    assert list(second.home.iterdir()) == []


def test_without_home_a_directory_in_tmp_is_still_known_by_tmpdir(first, second, file):
    del first.env["HOME"], first.env["TMPDIR"]
    script = ["sh", "-c", 'test -e "$0/item" || { echo compiled; echo 1 > "$0/item"; }']
    with tempfile.TemporaryDirectory(dir="/tmp") as place:
        assert carried(first, [*file, "--carry", place], [*script, place]) == ("compiled\n", 0, 1)
    place = second.temporary / place.removeprefix("/tmp/")
    assert carried(second, [*file, "--carry", place], [*script, place]) == ("", 1, 0)


@pytest.mark.parametrize("place", ["folder", "http"], indirect=True)
def test_a_remote_serves_each_program_its_own_items(first, second, place):
    for machine in (first, second):
        machine.env["GCACHE_REMOTE"] = place
    assert carried(first, [], KERNEL) == COMPILED
    assert carried(second, [], ["true"]) == ("", 0, 0)
    assert carried(second, [], KERNEL) == RESTORED
    assert first.status()["framework_remote_uploads"] == COMPILED[2]
    assert second.status()["framework_remote_hits"] == RESTORED[1]
    assert (first.status()["remote_uploads"], second.status()["remote_hits"]) == (0, 0)
    assert b" fetched, 0 uploaded" in second.run("status").stdout
    second.env["GCACHE_REMOTE"] = "http://127.0.0.1:9"
    assert carried(second, [], KERNEL) == RESTORED


def test_trust_covers_items(machines, tmp_path, file):
    private, public = make_keys(tmp_path, "team")
    (tmp_path / "remote").mkdir()
    forger, signer, wary, trusting = (container(machines, name) for name in "abcd")
    for machine in (forger, signer, wary, trusting):
        machine.env["GCACHE_REMOTE"] = tmp_path / "remote"
    forger.env["VALUE"] = "forged"
    carried(forger, file, KERNEL)
    wary.env["GCACHE_REMOTE_READ_ONLY"] = "1"
    assert carried(wary, [*file, "--trust", public], KERNEL) == COMPILED
    assert "is not signed" in wary.stderr
    signer.env |= {"GCACHE_SIGN": private, "GCACHE_TRUST": public}
    assert carried(signer, [], KERNEL) == COMPILED
    assert carried(trusting, ["--trust", public], KERNEL) == RESTORED


def test_shell_carries_items(first, second, file):
    for machine, expected in ((first, b"compiled\n1\n"), (second, b"1\n")):
        assert machine.run("shell", file[1], send=KERNEL[2].encode()).stdout.startswith(expected)


def test_the_lines_of_env_work_later_and_elsewhere(first, second, file):
    first.fill("k.cu")
    first.run("save", file[1])
    assert all(line.startswith(b"export ") for line in first.run("env", *file).stdout.splitlines())
    carried(first, file, KERNEL)
    del first.env["GCACHE_DIR"]
    second.write("profile", first.run("env", *file).stdout)
    new = kernel_named("new.py")[2]
    done = second.finish(second.spawn(["sh", "-c", f". ./profile; {KERNEL[2]}; {new}"]))
    assert (done.stdout, done.stderr) == (b"1\ncompiled\n1\n", "")
    wait_until(lambda: not list(second.temporary.iterdir()))
    assert ("inductor", "new.py") in items_in(second)


@pytest.mark.parametrize(
    ("variable", "default"), [("VLLM_CACHE_ROOT", "vllm"), ("SGLANG_CACHE_DIR", "sglang")]
)
def test_the_directories_of_servers_stay_at_their_paths(first, second, file, variable, default):
    kernel = "torch_compile_cache/1f/rank_0_0/triton_cache/" + "A" * 52
    make = (
        f"mkdir -p $0/{kernel} $0/jit; cd $0; touch {kernel}/k.ptx {kernel}/k.llir jit/build.ninja"
    )
    directory = first.home / ".cache" / default
    assert carried(first, file, ["sh", "-c", make, directory]) == ("", 0, 1)
    assert items_in(first, file[1]) == [(default, kernel)]
    assert carried(second, file, ["sh", "-c", make, second.home / ".cache" / default]) == ("", 0, 1)
    assert f"the directory '{directory}' is now" in second.why()
    subprocess.run(["rm", "-r", directory], check=True)
    second.env[variable] = directory
    assert carried(second, file, ["ls", directory / kernel]) == ("k.llir\nk.ptx\n", 1, 0)


def test_bytecode_follows_the_digest_of_its_source(first, second, file):
    options = [*file, "--bytecode"]
    command = [sys.executable, "app/main.py"]
    for machine in (first, second):
        machine.env["PYTHONDONTWRITEBYTECODE"] = "1"
        machine.write("app/main.py", "from lib import m; print(m.f(), m.f.__code__.co_filename)")
        machine.write("app/lib/m.py", "def f(): return 1")
    os.utime(second.work / "app/lib/m.py", (1, 1))
    compiled = carried(first, options, command)[2]
    assert any(name.startswith("lib/m.cpython") for _, name in items_in(first, file[1]))
    source = second.work / "app/lib/m.py"
    assert carried(second, options, command) == (f"1 {source}\n", compiled, 0)
    # Python itself would not notice this, as the size and the time stay the same.
    source.write_text("def f(): return 2")
    os.utime(source, (1, 1))
    assert carried(second, options, command) == (f"2 {source}\n", compiled - 1, 1)
    assert second.why() == "the source lib/m.py changed"


def test_bytecode_is_carried_from_directories_that_the_program_adds(first, second, file, tmp_path):
    (tmp_path / "far.py").write_text("x = 1")
    code = f"import sys; sys.path.append({str(tmp_path)!r}); import far"
    command = ["sh", "-c", f'exec {sys.executable} -c "$0"', code]
    compiled = carried(first, [*file, "--bytecode"], command)[2]
    assert any(name.startswith(f"{tmp_path}/far.") for _, name in items_in(first, file[1]))
    assert carried(second, [*file, "--bytecode"], command) == ("", compiled, 0)


@pytest.mark.parametrize("through", ["remote", "store"])
def test_ranks_that_end_together_lose_no_item(machines, first, tmp_path, through):
    if through == "remote":
        (tmp_path / "remote").mkdir()
        first.env["GCACHE_REMOTE"] = tmp_path / "remote"
    script = 'mkdir -p d; read go; echo "{}\\n{}" >d/$0.json'
    ranks = []
    for number in range(8):
        rank = container(machines, f"rank{number}")
        rank.env |= first.env if through == "store" else {"GCACHE_REMOTE": tmp_path / "remote"}
        ranks.append(rank.start("run", "--carry", "d", "--", "sh", "-c", script, str(number)))
    for rank in ranks:
        rank.stdin.write(b"\n")
        rank.stdin.flush()
    for rank in ranks:
        first.finish(rank)
    assert carried(first, ["--carry", "d"], ["sh", "-c", "ls d | wc -l"]) == ("8\n", 8, 0)


def test_an_unsigned_job_adds_to_the_index_of_a_signed_one(first, second, machines, tmp_path):
    third = container(machines, "third")
    (tmp_path / "remote").mkdir()
    for machine in (first, second, third):
        machine.env["GCACHE_REMOTE"] = tmp_path / "remote"
    first.env["GCACHE_SIGN"] = make_keys(tmp_path, "team")[0]
    carried(first, [], KERNEL)
    carried(second, [], kernel_named("new.py"))
    assert carried(third, [], kernel_named("new.py")) == ("1\n", 2, 0)
