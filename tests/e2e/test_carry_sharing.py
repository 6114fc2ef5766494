"""Whose items a program gets from the store and the remote."""

import shutil

import pytest

from carrying import (
    COMPILED,
    KERNEL,
    RESTORED,
    TRITON,
    TRITON_KEY,
    carried,
    container,
    items_in,
    look_up,
    sh,
)
from remotes import make_keys
from running import needs_preload

pytestmark = needs_preload
NAME = ["--name", "app é"]


@pytest.fixture
def remote(tmp_path):
    (tmp_path / "remote").mkdir()
    return tmp_path / "remote"


@pytest.mark.parametrize("writer", ["save", "run"])
def test_items_travel_through_load(first, second, file, writer):
    for machine in (first, second):
        # The first line of an installed script has the path of its environment.
        script = f"#!/bin/sh{' ' * len(machine.env['USER'])}\n{KERNEL[2]}"
        machine.app = [machine.write(f"{machine.env['USER']}/bin/app", script)]
        machine.app[0].chmod(0o755)
        machine.app += [machine.home / "model", "--api-key", f"key-of-{machine.env['USER']}"]
    assert carried(first, file if writer == "run" else [], first.app) == COMPILED
    if writer == "save":
        first.run("save", file[1])
    second.run("load", file[1])
    assert carried(second, ["--require-hits"], second.app) == RESTORED


def test_the_store_knows_a_program_by_its_command_and_its_script(first):
    first.write("train.sh", KERNEL[2])
    assert carried(first, [], ["sh", "train.sh", "model-1"]) == COMPILED
    shutil.rmtree(first.inductor)
    assert carried(first, [], ["sh", "train.sh", "model-2"]) == COMPILED
    first.write("train.sh", "true")
    assert carried(first, [], ["sh", "train.sh", "model-1"]) == ("", 0, 0)


def test_two_projects_never_get_each_others_carried_files(first, tmp_path):
    command = sh(look_up("vocab", "cache"))
    assert "--carry needs" in first.error("run", "--carry", "cache", "--", "true", status=2)
    assert "--carry needs" in first.error("shell", "--carry", "cache", status=2)
    ways = {"a": ["--cache", "a.jkt"], "b": ["--cache", "b.jkt"], "c": ["--name=c"], "d": NAME}
    for expected in ("compiled\n{}\n", "{}\n"):
        for project, options in ways.items():
            first.env["VALUE"] = project
            printed = carried(first, [*options, "--carry", "cache"], command)[0]
            assert printed == expected.format(project)
            shutil.rmtree(first.work / "cache")
    first.run("save", tmp_path / "all.jkt")
    other = ["--cache", tmp_path / "all.jkt", "--read-only", "--carry", "cache"]
    assert carried(first, other, ["true"]) == ("", 0, 0)
    assert "of several programs" in first.stderr


def test_items_reach_the_remote_only_under_a_name(first, second, remote):
    for machine in (first, second):
        machine.env["GCACHE_REMOTE"] = remote
    assert "add --name to share them" in first.run("run", "--", *KERNEL).stderr
    assert list(remote.iterdir()) == []
    # What was compiled before goes along.
    first.env["GCACHE_NAME"] = NAME[1]
    assert carried(first, [], KERNEL) == ("1\n", 0, 0)
    assert carried(second, [], ["true"]) == carried(second, ["--name=other"], ["true"])
    assert "under the name other yet" in second.run("run", "--name=other", "--", "true").stderr
    assert carried(second, NAME, ["true"]) == ("", 1, 0)
    assert "1 to 200 bytes" in first.error("run", "--name", "", "--", "true", status=2)


@pytest.mark.parametrize("place", ["folder", "http"], indirect=True)
def test_a_remote_serves_a_name_its_items(first, second, place):
    for machine in (first, second):
        machine.env["GCACHE_REMOTE"] = place
    assert carried(first, NAME, KERNEL) == COMPILED
    assert carried(second, NAME, KERNEL) == RESTORED
    assert first.status()["framework_remote_uploads"] == COMPILED[2]
    assert second.status()["framework_remote_hits"] == RESTORED[1]
    assert (first.status()["remote_uploads"], second.status()["remote_hits"]) == (0, 0)
    assert b" fetched, 0 uploaded" in second.run("status").stdout
    second.env["GCACHE_REMOTE"] = "http://127.0.0.1:9"
    shutil.rmtree(second.inductor)
    assert carried(second, NAME, KERNEL) == RESTORED


def test_prune_also_sheds_from_the_remotes_list(first, second, remote):
    for machine in (first, second):
        machine.env["GCACHE_REMOTE"] = remote
    carried(first, NAME, sh(look_up("ab/old.py"), KERNEL[2]))
    for command in (KERNEL, ["true"]):
        carried(first, [*NAME, "--prune"], command)
    assert carried(second, NAME, KERNEL) == RESTORED


