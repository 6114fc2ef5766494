"""File systems of a test's own, in a mount namespace."""

import subprocess

import pytest


def can_mount():
    command = ["unshare", "-Urm", "mount", "-t", "tmpfs", "none", "/mnt"]
    return subprocess.run(command, capture_output=True).returncode == 0


needs_mounts = pytest.mark.skipif(not can_mount(), reason="mount namespaces are not allowed here")


def after(machine, script):
    """Has each gcache run in a mount namespace of its own, which `script` prepares."""
    machine.program = [
        "unshare",
        "-Urm",
        "sh",
        "-ec",
        script + '; exec "$@"',
        "sh",
        *machine.program,
    ]
