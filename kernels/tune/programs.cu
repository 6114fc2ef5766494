// Whole programs around the kernels of this directory, for `gcache gbench tune -- PROGRAM`. The one
// argument chooses among them, and each prints a checksum.
#include <cstdio>
#include <string>
#include <vector>

#include "histogram.cu"
#include "lookup.cu"
#include "orbit.cu"
#include "spmv.cu"
#include "stencil.cu"
#include "transpose.cu"

constexpr unsigned mega = 1 << 20;
constexpr unsigned threads = 1056 * 256;

// Element i is i * step, plus a random whole number below `spread`.
template <class T>
__global__ void fill(T* data, unsigned count, unsigned step, unsigned spread) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads) {
    unsigned bits = i * 0x9e3779b1U;
    bits = (bits ^ bits >> 15) * 0x85ebca6bU;
    data[i] = i * step + __umulhi(bits ^ bits >> 13, spread);
  }
}

// Each load waits for the one before, so this is much faster on data that is still in L2.
__global__ void walk(const volatile float* data, float* total, unsigned lines, unsigned steps) {
  float sum = 0;
  for (unsigned step = 0, line = 0; step < steps; ++step) {
    const float value = data[line * 32];
    sum += value;
    line = (line + 7919 + (value < 0 ? 1 : 0)) % lines;
  }
  *total += sum;
}

template <class T>
T* filled(unsigned count, unsigned spread, unsigned step = 0) {
  T* data = nullptr;
  cudaMalloc(&data, count * sizeof(T));
  fill<<<1056, 256>>>(data, count, step, spread);
  return data;
}

void lookups(float* totals, int rounds, bool then_walk) {
  const auto* all = filled<float>((then_walk ? 192 : 128) * mega, 4);
  const auto* gains = filled<float>(6 * mega, 4);
  for (int round = 0; round < rounds; ++round) {
    // The walk reads the end of this round's samples, which no recent walk has brought into L2.
    const float* samples = all + (then_walk ? round % 32 * 2 * mega : 0);
    lookup<<<1056, 256>>>(samples, gains, totals, 128 * mega, 6 * mega);
    if (then_walk) walk<<<1, 1>>>(samples + 126 * mega, totals, 2 * mega / 32, 5000);
  }
}

void mixture(float* totals) {
  lookups(totals, 300, false);
  const auto* starts = filled<int>(2 * mega + 1, 0, 32);
  const auto* columns = filled<int>(64 * mega, 6 * mega);
  const auto* keys = filled<int>(128 * mega, 4096);
  const auto* values = filled<float>(64 * mega, 4);
  auto* counts = filled<unsigned>(4096, 0);
  auto* smooth = filled<float>(64 * mega, 0);
  auto* turned = filled<float>(64 * mega, 0);
  const float halves[] = {0.5F, 0.125F};
  cudaMemcpyToSymbol(weights, halves, sizeof halves);
  auto* product = filled<float>(2 * mega, 0);
  for (int round = 0; round < 800; ++round) {
    histogram<<<528, 512, 16 << 10>>>(keys, counts, 128 * mega, 4096);
    stencil<<<dim3(256, 1024), dim3(32, 8)>>>(values, smooth, 8192, 8192);
    transpose<<<dim3(256, 256), dim3(32, 8)>>>(smooth, turned, 8192);
    spmv<<<64 << 10, 256>>>(starts, columns, values, turned, product, 2 * mega);
  }
  cudaMemcpy(totals, product, threads / 2 * sizeof(float), cudaMemcpyDeviceToDevice);
}

int main(int count, char** words) {
  const std::string name = count == 2 ? words[1] : "";
  auto* totals = filled<float>(threads, 0);
  if (name == "lookups" || name == "walks") {
    lookups(totals, 100, name == "walks");
  } else if (name == "orbits") {
    cudaMemset(totals, 0x3e, threads * sizeof(float));
    for (int round = 0; round < 100; ++round) orbit<<<1056, 256>>>(totals, 8000);
  } else if (name == "mixture") {
    mixture(totals);
  } else {
    std::fprintf(stderr, "usage: programs lookups|walks|orbits|mixture\n");
    return 2;
  }
  std::vector<float> results(threads);
  cudaMemcpy(results.data(), totals, threads * sizeof(float), cudaMemcpyDeviceToHost);
  if (const cudaError_t error = cudaGetLastError()) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  double checksum = 0;
  for (const float result : results) checksum += result;
  std::printf("checksum %.10g\n", checksum);
}
