"""`gbench tune -- PROGRAM` and `run --modes` on a GPU. `scripts/bench programs` has the speeds."""

import importlib.util
import json
import sys

import pytest

import launching
from harness import REPOSITORY
from running import needs_preload

pytestmark = [pytest.mark.usefixtures("gpu"), needs_preload]

# Each kernel traps unless it finds what the program has set up, so a replay that passes is whole.
POINTERS = r"""
#include <cstdio>
struct Node { const Node* next; const int* values; };
struct Job { char tag; const Node* first; int* out; };
__constant__ int factor;
__device__ const int* far;
namespace {
template <class T> __global__ void chase(Job job, const T* pooled, const T* managed, int round) {
  const Node* last = job.first->next;
  if (last->values[threadIdx.x] * factor + *far + *pooled + *managed != 3 * 5 + 7 + 11 + 13 ||
      job.out[threadIdx.x] != round) __trap();
  job.out[threadIdx.x] += 1;
}
}
__global__ void sum(const float* in, float* total) {
  atomicAdd(total, in[threadIdx.x] + blockIdx.x * 0.1f);
}
__global__ void only_in_graph(int* p) { p[threadIdx.x] += 1; }
__global__ void textured(cudaTextureObject_t t, int* p) { *p = tex1Dfetch<int>(t, 0); }
__global__ void on_host(const int* host, int* p) { *p = *host; }
__global__ void large(int* p) { p[threadIdx.x] += 1; }
__global__ void strays(const volatile int* p, int* out) { *out = p[-1] * 0; }
__global__ void clocked(long long* p) { *p = clock64(); }
template <class T> T* holding(T value, int count = 1) {
  T* data;
  cudaMalloc(&data, count * sizeof value);
  for (int i = 0; i < count; ++i) cudaMemcpy(data + i, &value, sizeof value, cudaMemcpyDefault);
  return data;
}
int main() {
  const int five = 5, eleven = 11, *seven = holding(7);
  cudaMemcpyToSymbol(factor, &five, sizeof five);
  cudaMemcpyToSymbol(far, &seven, sizeof seven);
  int *pooled, *managed, *host, *big;
  cudaMallocAsync(&pooled, 4096, 0);
  cudaMemcpy(pooled + 9, &eleven, 4, cudaMemcpyDefault);
  cudaMallocManaged(&managed, 4);
  *managed = 13;
  cudaMallocHost(&host, 4);
  cudaMalloc(&big, 100 << 20);
  const Job job{'j', holding(Node{holding(Node{nullptr, holding(3, 32)})}), holding(0, 32)};
  for (int round = 0; round < 5; ++round) chase<<<1, 32>>>(job, pooled + 9, managed, round);
  sum<<<500, 32>>>(holding(0.3f, 32), holding(0.f));
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  only_in_graph<<<1, 32, 0, stream>>>(big);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&ready, graph, 0);
  cudaGraphLaunch(ready, stream);
  cudaResourceDesc memory{cudaResourceTypeLinear};
  memory.res.linear = {big, cudaCreateChannelDesc<int>(), 4096};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture;
  cudaCreateTextureObject(&texture, &memory, &sampling, nullptr);
  textured<<<1, 1>>>(texture, job.out);
  on_host<<<1, 1>>>(host, job.out);
  large<<<1, 32>>>(big);
  // It reads the end of another buffer, if the driver has put that just below.
  int *upper, *lower;
  cudaMalloc(&upper, 32 << 20);
  cudaMalloc(&lower, 32 << 20);
  strays<<<1, 1>>>(lower + (8 << 20) == upper ? upper : upper + 1, job.out);
  clocked<<<1, 1>>>(holding(0LL));
  return cudaDeviceSynchronize();
}
"""
# The second load sees another block's store only if it goes past L1, which shows a plan at work.
STALE = r"""
extern "C" __global__ void k(int* flag, int* out, int zero) {
  const int first = flag[zero];
  for (int i = 0; i < (blockIdx.x == 0 ? 20 : 200); ++i) __nanosleep(1000 + first);
  if (blockIdx.x == 0) atomicExch(flag, 1);
  asm volatile("" ::: "memory");
  if (blockIdx.x == 63) *out = flag[first];
}
"""
BY_RUNTIME = r"""
#include <cstdio>
int main() {
  int *data, seen;
  cudaMalloc(&data, 1024);
  cudaMemset(data, 0, 1024);
  k<<<64, 1>>>(data, data + 128, 0);
  cudaMemcpy(&seen, data + 128, 4, cudaMemcpyDefault);
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, k);
  std::printf("%d %d\n", seen, attributes.preferredShmemCarveout);
  return cudaGetLastError();
}
"""
BY_CUPY = """
import sys, cupy
name = sys.argv[1]
module = cupy.RawModule(**{"code": open(name).read()} if name.endswith(".cu") else {"path": name})
data, kernel = cupy.zeros(256, cupy.int32), module.get_function("k")
kernel((64,), (1,), (data, data[128:], cupy.int32(0)))
print(data.get()[128], kernel.preferred_shared_memory_carveout)
"""
WITH_TORCH = """
import torch, triton, triton.language as tl
@triton.autotune([triton.Config({"SIZE": size}) for size in (256, 1024)], key=[])
@triton.jit
def double(x, y, SIZE: tl.constexpr):
    at = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    tl.store(y + at, 2 * tl.load(x + at))
x = torch.arange(12 << 20, device="cuda")[1024:]
y = torch.empty_like(x)
for _ in range(20):
    double[lambda meta: (x.numel() // meta["SIZE"],)](x, y)
print(y.sum().item())
"""


