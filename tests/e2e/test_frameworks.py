"""The real frameworks, on the CPU: a restored cache gives the result of a cold run."""

import shutil
import subprocess

import pytest

from carrying import carried, container, items_in
from harness import REPOSITORY, SANITIZED

PROGRAMS = REPOSITORY / "tests/frameworks"
CLIENTS = REPOSITORY / "build/clients"
PYTHON = CLIENTS / "bin/python"
pytestmark = pytest.mark.skipif(
    SANITIZED or not list(CLIENTS.glob("lib/*/site-packages/warp")),
    reason="needs the clients of scripts/test, and a build without sanitizers",
)
QUICK = [("triton", "triton_ahead.py"), ("jax", "jax_cpu.py"), ("warp", "warp_cpu.py")]


@pytest.fixture(scope="module")
def bytecode(tmp_path_factory):
    """Without it, importing takes most of the time."""
    return tmp_path_factory.mktemp("bytecode")


@pytest.fixture
def fresh(machines, bytecode):
    def make(name, program):
        machine = container(machines, name)
        machine.env |= {"PYTHONPYCACHEPREFIX": bytecode, "JAX_PLATFORMS": "cpu"}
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
    # The program writes elsewhere, so that gcache never sees the item whole.
    variable = damage.split("$")[1].split('"')[0]
    script = f'own=${variable}; export {variable}=$PWD/cache; "$0" app.py 2 && {damage}'
    printed, _, _ = carried(first, file, ["sh", "-c", script + ' && mv cache/* "$own"', PYTHON])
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
