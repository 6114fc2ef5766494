// Uses the installed library as a program of someone else's would, and prints what happens.
#include <gcache/gcache.hpp>
#include <gcache/memory.hpp>

#include <exception>
#include <future>
#include <iostream>
#include <vector>

void overfill_memory() try {
  gcache::MemoryManager memory(gcache::arena_allocator(gcache::host_allocator(), 4096));
  const gcache::ObjectId weights = memory.create(4096, "weights");
  memory.lock(weights);
  memory.unlock(weights);
  memory.allocate(4096, "scratch");
  std::cout << "evicted " << memory.state_of(weights).evictions << '\n';
  memory.lock(weights);
} catch (const gcache::OutOfMemory& error) {
  const std::string report = error.report().text();
  std::cout << report.substr(report.rfind("no budget"));
}

int main() try {
  overfill_memory();

  gcache::Settings settings;
  settings.folder = "consumer-store";
  settings.toolkit = gcache::Settings::from_environment().toolkit;
  gcache::Cache cache(settings);

  gcache::CompileJob job;
  job.source = "generated.cu";
  job.text = "template <class T> __global__ void fill(T* out) { *out = 1; }";
  job.arch = "sm_90";
  job.name_expressions = {"fill<float>"};
  const auto is_hit = [&] { return cache.compile(job).outcome == gcache::Outcome::hit; };

  std::vector<std::future<bool>> threads(8);
  for (auto& thread : threads) thread = std::async(std::launch::async, is_hit);
  int hits = 0;
  for (auto& thread : threads) hits += thread.get() ? 1 : 0;
  std::cout << "hits " << hits << '\n';
  std::cout << cache.compile(job).lowered_names.at("fill<float>") << '\n';

  std::cout << "saved " << cache.save("a.jkt").entries << '\n';
  std::cout << "merged " << cache.merge({"a.jkt", "a.jkt"}, "b.jkt").entries << '\n';
  std::cout << "flushed " << cache.flush().entries << '\n';
  std::cout << "loaded " << cache.load("b.jkt").added << '\n';
  cache.disable();
  std::cout << "off " << cache.status().enabled << is_hit() << '\n';
  cache.enable();
  std::cout << "on " << cache.status().enabled << is_hit() << '\n';
  cache.load("missing.jkt");
  return 1;
} catch (const gcache::Error& error) {
  std::cout << error.what() << '\n';
  // This is wrong if the library's own libstdc++ counts exceptions apart from the program's.
  return std::uncaught_exceptions();
}
