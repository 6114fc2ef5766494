"""Writes .jkt files from gcache-jkt(5) alone, sound or with chosen lies in them."""

import hashlib
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

BLOCK = 1 << 20


def number(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def text(value: bytes) -> bytes:
    return number(len(value)) + value


def items(values: Sequence[bytes]) -> bytes:
    return number(len(values)) + b"".join(values)


def sha256(value: bytes) -> bytes:
    return hashlib.sha256(value).digest()


def skippable(content: bytes) -> bytes:
    return struct.pack("<II", 0x184D2A57, len(content)) + content


def frame(content: bytes) -> bytes:
    """A zstd frame of uncompressed blocks (RFC 8878, section 3.1.1)."""
    parts = [struct.pack("<IBI", 0xFD2FB528, 0xA0, len(content))]
    for start in range(0, max(len(content), 1), 1 << 17):
        piece = content[start : start + (1 << 17)]
        last = start + len(piece) == len(content)
        parts += [(len(piece) << 3 | last).to_bytes(3, "little"), piece]
    return b"".join(parts)


@dataclass
class Entry:
    name: bytes
    code: bytes = b"code"
    role: bytes = b"cubin"
    milliseconds: int = 100
    flags: int = 0
    listed_size: int | None = None

    def label(self) -> bytes:
        return text(b"nvrtc") + text(self.name) + text(b"sm_90")

    def request(self) -> bytes:
        return self.label() + bytes(32) + items([]) + items([])

    def id(self) -> bytes:
        key = sha256(self.request())
        return key[:8] + sha256(key + items([]))[:8]

    def encoded(self) -> bytes:
        head = number(self.flags) + self.request() + text(items([])) + number(self.milliseconds)
        head += items([text(self.role) + text(b"") + number(len(self.code))]) + items([])
        return struct.pack("<I", len(head)) + head + self.code


def write(
    path: Path,
    entries: Iterable[Entry],
    version: int = 1,
    flags: int = 0,
    entry_count: int | None = None,
    index_size: int | None = None,
) -> Path:
    """The entries must come sorted by name."""
    header = skippable(b"gcachejk" + struct.pack("<II", version, flags))
    blocks, ids, summaries = [], [], []
    with path.open("wb") as out:

        def write_block(content: bytearray) -> None:
            block = frame(bytes(content))
            blocks.append(number(len(block)) + sha256(block))
            out.write(block)

        out.write(header)
        pending = bytearray()
        for entry in entries:
            encoded = entry.encoded()
            ids.append(entry.id())
            size = entry.listed_size or len(encoded)
            summaries.append(entry.label() + number(size) + number(entry.milliseconds))
            pending += encoded
            while len(pending) >= BLOCK:
                write_block(pending[:BLOCK])
                del pending[:BLOCK]
        if pending:
            write_block(pending)
        index = number(BLOCK) + items(blocks) + b"".join(ids + summaries)
        tail = skippable(frame(index))
        fields = struct.pack("<III", len(tail), index_size or len(index), entry_count or len(ids))
        out.write(tail + skippable(fields + sha256(header + tail + fields)))
    return path
