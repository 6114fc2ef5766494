"""A wrapper can make its output from a file that it never opens."""

import pytest

from launching import outcome, script, set_up


@pytest.mark.parametrize("command", ["ln -f", "mv", "ln -sf"])
def test_an_output_that_is_another_name_of_an_older_file_is_never_stale(here, command):
    set_up(here)
    script(here, "cxx", f'g++ "$@" || exit; case "$*" in *h.o*) {command} prebuilt h.o;; esac')
    for text in ("one", "two"):
        here.write("prebuilt", text)
        (here.work / "h.o").unlink(missing_ok=True)
        assert outcome(here, "-c", "h.cpp", "-ccbin", "./cxx", "-o", "h.o") == "uncached"
        assert (here.work / "h.o").read_text() == text


def test_an_output_that_is_renamed_into_place_hits(here):
    set_up(here)
    script(here, "cxx", 'g++ "$@" || exit; case "$*" in *h.o*) cp h.o t && mv t h.o;; esac')
    words = ["-c", "h.cpp", "-ccbin", "./cxx", "-o", "h.o"]
    assert [outcome(here, *words) for _ in range(2)] == ["miss", "hit"]
