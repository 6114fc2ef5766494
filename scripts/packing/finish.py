"""Completes the tree that CPack is about to pack: the libraries of remotes, and the notices."""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
from pathlib import Path

import notices


def needed_by(toolchain: Path, library: Path) -> list[str]:
    reader = next(toolchain.glob("bin/*-conda-*-readelf"))
    listing = subprocess.check_output([reader, "--dynamic", library], text=True)
    return re.findall(r"\(NEEDED\).*\[(.*)\]", listing)


def bundle(toolchain: Path, destination: Path) -> list[Path]:
    """Copies the libraries with all that they need but glibc. Returns the originals."""
    destination.mkdir(exist_ok=True)
    libraries = toolchain / "lib"
    # libgcache/remote loads them by these names. That of hiredis has its whole version.
    names = ["libcurl.so.4", "libexpat.so.1", (libraries / "libhiredis.so").resolve().name]
    for name in names:
        needed = needed_by(toolchain, libraries / name)
        names += [other for other in needed if other not in names and (libraries / other).exists()]
    originals = [libraries / name for name in names] + [toolchain / "ssl/cacert.pem"]
    for original in originals:
        shutil.copyfile(original, destination / original.name)
    return originals


def forget_toolchain(toolchain: Path, prefix: Path) -> None:
    """OpenSSL and Kerberos look for settings and plug-ins where conda has installed them.

    On another machine, a stranger might be able to make that directory. The replacement has the
    same length, so nothing in a file moves.
    """
    old = bytes(toolchain)
    new = b"/nonexistent".ljust(len(old), b"/")
    for path in prefix.rglob("*"):
        if path.is_file() and not path.is_symlink() and old in (content := path.read_bytes()):
            path.write_bytes(content.replace(old, new))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("linked", type=Path, nargs="+", help="a file of each library linked in")
    parser.add_argument("--toolchain", type=Path, help="the conda prefix of a portable build")
    given = parser.parse_args()
    if given.toolchain is None:
        found = notices.from_debian(given.linked)
    else:
        bundled = bundle(given.toolchain, given.prefix / "libexec/gcache/network")
        forget_toolchain(given.toolchain, given.prefix)
        found = notices.from_conda(given.toolchain, given.linked + bundled)
    output = given.prefix / "share/doc/gcache/THIRD-PARTY-NOTICES"
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(notices.text_of(found), encoding="utf-8")


if __name__ == "__main__":
    main()
