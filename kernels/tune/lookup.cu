// Weighs a long stream by random entries of a table. The stream pushes the table out of L2.
__global__ void lookup(const float* samples, const float* gains, float* totals,
                       unsigned sample_count, unsigned gain_count) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  float total = 0;
  for (unsigned i = thread; i < sample_count; i += gridDim.x * blockDim.x) {
    const float sample = samples[i];
    const float gain = gains[__umulhi(i * 0x9e3779b1U, gain_count)];
    total += sample * gain;
  }
  totals[thread] = total;
}
