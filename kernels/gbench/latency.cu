// Times dependent loads by the SM's own clock, so that the cost of a launch is no part of it.
#include "access.cuh"

__device__ unsigned place_of(const Chain& chain, unsigned node) {
  const bool moved = chain.scattered != 0 && node != 0;
  return node * chain.stride_words + (moved ? random_below(chain.stride_words / 8, node) * 8 : 0);
}

// The chain runs in the order of addresses. GPUs fetch nothing ahead of a miss, so that costs a
// load nothing; but it meets a new page, and so a TLB miss, only once in thousands of loads.
extern "C" __global__ void link(unsigned* words, const Chain chain) {
  for_each_index(chain.nodes, [&](unsigned node) {
    words[place_of(chain, node)] = place_of(chain, (node + 1) % chain.nodes);
  });
}

// The intruding lines are the last ones of the source.
extern "C" __global__ void walk(const Source source, const Walk plan, WalkResult* result) {
  unsigned index = 0;
  for (unsigned step = 0; step < plan.warm_steps; ++step) index = load<unsigned>(source, index);
  unsigned intruded = index;
  for (unsigned line = 1; line <= plan.intruding_lines; ++line) {
    intruded += load_plain(source, source.words - line * line_words);
  }
  // A store waits for its value, and the clock is not read ahead of a store.
  result->intruded = intruded;
  const long long start = clock64();
#pragma unroll 8
  for (unsigned step = 0; step < plan.timed_steps; ++step) index = load<unsigned>(source, index);
  result->end = index;
  result->cycles = clock64() - start;
}

// The blocks, of one thread each, make a lap one after the other. A block takes its ticket only
// once it runs, so it never waits for one that cannot start. There is no fence, as that would empty
// L1.
extern "C" __global__ void take_turns(const Source source, unsigned* tickets, Turn* turns) {
  __shared__ volatile unsigned cycles[turn_steps];
  __shared__ volatile unsigned arrived;
  unsigned* const served = tickets + line_words;
  const unsigned ticket = atomicAdd(tickets, 1);
  while (atomicAdd(served, 0) != ticket) __nanosleep(2000);

  unsigned index = 0;
#pragma unroll 1
  for (unsigned step = 0; step < turn_steps; ++step) {
    const unsigned start = clock();
    arrived = index = load<unsigned>(source, index);
    cycles[step] = static_cast<unsigned>(clock()) - start;
  }

  Turn& turn = turns[ticket];
  asm("mov.u32 %0, %%smid;" : "=r"(turn.sm));
  turn.end = arrived;
  for (unsigned step = 0; step < turn_steps; ++step) turn.cycles[step] = cycles[step];
  atomicAdd(served, 1);
}
