"""Waits for a command, and shows where it is stuck if it does not end.

A rare hang may never come again, so the failure itself has to hold what is needed to explain it.
"""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path


def children_of(process, thread):
    """The ids of the children that one thread of `process` started."""
    listing = Path(f"/proc/{process}/task/{thread}/children")
    return [int(child) for child in listing.read_text().split()]


def tree_of(process):
    """The id of `process`, and those of all its descendants."""
    children = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{process}/task"):
            children += children_of(process, thread)
    return [process, *(descendant for child in children for descendant in tree_of(child))]


def output_of(*command):
    limited = ["timeout", "--signal=KILL", "20", *map(str, command)]
    lines = subprocess.run(limited, capture_output=True, errors="replace").stdout.splitlines()
    return "\n".join(line[:200] for line in lines)


def describe(tree):
    """Ends with the state of each thread, as a log that is cut short keeps its end."""
    stacks = ["gdb", "-q", "-batch", "-ex", "thread apply all backtrace 12", "-p"]
    parts = [output_of(*stacks, process) for process in tree if shutil.which("gdb")]
    columns = "pid,ppid,tid,stat,time,pending,blocked,wchan:20,args"
    parts.append(output_of("ps", "-Lww", "-o", columns, *tree))
    return "\n".join(parts)


def kill_tree(process):
    for member in tree_of(process):
        with contextlib.suppress(OSError):
            os.kill(member, signal.SIGKILL)


def communicate(process, seconds, send=None):
    """As Popen.communicate. After a timeout, none of the command's processes is left."""
    try:
        return process.communicate(send, timeout=seconds)
    except subprocess.TimeoutExpired:
        # One that has been reaped has only left its pipes open, and its id may be another's.
        if process.poll() is not None:
            state = "It has ended, but something holds its output open."
        else:
            state = describe(tree_of(process.pid))
            kill_tree(process.pid)
        raise TimeoutError(f"{process.args} did not end in {seconds} seconds:\n{state}") from None
    finally:
        process.kill()
