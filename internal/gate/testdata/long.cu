// Over 20,000 lines of real PTX, for a block of 1,024 threads.
#include <cub/block/block_radix_sort.cuh>

extern "C" __global__ void long_1024(int *keys)
{
    using Sort = cub::BlockRadixSort<int, 1024, 4>;
    __shared__ Sort::TempStorage temp;
#pragma unroll
    for (int round = 0; round < 40; ++round) {
        Sort(temp).Sort(reinterpret_cast<int(*)[4]>(keys)[round * 1024 + threadIdx.x]);
        __syncthreads();
    }
}
