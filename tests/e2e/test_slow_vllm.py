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


def test_a_server_compiles_nothing_under_another_user_and_home(pod, file):
    plain, first, second = pod("plain"), pod("first"), pod("second")
    answer = plain.finish(plain.spawn(SERVE)).stdout.decode()
    assert answer.strip()
    printed, _, compiled = carried(first, file, SERVE)
    assert (printed, "warning" in first.stderr) == (answer, False)
    assert any(name.endswith("/rank_0_0/model") for _, name in items_in(first, file[1]))

    strict = [*file, "--read-only", "--require-hits"]
    assert carried(second, strict, SERVE) == (answer, compiled, 0)
    assert "Directly load AOT compilation" in (second.home / "vllm.log").read_text()
    assert not [
        path
        for path in second.home.rglob("*")
        if path.is_file() and b"made-up-for-this-test" in path.read_bytes()
    ]

    # What a warm server uses is enough for a new one.
    file[1].unlink()
    assert carried(plain, file, SERVE)[::2] == (answer, 0)
    assert carried(pod("third"), strict, SERVE)[::2] == (answer, 0)
