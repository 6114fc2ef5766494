// Times dependent loads by the SM's own clock, so that the cost of a launch is no part of it.
#include "access.cuh"

// A node holds the operand of the next load, so that no arithmetic is timed with the loads. That
// is an index for a texture, and otherwise an address.
constexpr bool links_are_indices = texture_mode != Texture::none;
using Link = unsigned long long;

__device__ Link link_to(const Source& source, unsigned index) {
  return links_are_indices ? index : source.address + 4ULL * index;
}

__device__ unsigned index_of(const Source& source, Link link) {
  return links_are_indices ? link : (link - source.address) / 4;
}

__device__ Link follow(const Source& source, Link link) {
  if constexpr (links_are_indices) return load<unsigned>(source, link);
  return load_global(reinterpret_cast<const Link*>(link));
}

__device__ unsigned place_of(const Chain& chain, unsigned node) {
  const bool moved = chain.scattered != 0 && node != 0;
  return node * chain.stride_words + (moved ? random_below(chain.stride_words / 8, node) * 8 : 0);
}

// The chain runs in the order of addresses. GPUs fetch nothing ahead of a miss, so that costs a
// load nothing; but it meets a new page, and so a TLB miss, only once in thousands of loads.
extern "C" __global__ void link(const Source source, const Chain chain) {
  for_each_index(chain.nodes, [&](unsigned node) {
    *reinterpret_cast<Link*>(words_at(source.address) + place_of(chain, node)) =
        link_to(source, place_of(chain, (node + 1) % chain.nodes));
  });
}

// The intruding lines are the last ones of the source.
extern "C" __global__ void walk(const Source source, const Walk plan, WalkResult* result) {
  Link next = link_to(source, 0);
  for (unsigned step = 0; step < plan.warm_steps; ++step) next = follow(source, next);
  unsigned intruded = next;
  for (unsigned line = 1; line <= plan.intruding_lines; ++line) {
    intruded += load_plain(source, source.words - line * line_words);
  }
  // A store waits for its value, and the clock is not read ahead of a store.
  result->intruded = intruded;
  const long long start = clock64();
#pragma unroll 8
  for (unsigned step = 0; step < plan.timed_steps; ++step) next = follow(source, next);
  result->end = index_of(source, next);
  result->cycles = clock64() - start;
}

// The blocks, of one thread each, make a lap one after the other. A block takes its ticket only
// once it runs, so it never waits for one that cannot start. There is no fence, as that would empty
// L1.
extern "C" __global__ void take_turns(const Source source, unsigned* tickets, Turn* turns) {
  __shared__ volatile unsigned cycles[turn_steps];
  __shared__ volatile Link arrived;
  unsigned* const served = tickets + line_words;
  const unsigned ticket = atomicAdd(tickets, 1);
  while (atomicAdd(served, 0) != ticket) __nanosleep(2000);

  Link next = link_to(source, 0);
#pragma unroll 1
  for (unsigned step = 0; step < turn_steps; ++step) {
    const unsigned start = clock();
    arrived = next = follow(source, next);
    cycles[step] = static_cast<unsigned>(clock()) - start;
  }

  Turn& turn = turns[ticket];
  asm("mov.u32 %0, %%smid;" : "=r"(turn.sm));
  turn.end = index_of(source, arrived);
  for (unsigned step = 0; step < turn_steps; ++step) turn.cycles[step] = cycles[step];
  atomicAdd(served, 1);
}
