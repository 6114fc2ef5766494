"""A real `vllm serve` on the CPU. It takes minutes, so only `scripts/test vllm` runs it."""

import tempfile
from pathlib import Path

import pytest

from carrying import carried, items_in
from harness import REPOSITORY, Machine

VLLM = REPOSITORY / "build/vllm"
SERVE = [VLLM / "bin/python", REPOSITORY / "tests/frameworks/vllm_answer.py", VLLM / "model"]


@pytest.fixture
def pod():
    # pytest's own folders are too deep for the sockets that vLLM makes in TMPDIR.
    with tempfile.TemporaryDirectory(prefix="gcache-") as root:

        def make(name):
            machine = Machine(Path(root) / name)
            machine.wrapper = ["unshare", "-rn"]
            machine.env |= {"TMPDIR": machine.work, "USER": name}
            return machine

        yield make


def test_a_server_starts_as_warm_under_another_user_and_home(pod, file, tmp_path):
    plain, first = pod("plain"), pod("first")
    answer = plain.finish(plain.spawn(SERVE)).stdout.decode()
    assert answer.strip()
    # On the CPU, vLLM cannot load its own traced model, and writes that anew in each warm start.
    warm_file = ["--cache", tmp_path / "warm.jkt"]
    printed, _, anew = carried(plain, warm_file, SERVE)
    assert printed == answer
    printed, _, compiled = carried(first, file, SERVE)
    assert (printed, "warning" in first.stderr) == (answer, False)
    assert compiled > 10 * anew
    assert any(name.endswith(".main.so") for _, name in items_in(first, file[1]))

    for name, recording in (("second", file), ("third", warm_file)):
        other = pod(name)
        assert carried(other, [*recording, "--read-only"], SERVE)[::2] == (answer, anew)
        assert '"misses":0,"uncached":0' in other.stderr
        files = [path for path in other.home.rglob("*") if path.is_file()]
        assert not [path for path in files if b"made-up-for-this-test" in path.read_bytes()]
