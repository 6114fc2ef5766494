"""The packages that scripts/package has made. `scripts/test packages` runs their tests."""

import subprocess

from harness import REPOSITORY

PACKAGES = REPOSITORY / "build/packages"
TOOLCHAIN = REPOSITORY / "build/portable/toolchain"
RPM = REPOSITORY / "build/portable/packers/bin/rpm"


def call(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def package(ending):
    (path,) = PACKAGES.glob(f"*{ending}")
    return path


def unpack(ending, root):
    """Puts the files of a package under `root`, and returns their prefix."""
    root.mkdir(parents=True, exist_ok=True)
    if ending == ".tar.gz":
        call("tar", "-xf", package(ending), "-C", root, "--strip-components=1")
        return root
    if ending == ".whl":
        call("/usr/bin/python3", "-m", "venv", root)
        call(root / "bin/pip", "install", "--quiet", package(ending))
        return root
    if ending == ".deb":
        call("dpkg-deb", "--extract", package(ending), root)
    else:
        relocated = [f"--relocate=/usr={root}/usr", "--badreloc", f"--dbpath={root}/rpm-database"]
        call(RPM, "--install", "--nodeps", *relocated, package(ending))
    return root / "usr"
