"""The real frameworks, on the CPU: a restored cache gives the result of a cold run."""

import shutil
import socket
import subprocess

import pytest

from carrying import carried, container, items_in
from harness import REPOSITORY, SANITIZED, TOOLS

PROGRAMS = REPOSITORY / "tests/frameworks"
CLIENTS = REPOSITORY / "build/clients"
PYTHON = CLIENTS / "bin/python"
pytestmark = pytest.mark.skipif(
    SANITIZED or not list(CLIENTS.glob("lib/*/site-packages/tilelang")),
    reason="needs the clients of scripts/test, and a build without sanitizers",
)
QUICK = [("triton", "triton_ahead.py"), ("jax", "jax_cpu.py"), ("warp", "warp_cpu.py")]
OTHERS = [("cute-dsl", "cute_ahead.py"), ("tilelang", "tilelang_ahead.py")]


@pytest.fixture(scope="module")
def bytecode(tmp_path_factory):
    """Without it, importing takes most of the time."""
    return tmp_path_factory.mktemp("bytecode")


@pytest.fixture
def fresh(machines, bytecode):
    def make(name, program):
        machine = container(machines, name)
        machine.env |= {"PYTHONPYCACHEPREFIX": bytecode, "JAX_PLATFORMS": "cpu"}
        machine.env["PATH"] += f":{TOOLS}"
        shutil.copy(PROGRAMS / program, machine.work / "app.py")
        return machine

    return make


def cold(machine, *args):
    return machine.finish(machine.spawn([PYTHON, "app.py", *args])).stdout.decode()


@pytest.mark.parametrize(("framework", "program"), QUICK)
def test_a_new_container_compiles_nothing_until_the_kernel_changes(
    fresh, tmp_path, framework, program
):
    file = ["--cache", tmp_path / "app.jkt"]
    expected = [cold(fresh(f"plain{scale}", program), scale) for scale in "23"]
    assert expected[0] != expected[1]
    first, second = fresh("first", program), fresh("second", program)

    printed, restored, compiled = carried(first, file, [PYTHON, "app.py", "2"])
    assert (printed, restored) == (expected[0], 0)
    assert [name for name, _ in items_in(first, file[1])].count(framework) == compiled > 0
    replay = carried(second, [*file, "--require-hits", "--cold"], [PYTHON, "app.py", "2"])
    assert replay == (expected[0], compiled, 0)

    edited = carried(second, [*file, "--require-hits"], [PYTHON, "app.py", "3"], status=4)
    assert edited[0] == expected[1]
    assert "the framework's own key is new" in str(second.json("why"))


def test_inductor_under_another_user_and_with_another_kernel(fresh, tmp_path):
    file = ["--cache", tmp_path / "app.jkt"]
    first, second = fresh("first", "inductor_cpu.py"), fresh("second", "inductor_cpu.py")
    # Inductor cannot compile C++ under a path with a space.
    first.env["TMPDIR"], second.env["TMPDIR"] = first.home, second.home
    printed, _, compiled = carried(first, file, [PYTHON, "app.py", "2"])
    assert printed == "0.76\n"
    assert not [name for _, name in items_in(first, file[1]) if "lock" in name]
    assert carried(second, file, [PYTHON, "app.py", "2"]) == (printed, compiled, 0)
    assert "inductor-headers" not in dict(items_in(first, file[1]))
    assert carried(second, file, [PYTHON, "app.py", "3"])[0] == "1.14\n"


@pytest.mark.parametrize(("framework", "program"), QUICK)
def test_another_version_of_the_package_gets_nothing(fresh, tmp_path, framework, program):
    file = ["--cache", tmp_path / "app.jkt"]
    first, second = fresh("first", program), fresh("second", program)
    printed, _, compiled = carried(first, file, [PYTHON, "app.py", "2"])
    installed = next(CLIENTS.glob(f"lib/*/site-packages/{framework}[-_][0-9l]*.dist-info"))
    shutil.copytree(
        installed, second.root / "site" / installed.name.replace(".dist", ".post1.dist")
    )
    second.env["PYTHONPATH"] = second.root / "site"
    assert carried(second, file, [PYTHON, "app.py", "2"]) == (printed, 0, compiled)
    assert "post1" in str(second.json("why"))
    # The file now serves both.
    assert carried(first, file, [PYTHON, "app.py", "2"]) == (printed, compiled, 0)


