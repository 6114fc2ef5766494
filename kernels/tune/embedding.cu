// Adds up the table's rows that each bag names. A row is 64 floats, and a thread has four of them.
__global__ void embedding(const float4* table, const int* ids, float4* out, int bags,
                          int bag_size) {
  constexpr int row_threads = 16;
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int bag = thread / row_threads;
  if (bag >= bags) return;
  float4 sum{};
  for (int i = 0; i < bag_size; ++i) {
    const int id = ids[bag * bag_size + i];
    const float4 part = table[id * row_threads + thread % row_threads];
    sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.w + part.w};
  }
  out[thread] = sum;
}
