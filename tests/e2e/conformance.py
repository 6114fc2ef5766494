"""Real programs, each run plain, disabled, recording and replaying, and the counts they must give.

Those four runs leave the frameworks' own caches alone, so that every compile reaches the hooks. Two
more record and replay with those caches carried, as `gcache run --cache` does by default. The last
two do so with the warm directories of the plain run. Each run but that one has a user name, a HOME
and a TMPDIR of its own.

GCACHE_TEST_PYTHON names the Python for the programs that need a GPU. GCACHE_TEST_REPORT names a
file that gets everything that was observed, as JSON; it is rewritten as each run ends.
"""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness import GCACHE, REPOSITORY, TOOLS, Machine

PROGRAMS = REPOSITORY / "tests/conformance"
RUN_TIMEOUT = 180
MODES = ("plain", "disabled", "recording", "replaying", "carrying", "restoring", "warm", "moved")


@dataclass
class Program:
    """A count is a number, or a pair of the least and the most."""

    name: str
    seconds: int  # roughly, for one cold run; the longest start first
    compilers: str = ""  # each of these must have an entry in the recording
    misses: int | tuple = 0  # when recording
    uncached: int | tuple = 0  # when recording, and again when replaying
    reason: str = ""  # a pattern that the reason for each uncached compile must hold, in any case
    replay_misses: int | tuple = 0
    restoring_misses: int | tuple = 0  # items that a framework compiles although it has its cache
    status: int = 0
    trial_links: int = (
        0  # among the misses; with the cache off, a link of several inputs counts once
    )
    needs: str = ""  # modules other than the one with which the name starts
    launcher: str = ""  # Python's arguments before the program
    env: dict = field(default_factory=dict)

    @property
    def modules(self):
        first = self.name.split("_")[0]
        renamed = {"numba": "numba_cuda", "cuda": "cuda.core", "bindings": "cuda.bindings"}
        return [renamed.get(first, first), *self.needs.split()]


# cuDNN compiles its fused kernels through NVRTC's private entry point.
CUDNN = "libcudnn.*__nvrtcCPEx"
FAILED = "fail"
UNTUNED = {"XLA_FLAGS": "--xla_gpu_autotune_level=0"}
# This is --standalone with an address in place of a host name, which may not resolve.
TORCHRUN = (
    "-m torch.distributed.run --nproc-per-node=2"
    " --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0 --local-addr=127.0.0.1"
)

# The counts are those of an H100 with CUDA 13.0, cuDNN 9.19, PyTorch 2.11, CuPy 14.2 and JAX 0.11.
# The columns are: name, seconds, compilers, misses, uncached, reason. cuDNN hands the driver one
# small kernel as PTX when it starts, and cuFFT some for each plan.
WITH_GPU = [
    Program("torch_attention_cudnn", 12, "driver", 1, 2, CUDNN),
    Program("torch_attention_builtin", 6),
    Program("torch_convolution", 20, "driver nvrtc", 9, 2, CUDNN),
    Program("torch_convolution_fused", 12, "driver", 1),
    Program("torch_fft", 10, "driver nvrtc", 46),
    Program("torch_matmul", 8),
    Program("torch_solvers", 9, "nvrtc", 1),
    Program("torch_sparse_products", 6),
    Program("torch_jiterator", 15, "nvrtc", 5),
    Program("torch_raw_kernel", 6, "nvrtc", 2),
    Program("torch_dataloader", 12, "nvrtc", 3),
    # Inductor writes its sources anew, and ptxas puts their paths and dates into each cubin.
    # On its first warm start it may compile a reduction in one more configuration.
    Program("torch_compile", 30, "ptxas", (20, 30), 0, "", (20, 30), (0, 2), needs="triton"),
    Program("torch_extension", 10, "nvcc", 1),
    # The slower rank can already hit the kernel that both compile.
    Program("torch_ranks", 20, "nvrtc", (3, 4), launcher=TORCHRUN),
    Program("torch_failure", 6, "nvrtc", 1, status=3),
    Program("transformers_generate", 18, "driver", 1, 3, CUDNN, needs="torch"),
    Program("transformers_train", 18, "driver", 1, 2, CUDNN, needs="torch"),
    Program("cupy_arrays", 12, "nvrtc", 17),
    Program("cupy_raw", 6, "nvrtc", 3, 1, FAILED),
    Program("cupy_nvcc", 6, "nvcc", 2),
    Program("cupy_ptx", 2, "driver", 1),
    # LTO-IR holds the name of CuPy's temporary folder, so that compile and its link can miss.
    Program("cupy_fft_callback", 6, "nvrtc nvjitlink", 4, replay_misses=(0, 2)),
    Program("cupy_sparse", 10, "nvrtc", 10, needs="scipy"),
    Program("numba_histogram", 5, "nvvm nvjitlink", 6),
    Program("numba_linked", 4, "nvvm nvrtc nvjitlink", 4),
    Program("cuda_core_link", 3, "nvrtc nvjitlink", 7, trial_links=1, needs="cupy"),
    Program("triton_softmax", 9, "ptxas", 2, needs="torch"),
    Program("triton_autotuned", 11, "ptxas", 4, needs="torch"),
    Program("jax_train", 6, "driver ptxas", 15, env=UNTUNED),
    # XLA keeps the kernels that it timed as fastest, and those differ from run to run.
    Program("jax_convolution", 16, "driver nvrtc ptxas", (20, 30), replay_misses=(0, 4)),
    Program("jax_attention", 10, "driver ptxas", 3, 2, CUDNN, env=UNTUNED),
    Program("jax_fft", 7, "driver ptxas", 17, env=UNTUNED),
    Program("jax_pallas", 5, "driver ptxas", 2, env=UNTUNED),
]