@pytest.mark.parametrize(
    ("program", "damage"),
    [
        ("jax_cpu.py", 'truncate -s -9 "$JAX_COMPILATION_CACHE_DIR"/*lambda*'),
        ("triton_ahead.py", 'truncate -s -9 "$TRITON_CACHE_DIR"/*/*.cubin'),
        ("triton_ahead.py", 'truncate -s -9 "$TRITON_CACHE_DIR"/*/scale.json'),
        ("triton_ahead.py", 'rm "$TRITON_CACHE_DIR"/*/*.ptx'),
        ("triton_ahead.py", 'rm "$TRITON_CACHE_DIR"/*/__grp__*'),
        ("warp_cpu.py", 'truncate -s -9 "$WARP_CACHE_PATH"/*/wp_*/*.o'),
    ],
)
def test_an_item_that_was_left_half_written_is_not_carried(fresh, tmp_path, program, damage):
    file = ["--cache", tmp_path / "app.jkt"]
    first, second = fresh("first", program), fresh("second", program)
    # The program writes to a throwaway directory, so that gcache never sees the item whole.
    variable = damage.split("$")[1].split('"')[0]
    script = f"mkdir -m 700 tmp_cache_1; own=${variable}; export {variable}=$PWD/tmp_cache_1; "
    script += f'"$0" app.py 2 && {damage}'
    first.env |= {variable: first.work, "JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES": "none"}
    first.env["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    command = ["sh", "-c", script + ' && mv tmp_cache_1/* "$own"', PYTHON]
    printed, _, _ = carried(first, [*file, "--cold"], command)
    replayed, _, compiled = carried(second, file, [PYTHON, "app.py", "2"])
    assert (replayed, compiled) == (printed, 1)
    assert "Error" not in second.stderr


def test_the_python_environment_may_move(fresh, tmp_path):
    file = ["--cache", tmp_path / "app.jkt"]
    first, second = fresh("first", "triton_ahead.py"), fresh("second", "triton_ahead.py")
    printed, _, compiled = carried(first, file, [PYTHON, "app.py", "2"])
    moved = second.root / "venv"
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", moved], check=True)
    for package in CLIENTS.glob("lib/*/site-packages/triton*"):
        (next(moved.glob("lib/*/site-packages")) / package.name).symlink_to(package)
    second.write("launcher", f"#!{moved}/bin/python\n" + second.read("app.py").decode()).chmod(
        0o755
    )
    assert carried(second, file, [moved / "bin/python", "app.py", "2"]) == (printed, compiled, 0)
    assert carried(second, file, ["./launcher", "2"])[:2] == (printed, compiled)


@pytest.mark.parametrize(("framework", "program"), OTHERS)
def test_a_kernel_language_starts_warm_under_another_home(fresh, tmp_path, framework, program):
    file = ["--cache", tmp_path / "app.jkt"]
    first, second = fresh("first", program), fresh("second", program)
    first.env["TMPDIR"], second.env["TMPDIR"] = first.home, second.home
    printed, _, compiled = carried(first, file, [PYTHON, "app.py"])
    assert [name for name, _ in items_in(first, file[1])].count(framework) == compiled > 0
    replay = carried(second, [*file, "--read-only", "--require-hits"], [PYTHON, "app.py"])
    assert replay == (printed, compiled, 0)


JAX_HITS = """
import os, sys, jax, numpy
if len(sys.argv) > 2:
    jax.distributed.initialize(sys.argv[2], 1, 0, coordinator_bind_address=sys.argv[2])
CHOICE
events = []
jax.monitoring.register_event_listener(lambda name, **_: events.append(name))
jax.jit(lambda x: x @ x * int(sys.argv[1]))(numpy.ones((8, 8), "f"))
print(sum(name.endswith("cache_hits") for name in events))
"""


def with_jax(fresh, name, choice=""):
    machine = fresh(name, "jax_cpu.py")
    machine.write("app.py", JAX_HITS.replace("CHOICE", choice))
    machine.env["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    return machine


@pytest.mark.parametrize("where", ["variable", "code"])
def test_a_warm_cache_of_jax_stays_warm_and_is_recorded(fresh, tmp_path, file, where):
    volume = tmp_path / "volume"
    choice = f"jax.config.update('jax_compilation_cache_dir', {str(volume)!r})"
    first, second = (with_jax(fresh, name, choice * (where == "code")) for name in "ab")
    for machine in (first, second):
        machine.env["JAX_COMPILATION_CACHE_MAX_SIZE"] = "1000000"
        if where == "variable":
            machine.env["JAX_COMPILATION_CACHE_DIR"] = volume
    assert cold(first, "2") == "0\n"
    assert carried(first, file, [PYTHON, "app.py", "2"]) == ("1\n", 0, 0)
    # With its limit, JAX looks at every entry before it adds one.
    assert carried(first, ["--cache", "other.jkt"], [PYTHON, "app.py", "3"]) == ("0\n", 0, 1)
    assert len(items_in(first, "other.jkt")) == 1
    shutil.rmtree(volume)
    assert carried(second, file, [PYTHON, "app.py", "3"]) == ("0\n", 1, 1)
    assert "Error" not in second.stderr
    assert cold(second, "2") == "1\n"


def test_a_choice_that_the_program_does_not_make_leaves_jax_a_cache(fresh, file):
    choice = "if os.getenv('D'): jax.config.update('jax_compilation_cache_dir', os.getenv('D'))"
    first, second = (with_jax(fresh, name, choice) for name in "ab")
    second.env["TMPDIR"] = first.temporary
    runs = [carried(machine, file, [PYTHON, "app.py", "2"]) for machine in (first, second)]
    assert runs == [("0\n", 0, 1), ("1\n", 1, 0)]


def test_ranks_of_jax_hit_only_where_all_are_sure_to(fresh, file):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        rank = [PYTHON, "app.py", "2", f"127.0.0.1:{listener.getsockname()[1]}"]
    first, second = with_jax(fresh, "a"), with_jax(fresh, "b")
    assert carried(first, file, rank)[0] == "0\n"
    assert carried(first, [], rank)[0] == "0\n"
    assert "would wait for each other" in first.stderr
    assert carried(second, [*file, "--read-only"], rank) == ("1\n", 1, 0)
    first.env["XLA_FLAGS"] = "--xla_gpu_shard_autotuning=false"
    assert [carried(first, [], rank)[0] for _ in range(2)] == ["0\n", "1\n"]


def test_triton_tunes_anew_unless_its_results_are_to_be_kept(fresh, file):
    machines = [fresh(name, "triton_tuning.py") for name in "abcd"]
    runs = [([], "8"), ([], "1000000"), (["--keep-tuning"], "8"), (["--keep-tuning"], "1000000")]
    printed = [
        carried(machine, [*file, *options], [PYTHON, "app.py", size])[0]
        for machine, (options, size) in zip(machines, runs, strict=True)
    ]
    assert printed == ["16\n", "1024\n", "16\n", "16\n"]
