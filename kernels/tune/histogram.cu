// Counts keys in each block's shared memory, and adds those counts up at the end.
__global__ void histogram(const int* keys, unsigned* counts, int key_count, int bins) {
  extern __shared__ unsigned own[];
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) own[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < key_count; i += gridDim.x * blockDim.x) {
    atomicAdd(&own[keys[i]], 1);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) atomicAdd(&counts[bin], own[bin]);
}
