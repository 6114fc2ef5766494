"""A scenario's files: writes them, sees what a command changed, and undoes that."""

import os
import shutil
import stat
from dataclasses import dataclass, field
from pathlib import Path

# Dates are made up, so that a replay has the same ones. This is in 2020.
EPOCH = 1_600_000_000


@dataclass(frozen=True)
class Node:
    """A file of any type. The content of a symbolic link is its target."""

    mode: int
    content: bytes = b""
    date: int = field(default=0, compare=False)


# None stands for a file that was removed.
Changes = dict[Path, Node | None]


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def put(path: Path, node: Node | None) -> None:
    if node and stat.S_ISDIR(node.mode) and path.is_dir():
        return
    remove(path)
    if node is None:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISDIR(node.mode):
        path.mkdir()
    elif stat.S_ISLNK(node.mode):
        path.symlink_to(os.fsdecode(node.content))
    elif stat.S_ISFIFO(node.mode):
        os.mkfifo(path)
    else:
        path.write_bytes(node.content)
        path.chmod(stat.S_IMODE(node.mode))
        os.utime(path, ns=(node.date, node.date))


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.inputs: dict[Path, tuple[Node, int]] = {}

    def lay_out(self, wanted: dict[Path, Node], checkout: Path, step: int) -> None:
        """Writes only what differs. The date of a wanted node is its distance from the present."""
        for path in [p for p in self.inputs if p not in wanted and p.is_relative_to(checkout)]:
            del self.inputs[path]
            put(path, None)
        for path, node in wanted.items():
            if self.inputs.get(path) != (node, node.date):
                put(path, Node(node.mode, node.content, (EPOCH + 60 * step + node.date) * 10**9))
                self.inputs[path] = node, node.date

    def scan(self) -> dict[Path, Node]:
        nodes = {}
        for folder, directories, files in os.walk(self.root):
            for path in (Path(folder, name) for name in directories + files):
                status = path.lstat()
                if stat.S_ISREG(status.st_mode):
                    nodes[path] = Node(status.st_mode, path.read_bytes(), status.st_mtime_ns)
                elif stat.S_ISLNK(status.st_mode):
                    nodes[path] = Node(status.st_mode, os.fsencode(os.readlink(path)))
                else:
                    nodes[path] = Node(status.st_mode)
        return nodes

    def undo(self, before: dict[Path, Node]) -> Changes:
        """Returns what has changed. A new date alone counts, as a build tool relies on it."""
        after = self.scan()
        changes: Changes = {path: None for path in before if path not in after}
        for path, node in after.items():
            if node != before.get(path) or node.date != before[path].date:
                changes[path] = node
        for path in sorted(changes):
            put(path, before.get(path))
        return changes

    def keep(self, changes: Changes) -> None:
        """Leaves outputs for the next step to find. Inputs that were overwritten stay restored."""
        for path in sorted(changes.keys() - self.inputs.keys()):
            put(path, changes[path])
