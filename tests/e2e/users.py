"""Other users than the one who runs the tests."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import GCACHE, Machine


def as_user(user, group=None):
    groups = f"--groups={group}" if group else "--clear-groups"
    return ["setpriv", f"--reuid={user}", f"--regid={user}", groups]


def others_can_run_gcache():
    command = [*as_user(50_000), GCACHE, "--version"]
    return os.geteuid() == 0 and subprocess.run(command, capture_output=True).returncode == 0


needs_root = pytest.mark.skipif(
    not others_can_run_gcache(), reason="needs root, and a build that other users can read"
)


@contextlib.contextmanager
def public_machine():
    """One in which everybody may work. pytest's own folders are private."""
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(Path(root))
        for folder in (machine.root, machine.work):
            folder.chmod(0o777)
        yield machine
