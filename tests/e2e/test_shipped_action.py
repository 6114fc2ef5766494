"""The GitHub Action. Its steps run as they are, and a directory stands in for GitHub's cache."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

import launching
from harness import REPOSITORY
from shipped import package

ACTION = REPOSITORY / ".github/actions/gcache"
ACTIONLINT = REPOSITORY / "build/action/bin/actionlint"
DEFINITION = yaml.safe_load((ACTION / "action.yml").read_text())


class Job:
    """Does what the runner does around the steps of a composite action."""

    def __init__(self, machine, service, run_id, inputs):
        self.machine, self.service, self.to_save = machine, service, []
        self.temp = machine.root / "runner temp"
        self.temp.mkdir()
        self.values = {"runner.temp": str(self.temp), "runner.arch": "X64", "github.job": "build"}
        self.values |= {"github.run_id": str(run_id), "github.run_attempt": "1"}
        self.values["steps.look.outputs.sources"] = ""
        for name, about in DEFINITION["inputs"].items():
            self.values[f"inputs.{name}"] = inputs.get(name, self.expand(about["default"]))
        machine.program = ["gcache"]
        del machine.env["GCACHE_DIR"]
        launching.set_up(machine)
        for tool in filter(None, map(shutil.which, ["cmake", "micromamba", "conda"])):
            machine.env["PATH"] += f":{Path(tool).parent}"
        machine.env |= {"RUNNER_TEMP": self.temp, "GITHUB_WORKSPACE": machine.work}

    def expand(self, text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda found: self.values[found[1]], text)

    def start(self, status=0):
        for step in DEFINITION["runs"]["steps"]:
            if "if" in step and not self.values[re.fullmatch(r"(\S+) != ''", step["if"])[1]]:
                continue
            if "uses" in step:
                self.restore(*map(self.expand, step["with"].values()))
            else:
                done = self.run(step, 0 if "id" in step else status)
        return done.stdout.decode()

    def restore(self, path, key, key_start=None):
        saved = sorted(self.service.glob(f"{key_start}*" if key_start else key))
        if saved:
            subprocess.run(["cp", "-aT", saved[-1], path], check=True)
        if self.service / key not in saved:
            self.to_save.append((path, key))

    def run(self, step, status):
        files = {name: self.temp / name for name in ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH")}
        for file in files.values():
            file.write_text("")
        own = {name: self.expand(text) for name, text in step["env"].items()}
        settings = [f"{name}={value}" for name, value in (own | files).items()]
        command = [
            "env",
            f"GITHUB_ACTION_PATH={ACTION}",
            *settings,
            "bash",
            "-e",
            "-c",
            step["run"],
        ]
        done = self.machine.finish(self.machine.spawn(command), status)
        outputs, variables, directories = (file.read_text().splitlines() for file in files.values())
        self.values |= dict(f"steps.{step['id']}.outputs.{line}".split("=", 1) for line in outputs)
        self.machine.env |= dict(line.split("=", 1) for line in variables)
        self.machine.env["PATH"] = ":".join([*directories, self.machine.env["PATH"]])
        return done

    def end(self):
        for path, key in self.to_save:
            subprocess.run(["cp", "-aT", path, self.service / key], check=True)


@pytest.mark.parametrize("builds_gcache", [False, True])
def test_a_second_job_hits_at_another_path(here, there, tmp_path, builds_gcache):
    (tmp_path / "service").mkdir()
    inputs = {} if builds_gcache else {"wheel": str(package(".whl"))}
    for run_id, (machine, counts) in enumerate([(here, (0, 2)), (there, (2, 0))]):
        job = Job(machine, tmp_path / "service", run_id, inputs)
        if machine is here:
            # pip has to reach its index, and conda has to be found. The second job needs neither.
            machine.env = {**os.environ, **machine.env, "HOME": Path.home()}
        assert ("Building wheel" in job.start()) == (builds_gcache and machine is here)
        machine.write("CMakeLists.txt", "project(p CXX CUDA)\nadd_library(p k.cu h.cpp)")
        machine.finish(machine.spawn(["cmake", "-Bbuild", "-DCMAKE_CUDA_ARCHITECTURES=90"]))
        assert launching.build_project(machine)[0][:2] == counts
        assert "gcache-tool" not in shutil.which("python3", path=machine.env["PATH"])
        job.end()


@pytest.mark.parametrize(
    ("name", "value"), [("max-size", "1G\nLD_PRELOAD=x"), ("portable", "$(touch ran)")]
)
def test_a_bad_input_is_named_and_not_run(here, tmp_path, name, value):
    assert f"::{name} has to be" in Job(here, tmp_path, 1, {name: value}).start(status=1)
    assert not (here.work / "ran").exists()


def test_actionlint_accepts_the_action_and_the_manuals_workflow(here):
    shutil.copytree(ACTION, here.work / ".github/actions/gcache")
    (here.work / ".git").mkdir()
    manual = (REPOSITORY / "man/gcache-remote.7.md").read_text()
    recipe = re.search(r"## GitHub Actions.*?```yaml\n(.*?)```", manual, re.DOTALL)[1]
    steps = yaml.safe_load(re.sub(r"\S+/(\.github/actions/gcache)@\S+", r"./\1", recipe))
    # actionlint reads only the head of an action, so its steps are checked as a workflow's too.
    inputs = {name: {"type": "string"} for name in DEFINITION["inputs"]}
    jobs = {
        name: {"runs-on": "ubuntu-latest", "steps": content}
        for name, content in [("user", steps), ("own", DEFINITION["runs"]["steps"])]
    }
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs}
    here.write(".github/workflows/ci.yml", yaml.safe_dump(workflow))
    done = subprocess.run([ACTIONLINT], cwd=here.work, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