WITHOUT_GPU = [
    Program("torch_extension", 8, "nvcc", 1),
    Program("torch_dataloader", 4, "nvrtc", 4),
    Program("numba_ahead", 2, "nvvm nvjitlink", 3, needs="cuda.core"),
    Program("triton_ahead", 2, "ptxas", 2),
    Program("cupy_nvcc", 2, "nvcc", 1),
    Program("cupy_nvrtc", 1, "nvrtc", 1),
    Program("cuda_core_link", 1, "nvrtc nvjitlink", 6),
    Program("bindings_pools", 1, "nvrtc", 9),
    Program("bindings_failure", 1, "nvrtc", 1, 1, FAILED, status=3),
]

FIND_MISSING = """
import importlib.util, sys
for name in sys.argv[1:]:
    if not (importlib.util.find_spec(name.split(".")[0]) and importlib.util.find_spec(name)):
        print(name)
"""


def each_of(programs):
    return pytest.mark.parametrize("program", programs, ids=lambda program: program.name)


def bounds(count):
    return count if isinstance(count, tuple) else (count, count)


def within(value, count):
    least, most = bounds(count)
    return least <= value <= most


def in_words(count):
    return " to ".join(map(str, sorted(set(bounds(count)))))


def wait_or_end(process):
    """Returns the exit status, or "timed out" once the process and its group have been ended."""
    with contextlib.suppress(subprocess.TimeoutExpired):
        return process.wait(RUN_TIMEOUT)
    # torchrun needs SIGTERM to end its ranks, which have process groups of their own.
    os.killpg(process.pid, signal.SIGTERM)
    time.sleep(3)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    return "timed out"


class Suite:
    """Runs programs side by side, while the tests wait for one after the other."""

    def __init__(self, root, pool, folder, python, env):
        self.root, self.pool, self.folder, self.python = root, pool, folder, python
        self.env = env | {
            # Without bytecode, importing a framework takes longer than most of these programs.
            "PYTHONPYCACHEPREFIX": os.environ.get("PYTHONPYCACHEPREFIX", root / "bytecode"),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "OMP_NUM_THREADS": "1",
            "TORCHINDUCTOR_COMPILE_THREADS": "2",
            "HF_HUB_OFFLINE": "1",
            "GLOO_SOCKET_IFNAME": "lo",
        }
        self.missing, self.jobs, self.observed = set(), {}, {}
        self.lock = threading.Lock()

    def start(self, programs):
        modules = {module for program in programs for module in program.modules}
        command = [self.python, "-c", FIND_MISSING, *modules]
        self.missing = set(subprocess.check_output(command, text=True).split())
        jobs = [
            (program, modes)
            for program in programs
            if self.missing.isdisjoint(program.modules)
            for modes in (MODES[2:4], MODES[4:6], ["plain", *MODES[6:]], ["disabled"])
        ]
        for program, modes in sorted(jobs, key=lambda job: -job[0].seconds * len(job[1])):
            job = self.pool.submit(self.run_in_order, program, modes)
            self.jobs.setdefault(program.name, []).append(job)

    def run_in_order(self, program, modes):
        for mode in modes:
            seen = self.run(program, mode)
            with self.lock:
                self.observed.setdefault(program.name, {})[mode] = seen
                if report := os.environ.get("GCACHE_TEST_REPORT"):
                    draft = Path(f"{report}.new")
                    draft.write_text(json.dumps(self.observed, indent=1, sort_keys=True))
                    draft.replace(report)

    def run(self, program, mode):
        machine = Machine(self.root / program.name / mode)
        (machine.root / "tmp").mkdir()
        owner = "plain" if mode == "warm" else mode
        # NVRTC writes the working folder into LTO-IR, so the runs share one.
        machine.work = self.root / program.name
        machine.env |= self.env | program.env | {"USER": owner}
        machine.env["HOME"] = self.root / program.name / owner / "home"
        machine.env["TMPDIR"] = self.root / program.name / owner / "tmp"
        machine.env["PATH"] += f":{TOOLS}"
        # Users have the driver's cache on. It starts empty, as it is under HOME.
        del machine.env["CUDA_CACHE_DISABLE"]
        recording = self.root / program.name / "recording.jkt"
        command = [self.python, *program.launcher.split(), self.folder / f"{program.name}.py"]
        if mode == "disabled":
            machine.env["GCACHE_DISABLE"] = "1"
            command = [GCACHE, "run", "--json", "--", *command]
        elif mode in MODES[4:]:
            carried = recording.with_name("warm.jkt" if mode in MODES[6:] else "carried.jkt")
            command = [GCACHE, "run", "--json", "--cache", carried, "--", *command]
        elif mode != "plain":
            options = ["--json", "--no-frameworks", "--cache", recording]
            command = [GCACHE, "run", *options, "--", *command]

        # A framework's idle workers can outlive it, and would keep a pipe open.
        out, err = machine.root / "stdout", machine.root / "stderr"
        started = time.monotonic()
        with out.open("wb") as stdout, err.open("wb") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            status = wait_or_end(machine.spawn(command, start_new_session=True, **streams))
        errors = err.read_text(errors="replace")
        seen = {
            "seconds": round(time.monotonic() - started, 1),
            "status": status,
            "stdout": out.read_text(errors="replace"),
            "stderr": errors[-4000:],
        }
        if mode != "plain":
            closing = re.findall(r'\{"hits":.*\}', errors)
            seen["counts"] = json.loads(closing[-1]) if closing else None
            seen["why"] = machine.json("why", "-n", "1000")
            seen["list"] = machine.json("list")
        if mode == "recording":
            seen["file"] = machine.json("list", recording) if recording.exists() else []
        return seen

    def check(self, program):
        if missing := self.missing.intersection(program.modules):
            pytest.skip(f"{self.python} lacks {', '.join(sorted(missing))}")
        for job in self.jobs[program.name]:
            job.result()
        faults = list(faults_of(program, self.observed[program.name]))
        assert not faults, "\n".join(faults)


