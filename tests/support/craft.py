"""Writes .jkt files from gcache-jkt(5) alone, sound or with chosen lies in them."""

import hashlib
import struct
import subprocess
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
    compiler: bytes = b"nvrtc"
    archs: bytes = b"sm_90"

    def label(self) -> bytes:
        return text(self.compiler) + text(self.name) + text(self.archs)

    def request(self) -> bytes:
        return self.label() + bytes(32) + items([]) + items([])

    def id(self) -> bytes:
        key = sha256(self.request())
        return key[:8] + sha256(key + items([]))[:8]

    def head(self) -> bytes:
        head = number(self.flags) + self.request() + text(items([])) + number(self.milliseconds)
        head += items([text(self.role) + text(b"") + number(len(self.code))]) + items([])
        return struct.pack("<I", len(head)) + head


def write(
    path: Path,
    entries: Iterable[Entry],
    version: int = 1,
    flags: int = 0,
    entry_count: int | None = None,
    index_size: int | None = None,
) -> Path:
    """The entries must come sorted by compiler, name and architectures."""
    header = skippable(b"gcachejk" + struct.pack("<II", version, flags))
    blocks, ids, summaries = [], [], []
    pending = [bytearray(), bytearray()]
    with path.open("wb") as out:

        def write_blocks(least: int) -> None:
            for stream, content in enumerate(pending):
                while len(content) >= least:
                    block = frame(bytes(content[:BLOCK]))
                    blocks.append(number(stream) + number(len(block)) + sha256(block))
                    out.write(block)
                    del content[:BLOCK]

        out.write(header)
        for entry in entries:
            head = entry.head()
            sizes = (
                entry.listed_size or len(head) + len(entry.code),
                len(head),
                entry.milliseconds,
            )
            ids.append(entry.id())
            summaries.append(entry.label() + b"".join(map(number, sizes)))
            pending[0] += head
            pending[1] += entry.code
            write_blocks(BLOCK)
        write_blocks(1)
        index = number(BLOCK) + items(blocks) + b"".join(ids + summaries)
        tail = skippable(frame(index))
        fields = struct.pack("<III", len(tail), index_size or len(index), entry_count or len(ids))
        out.write(tail + skippable(fields + sha256(header + tail + fields)))
    return path


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def raw(self, size: int) -> bytes:
        self.at += size
        return self.data[self.at - size : self.at]

    def number(self) -> int:
        (byte,) = self.raw(1)
        return byte if byte < 128 else byte - 128 + (self.number() << 7)

    def texts(self, count: int) -> bytes:
        """As they are encoded."""
        return b"".join(text(self.raw(self.number())) for _ in range(count))


class Copied(Entry):
    """One that gcache wrote."""

    def __init__(self, encoded: bytes) -> None:
        (size,) = struct.unpack_from("<I", encoded)
        self.encoded_head = encoded[: 4 + size]
        head = Reader(encoded[5:])
        self.encoded_label = head.texts(3)
        request = self.encoded_label + head.raw(32)
        request += items([head.texts(4) for _ in range(head.number())])
        sources = []
        for _ in range(head.number()):
            name = head.texts(1)
            sources.append(
                name + b"\0" + (sha256(head.raw(head.number())) if head.number() else head.raw(32))
            )
        key = sha256(request + items(sources))
        self.own_id = key[:8] + sha256(key + head.raw(head.number()))[:8]
        super().__init__(b"", encoded[4 + size :], milliseconds=head.number())

    def label(self) -> bytes:
        return self.encoded_label

    def id(self) -> bytes:
        return self.own_id

    def head(self) -> bytes:
        return self.encoded_head


def alter(source: Path, target: Path, old: bytes, new: bytes) -> None:
    """Forges a file of one small entry, with checksums that hold. The sizes must be equal."""
    encoded = subprocess.check_output(["zstd", "-dc", source])
    assert old in encoded
    write(target, [Copied(encoded.replace(old, new))])
