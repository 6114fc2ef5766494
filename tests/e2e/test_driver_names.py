"""gcache runs on every driver that CUDA 12 supports, whichever toolkit it was built with."""

import re

import pytest

from harness import BUILD, GCACHE, TOOLKIT

OLDEST_DRIVER = 12000
FILES = [GCACHE, *BUILD.glob("lib*/libgcache.so"), *BUILD.glob("lib*/gcache/libgcache-guest.so")]


def first_version_with(name):
    """cudaTypedefs.h has a type for each form of a function, with the version that added it."""
    function, _, form = name.partition("_v")
    header = (TOOLKIT / "include/cudaTypedefs.h").read_text()
    versions = sorted({int(n) for n in re.findall(rf"\*PFN_{function}_v(\d+)\)", header)})
    assert versions, f"the driver has no {name}"
    return versions[min(int(form or 1), len(versions)) - 1]


def test_the_header_tells_when_a_name_came():
    assert first_version_with("cuMemAlloc_v2") == 3020
    assert first_version_with("cuLibraryLoadData") == 12000


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_each_name_that_is_loaded_is_in_the_oldest_driver(file):
    found = re.findall(rb"(?<=\0)cu[A-Z][a-z]+[A-Z]?\w*(?=\0)", file.read_bytes())
    # These two are the starts of names, with which a hooked call is compared.
    names = {name.decode() for name in found} - {"cuLink", "cuLibrary"}
    assert len(names) > 5
    assert [name for name in names if first_version_with(name) > OLDEST_DRIVER] == []