WITH_INDUCTOR = """
import torch
x = torch.ones(4096, 1000, device="cuda")
step = torch.compile(lambda x: (x * 2).sin(), options={"max_autotune_pointwise": True})
print(sum(step(x) for _ in range(20))[0, 0].item())
"""
WITH_JAX = """
import jax, jax.numpy as jnp
x = jnp.ones((1024, 1024))
step = jax.jit(lambda x: jnp.tanh(x @ x).T.cumsum(0) % 3)
for _ in range(20):
    x = step(x)
print(x.shape, jnp.isfinite(x).all())
"""


def needs(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"needs {module}")


def build(machine, source, *flags):
    launching.set_up(machine)
    machine.finish(machine.spawn(["nvcc", machine.write("app.cu", source), "-o", "app", *flags]))


def tune(machine, *words):
    report = json.loads(machine.run("gbench", "tune", "--json", "--samples=3", *words).stdout)
    return report, {kernel["name"]: kernel for kernel in report["kernels"]}


def test_what_a_launch_reaches_is_captured_and_the_rest_is_explained(gpu, here):
    build(here, POINTERS, f"-arch={gpu.arch}")
    notes = {
        "only_in_graph": "only in graphs",
        "textured": "texture",
        "on_host": "host memory",
        "large": "raise --capture-limit",
        "clocked": "does not repeat its own output",
    }
    chosen = [f"--kernel={name}" for name in ("chase", "sum", "strays", *notes)]
    _, kernels = tune(here, *chosen, "--capture-limit=64M", "--captures=kept é", "--", "./app")
    chase = kernels["(anonymous namespace)::chase<int>"]
    assert (chase["launches"], chase["ptx"]) == (5, "a fat binary")
    for kernel in (chase, kernels["sum"], kernels["strays"]):
        assert kernel["before"], kernel["note"]
    for name, note in notes.items():
        assert note in kernels[name]["note"]
    assert sum(kernel["share"] for kernel in kernels.values()) == pytest.approx(1)
    later = json.loads(here.run("gbench", "tune", chase["capture"], "--json").stdout)
    assert later["kernel"] == chase["name"]
    assert later["variants"]
    assert not any(variant["wrong"] for variant in later["variants"])


def test_a_plan_is_tied_to_its_code_and_applies_in_both_ways(gpu, here):
    source = (REPOSITORY / "kernels/tune/programs.cu").read_text()
    flags = [f"-arch={gpu.arch}", f"-I{REPOSITORY}/kernels/tune", "-lineinfo"]
    build(here, source, *flags)
    report, kernels = tune(here, "--plan=p.json", "--report=r.html", "--", "./app", "lookups")
    rules = json.loads(here.read("p.json"))["rules"]
    assert bool(rules) == report["winner"] == kernels["lookup"]["kept"]
    assert all(rule["kernel"] == "lookup" and rule["code"].startswith("sm_") for rule in rules)
    assert (b"samples[i]" in here.read("r.html")) == report["winner"]
    expected = here.finish(here.spawn(["./app", "lookups"])).stdout
    done = here.run("run", "--quiet", "--modes=p.json", "--", "./app", "lookups")
    assert (done.stdout, done.stderr) == (expected, "")
    here.env["GCACHE_MODES"] = here.work / "p.json"
    assert "skipped" not in here.run("nvcc", "app.cu", "-o", "app", *flags).stderr
    assert here.finish(here.spawn(["./app", "lookups"])).stdout == expected