def faults_of(program, runs):
    """Yields every way in which the runs differ from each other or from the table."""
    failed = [mode for mode in MODES if runs[mode]["status"] != program.status]
    for mode in failed:
        yield f"{mode}: status {runs[mode]['status']}, not {program.status}\n{runs[mode]['stderr']}"
    if failed:
        return
    expected = runs["plain"]["stdout"]
    if not expected:
        yield "plain: no output"
    for mode in MODES[1:]:
        if runs[mode]["stdout"] != expected:
            yield f"{mode}: printed {runs[mode]['stdout']!r}, not {expected!r}"
        if runs[mode]["counts"] is None:
            yield f"{mode}: no closing line\n{runs[mode]['stderr']}"
            return

    # A program that repeats a compile has hits even while it is recorded.
    cached = runs["recording"]["counts"]["hits"] + runs["recording"]["counts"]["misses"]
    allowance = bounds(program.replay_misses)[1]
    least, most = bounds(program.uncached)
    asked = cached - program.trial_links
    every_compile = (asked - allowance + least, asked + allowance + most)
    stated = {
        "disabled": {"hits": 0, "misses": 0, "uncached": every_compile},
        "recording": {"misses": program.misses, "uncached": program.uncached},
        "replaying": {
            "hits": (cached - allowance, cached + allowance),
            "misses": program.replay_misses,
            "uncached": program.uncached,
        },
        "restoring": {
            "misses": (0, min(allowance, 2)),
            "framework_hits": runs["carrying"]["counts"]["framework_misses"],
            "framework_misses": program.restoring_misses,
        },
    }
    # A warm directory gives a whole recording, or else the run says that it has not.
    if "record with --cold" not in runs["warm"]["stderr"]:
        stated["moved"] = {
            "misses": stated["restoring"]["misses"],
            "framework_misses": program.restoring_misses,
        }
    for mode, counts in stated.items():
        why = [event for event in runs[mode]["why"] if event["outcome"] != "hit"]
        for name, count in counts.items():
            if not within(value := runs[mode]["counts"][name], count):
                reasons = "".join(f"\n  {event['source']}: {event['reason']}" for event in why[:8])
                yield f"{mode}: {value} {name}, not {in_words(count)}{reasons}"
        for reason in {event["reason"] for event in why if event["outcome"] == "uncached"}:
            if mode != "disabled" and not re.search(program.reason, reason, re.IGNORECASE):
                yield f"{mode}: uncached for a reason without {program.reason!r}: {reason}"
    if runs["disabled"]["list"]:
        yield "disabled: the store has entries"
    recorded = {entry["compiler"] for entry in runs["recording"]["file"]}
    if not recorded.issuperset(program.compilers.split()):
        yield f"recording: the entries are of {sorted(recorded)}, not of {program.compilers}"


@contextlib.contextmanager
def started(request, folder, python, env):
    """Starts the programs of those tests in the requesting module that were selected."""
    tests = [test for test in request.session.items if test.module is request.module]
    # pytest's own folders are too deep for the socket that multiprocessing makes in TMPDIR.
    with tempfile.TemporaryDirectory(prefix="gcache-", ignore_cleanup_errors=True) as root:
        pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        try:
            suite = Suite(Path(root), pool, PROGRAMS / folder, python, env)
            suite.start([test.callspec.params["program"] for test in tests])
            yield suite
        finally:
            pool.shutdown(cancel_futures=True)