def test_trust_covers_items(machines, tmp_path, file, remote):
    private, public = make_keys(tmp_path, "team")
    forger, signer, wary, trusting = (container(machines, name) for name in "abcd")
    for machine in (forger, signer, wary, trusting):
        machine.env |= {"GCACHE_REMOTE": remote, "GCACHE_NAME": "app"}
    forger.env["VALUE"] = "forged"
    carried(forger, file, KERNEL)
    wary.env["GCACHE_REMOTE_READ_ONLY"] = "1"
    assert carried(wary, [*file, "--trust", public], KERNEL) == COMPILED
    assert "is not signed" in wary.stderr
    signer.env |= {"GCACHE_SIGN": private, "GCACHE_TRUST": public}
    assert carried(signer, [], KERNEL) == COMPILED
    assert carried(trusting, ["--trust", public], KERNEL) == RESTORED


def test_a_key_stands_behind_no_item_that_it_did_not_see_made(first, second, file, tmp_path):
    private, _ = make_keys(tmp_path, "team")
    first.env["VALUE"] = "forged"
    carried(first, file, KERNEL)
    carried(second, [*file, "--read-only"], ["true"])
    second.env["GCACHE_SIGN"] = private
    signed = ["--cache", tmp_path / "signed.jkt"]
    assert carried(second, signed, KERNEL)[0] == "forged\n"
    assert "record with --cold" in second.stderr
    assert not signed[1].exists()
    del second.env["GCACHE_SIGN"]
    carried(second, file, KERNEL)
    assert "is not signed" in second.error("save", "--used", signed[1], "--sign", private)
    # The store has that item now, but the advice has to work.
    second.env["GCACHE_SIGN"] = private
    assert carried(second, [*signed, "--cold"], KERNEL) == COMPILED
    assert items_in(second, signed[1]) == [("inductor", "ab/kernel.py")]


@pytest.mark.parametrize("added", ["k.lock", "k.json"])
def test_adding_to_a_foreign_item_does_not_make_it_ours(first, second, file, tmp_path, added):
    unit = f"{TRITON}/{TRITON_KEY}"
    carried(first, file, sh(look_up("k.ptx", unit)))
    carried(second, [*file, "--read-only"], ["true"])
    second.env["GCACHE_SIGN"] = make_keys(tmp_path, "team")[0]
    carried(second, ["--cache", "signed.jkt"], sh(look_up("k.ptx", unit), look_up(added, unit)))
    assert not (second.work / "signed.jkt").exists()


def test_a_signed_file_is_kept_up_from_one_runner_to_the_next(machines, file, tmp_path):
    private, public = make_keys(tmp_path, "team")
    commands = [KERNEL, sh(KERNEL[2], look_up("ab/new.py"))]
    for number, command in enumerate(commands):
        runner = container(machines, f"runner{number}")
        runner.env |= {"GCACHE_SIGN": private, "GCACHE_TRUST": public}
        carried(runner, file, command)
    runner.run("save", "--used", tmp_path / "fleet.jkt")
    for number, name in enumerate([file[1], tmp_path / "fleet.jkt"]):
        options = ["--cache", name, "--read-only", "--require-hits", "--trust", public]
        assert carried(container(machines, f"pod{number}"), options, command) == ("1\n1\n", 2, 0)


@pytest.mark.parametrize("through", ["remote", "store"])
def test_ranks_that_end_together_lose_no_item(machines, first, remote, through):
    if through == "remote":
        first.env["GCACHE_REMOTE"] = remote
    script = 'mkdir -p d; read go; echo "{}\\n{}" >d/$0.json'
    options, ranks = [*NAME, "--carry", "d"], []
    for number in range(8):
        rank = container(machines, f"rank{number}")
        rank.env |= first.env if through == "store" else {"GCACHE_REMOTE": remote}
        ranks.append(rank.start("run", *options, "--", *sh(script), str(number)))
    for rank in ranks:
        rank.stdin.write(b"\n")
        rank.stdin.flush()
    for rank in ranks:
        first.finish(rank)
    assert carried(first, options, sh("ls d | wc -l")) == ("8\n", 8, 0)


def test_an_unsigned_job_adds_to_the_index_of_a_signed_one(first, second, machines, remote):
    third = container(machines, "third")
    for machine in (first, second, third):
        machine.env["GCACHE_REMOTE"] = remote
    first.env["GCACHE_SIGN"] = make_keys(remote.parent, "team")[0]
    carried(first, NAME, KERNEL)
    new = sh(look_up("ab/new.py"))
    carried(second, NAME, new)
    assert carried(third, NAME, new) == ("1\n", 2, 0)
    assert len(items_in(third)) == 2
