// Library code at the block sizes that it is written for.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <mma.h>
namespace cg = cooperative_groups;
namespace wmma = nvcuda::wmma;
#define KERNEL extern "C" __global__ void

template <int N, cub::BlockReduceAlgorithm A, class T> __device__ void reduce(const T *in, T *out, int valid)
{
    using Reduce = cub::BlockReduce<T, N, A>;
    __shared__ typename Reduce::TempStorage temp;
    T v = in[blockIdx.x * N + threadIdx.x];
    T sum = valid < 0 ? Reduce(temp).Sum(v) : Reduce(temp).Sum(v, valid);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum;
}
KERNEL cub_reduce_256(const float *in, float *out) { reduce<256, cub::BLOCK_REDUCE_WARP_REDUCTIONS>(in, out, -1); }
KERNEL cub_reduce_int_1024(const int *in, int *out) { reduce<1024, cub::BLOCK_REDUCE_WARP_REDUCTIONS>(in, out, -1); }
KERNEL cub_reduce_odd_100(const float *in, float *out) { reduce<100, cub::BLOCK_REDUCE_WARP_REDUCTIONS>(in, out, -1); }
KERNEL cub_reduce_valid_128(const float *in, float *out, int n) { reduce<128, cub::BLOCK_REDUCE_WARP_REDUCTIONS>(in, out, n); }
KERNEL cub_reduce_raking_128(const float *in, float *out, int n) { reduce<128, cub::BLOCK_REDUCE_RAKING>(in, out, n); }
KERNEL cub_reduce_commutative_256(const int *in, int *out) { reduce<256, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>(in, out, -1); }

template <int N, cub::BlockScanAlgorithm A> __device__ void scan(int *data, int tiles)
{
    using Scan = cub::BlockScan<int, N, A>;
    __shared__ typename Scan::TempStorage temp;
    int carry = 0;
    for (int tile = 0; tile < tiles; ++tile) {
        int items[4], total;
        cub::LoadDirectBlocked(threadIdx.x, data + tile * N * 4, items);
        Scan(temp).ExclusiveSum(items, items, total);
        __syncthreads();
        for (int &item : items)
            item += carry;
        carry += total;
        cub::StoreDirectBlocked(threadIdx.x, data + tile * N * 4, items);
    }
}
KERNEL cub_scan_raking_128(int *data, int tiles) { scan<128, cub::BLOCK_SCAN_RAKING>(data, tiles); }
KERNEL cub_scan_memoize_96(int *data, int tiles) { scan<96, cub::BLOCK_SCAN_RAKING_MEMOIZE>(data, tiles); }
KERNEL cub_scan_warps_512(int *data, int tiles) { scan<512, cub::BLOCK_SCAN_WARP_SCANS>(data, tiles); }

template <int N, int Items, class Key> __device__ void sort(Key *keys, int low, int high)
{
    using Sort = cub::BlockRadixSort<Key, N, Items>;
    using Load = cub::BlockLoad<Key, N, Items, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    __shared__ union {
        typename Sort::TempStorage sort;
        typename Load::TempStorage load;
    } temp;
    Key mine[Items];
    Load(temp.load).Load(keys + blockIdx.x * N * Items, mine);
    __syncthreads();
    Sort(temp.sort).Sort(mine, low, high);
    cub::StoreDirectBlocked(threadIdx.x, keys + blockIdx.x * N * Items, mine);
}
KERNEL cub_sort_128(int *keys) { sort<128, 4>(keys, 0, 32); }
KERNEL cub_sort_bits_256(unsigned long long *keys, int low, int high) { sort<256, 8>(keys, low, high); }
KERNEL cub_sort_float_1024(float *keys) { sort<1024, 4>(keys, 0, 32); }

KERNEL cub_logical_warps_128(const int *in, int *out)
{
    using Reduce = cub::WarpReduce<int, 8>;
    __shared__ Reduce::TempStorage temp[16];
    out[threadIdx.x] = Reduce(temp[threadIdx.x / 8]).Sum(in[threadIdx.x]);
}

template <int N, class T> __device__ void tile_reduce(const T *in, T *out, int n)
{
    auto tile = cg::tiled_partition<N>(cg::this_thread_block());
    T v = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        v += in[i];
    v = cg::reduce(tile, v, cg::plus<T>());
    if (tile.thread_rank() == 0)
        atomicAdd(out, v);
}
KERNEL cg_warp_256(const float *in, float *out, int n) { tile_reduce<32>(in, out, n); }
KERNEL cg_tile_256(const int *in, int *out, int n) { tile_reduce<8>(in, out, n); }
KERNEL cg_multi_warp_256(const float *in, float *out, int n) { tile_reduce<128>(in, out, n); }
KERNEL cg_scan_128(int *data)
{
    data[threadIdx.x] = cg::inclusive_scan(cg::tiled_partition<16>(cg::this_thread_block()), data[threadIdx.x]);
}
KERNEL cg_coalesced_int_128(const int *in, int *out)
{
    if (in[threadIdx.x] > 0) {
        auto group = cg::coalesced_threads();
        int sum = cg::reduce(group, in[threadIdx.x], cg::plus<int>());
        if (group.thread_rank() == 0)
            atomicAdd(out, sum);
    }
}
KERNEL cg_coalesced_float_128(const float *in, float *out)
{
    if (in[threadIdx.x] > 0) {
        auto group = cg::coalesced_threads();
        float sum = cg::reduce(group, in[threadIdx.x], cg::plus<float>());
        if (group.thread_rank() == 0)
            atomicAdd(out, sum);
    }
}
KERNEL cg_labelled_128(const int *in, int *out)
{
    auto group = cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), in[threadIdx.x] & 3);
    out[threadIdx.x] = cg::reduce(group, in[threadIdx.x], cg::plus<int>());
}
KERNEL cg_grid_256(float *data)
{
    auto grid = cg::this_grid();
    data[grid.thread_rank()] *= 2;
    grid.sync();
    data[grid.thread_rank()] += data[0];
}

// Four by four warps a block, one tile of the product a warp.
template <bool Guarded> __device__ void matmul(const half *a, const half *b, float *c, int m, int n, int k)
{
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize * 16;
    int column = (blockIdx.y * blockDim.y + threadIdx.y) * 16;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::col_major> fa;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> fb;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
    wmma::fill_fragment(sum, 0.0f);
    for (int i = 0; i < k; i += 16)
        if (!Guarded || (row < m && column < n)) {
            wmma::load_matrix_sync(fa, a + row + i * m, m);
            wmma::load_matrix_sync(fb, b + i + column * k, k);
            wmma::mma_sync(sum, fa, fb, sum);
        }
    if (!Guarded || (row < m && column < n))
        wmma::store_matrix_sync(c + row + column * m, sum, m, wmma::mem_col_major);
}
KERNEL wmma_plain_128x4(const half *a, const half *b, float *c, int m, int n, int k) { matmul<false>(a, b, c, m, n, k); }
KERNEL wmma_guarded_128x4(const half *a, const half *b, float *c, int m, int n, int k) { matmul<true>(a, b, c, m, n, k); }