def check_plan_at_work(machine, program):
    assert machine.finish(machine.spawn(program)).stdout == b"0 -1\n"
    rules = [{"kernel": "k", "ld_mode": "cg"}, {"kernel": "k", "carveout": 25}]
    machine.write("p.json", json.dumps({"gcache_plan": 1, "rules": rules}))
    for _ in range(2):
        done = machine.run("run", "--json", "--modes=p.json", "--", *program)
        assert done.stdout == b"1 25\n", done.stderr
    assert json.loads(done.stderr)["misses"] == 0
    machine.write("p.json", json.dumps({"gcache_plan": 1, "rules": [rules[0] | {"code": "old"}]}))
    done = machine.run("run", "--quiet", "--modes=p.json", "--", *program)
    assert (done.stdout, done.stderr.count("is skipped")) == (b"0 -1\n", 1)


@pytest.mark.parametrize(
    "flags", ["-arch={} -lineinfo -maxrregcount=40 --fmad=false", "-arch=compute_75"]
)
def test_a_plan_reaches_the_fat_binary_of_a_program(gpu, here, flags):
    build(here, STALE + BY_RUNTIME, *flags.format(gpu.arch).split())
    check_plan_at_work(here, ["./app"])


@needs("cupy")
@pytest.mark.parametrize("kind", ["cu", "ptx", "fatbin"])
def test_a_plan_reaches_nvrtc_and_what_the_driver_loads(gpu, here, kind):
    launching.set_up(here)
    here.write("k.cu", STALE)
    if kind != "cu":
        here.finish(here.spawn(["nvcc", f"-arch={gpu.arch}", f"-{kind}", "k.cu"]))
    check_plan_at_work(here, [sys.executable, "-c", BY_CUPY, f"k.{kind}"])


def test_a_kernel_without_ptx_gets_the_flag_that_would_give_it(gpu, here):
    target = gpu.arch.replace("sm", "compute")
    # This PTX could hold other code than the program runs.
    codes = [f"-gencode=arch={target},code={gpu.arch}", "-gencode=arch=compute_75,code=compute_75"]
    build(here, STALE + BY_RUNTIME, *codes)
    here.write("<b>&", "")
    text = here.run("gbench", "tune", "--list", "--report=r.html", "--", "./app", "<b>&").stdout
    assert f"-gencode arch={target},code=[{gpu.arch},{target}]".encode() in text
    assert b"<b>" not in here.read("r.html")
    assert b"No kernel could be tuned" in here.run("gbench", "tune", "--", "./app").stdout
    assert "there is no kernel 'x'" in here.error(
        "gbench", "tune", "--kernel=x", "--", "./app", status=2
    )


def test_a_program_that_cannot_be_tuned_gets_a_clear_error(here):
    def error(*program):
        return here.error("gbench", "tune", "--", *program)

    assert "launched no kernel" in error("true")
    assert "cannot run ./absent" in error("./absent")
    assert "status 3" in (line := error("sh", "-c", "echo no data >&2; exit 3"))
    assert line.endswith("no data")


@needs("triton")
@pytest.mark.parametrize("segments", [False, True], ids=["pooled", "expandable"])
def test_triton_on_the_memory_of_pytorch(here, segments):
    here.env["PYTORCH_CUDA_ALLOC_CONF"] = f"expandable_segments:{segments}"
    here.env["PYTHONPYCACHEPREFIX"] = sys.pycache_prefix or here.root / "bytecode"
    _, kernels = tune(here, "--", sys.executable, here.write("app.py", WITH_TORCH))
    # The autotuner's own launches are not the program's.
    assert (kernels["double"]["launches"], kernels["double"]["ptx"]) == (20, "ptxas")
    assert kernels["double"]["before"], kernels["double"]["note"]


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(WITH_INDUCTOR, marks=needs("triton"), id="inductor"),
        pytest.param(WITH_JAX, marks=needs("jax"), id="jax"),
    ],
)
def test_generated_kernels_are_tuned_as_their_autotuner_chose_them(here, script):
    here.env["PYTHONPYCACHEPREFIX"] = sys.pycache_prefix or here.root / "bytecode"
    _, kernels = tune(here, "--top=1", "--", sys.executable, here.write("app.py", script))
    (chosen,) = (kernel for kernel in kernels.values() if kernel["chosen"])
    assert (chosen["launches"] % 20, chosen["ptx"]) == (0, "ptxas")
    assert chosen["before"], chosen["note"]
    assert not any("Redzone" in name for name in kernels)
