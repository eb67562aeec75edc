// Sums an array with warp shuffles. Each thread adds UNROLL elements.
//
// The shuffles assume whole warps. With a BLOCK that is no multiple of 32 the
// last warp reads lanes that do not exist, and gets values that are undefined
// but often 0, so the sum may well come out right. The gate refuses that shape.
#include <cstdio>
#include <nvtx3/nvToolsExt.h>
#include <vector>

constexpr int ITEMS = 1 << 24, REPEATS = 30;

__device__ unsigned warp_sum(unsigned value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  return value;
}

__global__ void reduce(const unsigned *in, unsigned *total, int n) {
  constexpr int WARPS = (BLOCK + 31) / 32;
  __shared__ unsigned partial[WARPS];

  unsigned sum = 0;
#pragma unroll
  for (int k = 0; k < UNROLL; k++) {
    int i = (blockIdx.x * UNROLL + k) * BLOCK + threadIdx.x;
    if (i < n) sum += in[i];
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
  __syncthreads();

  if (threadIdx.x < 32) {
    sum = warp_sum(threadIdx.x < WARPS ? partial[threadIdx.x] : 0);
    if (threadIdx.x == 0) atomicAdd(total, sum);
  }
}

static void must(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
  exit(2);
}

int main() {
  std::vector<unsigned> items(ITEMS);
  unsigned want = 0, got, *in, *total;
  for (int i = 0; i < ITEMS; i++) want += items[i] = i % 251;
  must(cudaMalloc(&in, ITEMS * sizeof *in));
  must(cudaMalloc(&total, sizeof *total));
  must(cudaMemcpy(in, items.data(), ITEMS * sizeof *in, cudaMemcpyHostToDevice));

  for (int repeat = 0; repeat < REPEATS; repeat++) {
    must(cudaMemset(total, 0, sizeof *total));
    nvtxRangePushA("reduce");
    reduce<<<(ITEMS + BLOCK * UNROLL - 1) / (BLOCK * UNROLL), BLOCK>>>(in, total, ITEMS);
    nvtxRangePop();
    must(cudaGetLastError());
    must(cudaMemcpy(&got, total, sizeof got, cudaMemcpyDeviceToHost));
    if (got != want) return fprintf(stderr, "the sum is %u, not %u\n", got, want), 1;
  }
}
