// Switches one kernel's cache mode at run time, and saves all variants for the next machine.
#include <gcache/kernel.hpp>
#include <gcache/memory.hpp>
#include <iostream>

constexpr const char* source = R"(
  __device__ unsigned total;
  __device__ __noinline__ unsigned reread(const unsigned* ones, int count) {
    unsigned sum = 0;
    for (int i = 0; i < count; ++i) sum += ones[(threadIdx.x + 32 * i) % 1024];
    return sum;
  }
  __global__ void first(const unsigned* ones, int count) { atomicAdd(&total, reread(ones, count)); }
  __global__ void second(const unsigned* ones, int count) { atomicAdd(&total, 2 * reread(ones, count)); }
)";

int main() try {
  gcache::Cache cache;
  gcache::CompileJob job;
  job.source = "reread.cu";
  job.text = source;
  gcache::KernelModule module(cache, job);

  gcache::MemoryManager memory(gcache::cuda_allocator());
  const std::vector<unsigned> host(1024, 1);
  const gcache::ObjectLock ones(memory, memory.create(4 * host.size(), "ones", host.data()));

  for (const gcache::LoadMode mode : {gcache::LoadMode::unchanged, gcache::LoadMode::cg}) {
    module.kernel("first", mode).launch({{1}, {32}}, ones.for_reading(), 1000);
    module.kernel("second").launch({{1}, {32}}, ones.for_reading(), 1000);
    unsigned total = 0;
    module.read_variable("total", &total, sizeof total);
    std::cout << "total " << total << '\n';
  }
  cache.save("modes.jkt");
  return 0;
} catch (const gcache::Error& error) {
  std::cerr << error.what() << '\n';
  return static_cast<int>(error.kind());
}
