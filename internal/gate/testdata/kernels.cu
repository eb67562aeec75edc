// Kernels with model-labelled verdicts. A line `// BLOCK [POSITION=VALUE] VERDICT`
// is a test of the kernel below it. The verdict is clean or the first rule, and
// then the finding must be on a line that ends in "here".
#include <cassert>
#include <cooperative_groups.h>
#include <cstdio>
#define KERNEL extern "C" __global__ void
#define T threadIdx.x
#define LANE (threadIdx.x % 32)
#define GID (blockIdx.x * blockDim.x + threadIdx.x)
constexpr unsigned ALL = 0xffffffffu;
__shared__ int s[1024];
#define BAR(op, id, count) asm volatile("bar." op " %0, %1;" ::"r"(id), "r"(count) : "memory")

// 256 clean
// 1024 clean
KERNEL nested_uniform_loops(int *d, int n, int m)
{
    for (int i = 0; i < n; ++i)
        for (int j = i; j < m; j += 3) {
            for (int k = T; k < d[j]; k += blockDim.x)
                s[k % 1024] += d[k];
            __syncthreads();
        }
}

// 64 unproven-barrier
// 64 1=256 clean
// 64 1=1048576 clean
// 64 1=100 divergent-barrier
// 64 1=100000 divergent-barrier
// 1 clean
KERNEL strided_unknown(int *d, int n)
{
#pragma unroll 1
    for (int i = T; i < n; i += blockDim.x) {
        s[T] += d[i];
        __syncthreads(); // here
    }
    d[T] = s[0];
}

// 128 unproven-exit
// 128 1=1024 clean
// 128 1=1000 unproven-exit
KERNEL guarded_return(int *d, int n)
{
    if ((int)GID >= n)
        return;
    s[T] = d[GID];
    __syncthreads(); // here
    d[GID] = s[0];
}

// 32 clean
// 64 divergent-barrier
KERNEL late_trip(int *d, int n)
{
#pragma unroll 1
    for (int i = 0; i < n; ++i) {
        d[T] += s[i];
        if (i < 50 || T < 32)
            __syncthreads(); // here
    }
    d[T] = s[0];
}

// 64 unproven-barrier
KERNEL slowly_varying(int *d, int n)
{
    int a = 0, b = 0, c = 0, e = 0, f = 0, g = 0, h = 0;
#pragma unroll 1
    for (int i = 0; i < n; ++i) {
        if (a > 5)
            __syncthreads(); // here
        a = b, b = c, c = e, e = f, f = g, g = h, h = d[T + i];
        d[i] = s[T];
    }
}

// 64 unproven-barrier
// 1 clean
KERNEL count_after_varying_loop(int *d)
{
    int i = 0;
#pragma unroll 1
    while (d[i * 64 + T] != 0)
        ++i;
    if (i > 20)
        __syncthreads(); // here
    d[T] = s[T];
}

// 64 clean
KERNEL count_after_uniform_loop(int *d)
{
    int i = 0;
    while (d[i] != 0 && i < d[1000])
        ++i;
    if (i > 20)
        __syncthreads();
    d[T] = s[T];
}

// 64 clean
KERNEL long_fixed_loop(int *d)
{
#pragma unroll 1
    for (int i = 0; i < 50000000; ++i) {
        s[T] += d[i];
        __syncthreads();
    }
}

// 64 unproven-barrier
KERNEL long_fixed_loop_with_dead_fault(int *d)
{
#pragma unroll 1
    for (unsigned i = 0, x = 1; i < 50000; ++i, x = x * 2 % 7) {
        asm volatile("" : "+r"(x));
        if (x == 3 && T < 32)
            __syncthreads(); // here
        d[T] += s[i];
    }
}

// 256 clean
KERNEL bitonic(int *d, int n)
{
    for (unsigned k = 2; k <= n; k *= 2)
        for (unsigned j = k / 2; j > 0; j /= 2) {
            unsigned o = T ^ j;
            if (o > T && ((T & k) == 0) == (s[T] > s[o])) {
                int x = s[T];
                s[T] = s[o], s[o] = x;
            }
            __syncthreads();
        }
    d[T] = s[T];
}

// 128 clean
KERNEL work_queue(int *d, int *next, int n)
{
    __shared__ int item;
    for (;;) {
        if (T == 0)
            item = atomicAdd(next, 1);
        __syncthreads();
        int mine = item;
        __syncthreads();
        if (mine >= n)
            return;
        if (d[mine] < 0)
            continue;
        d[mine * 128 + T]++;
        __syncthreads();
    }
}

// 64 unproven-barrier
KERNEL atomic_ticket(int *d)
{
    if (atomicAdd(d, 1) == 0)
        __syncthreads(); // here
    d[T] = s[T];
}

// 64 clean
// 65 exit-before-barrier
KERNEL hidden_join(int *d, int stop)
{
    if (T >= 32) {
        d[T] = 1;
        if (T >= 64)
            return;
        d[T + 64] = s[T];
    }
    __syncthreads(); // here
    d[T] = s[0];
}

// 64 clean
// 128 certain-trap
KERNEL assertions(int *d)
{
    assert(blockDim.x == 64); // here
    if (d[T] < 0)
        __trap();
    assert(d[T] != 7);
    if (d[T] == 9)
        printf("%d\n", T);
    __syncthreads();
    d[T] = s[0];
}

// 32 clean
// 64 divergent-barrier
// 32x8 clean
KERNEL switch_on_warp(int *d)
{
    switch (T / 32) {
    case 0: s[T] = d[1]; __syncthreads(); d[9] = s[1]; break; // here
    case 1: d[T] = 2; break;
    case 2: d[T] *= 3; break;
    case 3: d[T] /= d[2]; break;
    case 4: d[T] ^= 5; break;
    }
    d[T + 1024] = 0;
}

__device__ __noinline__ int2 halves(int x, bool swap) { return swap ? make_int2(x % 64, x / 64) : make_int2(x / 64, x % 64); }

// 64 clean
// 65 divergent-barrier
KERNEL returned_structure(int *d)
{
    if (halves(T, false).x == 0)
        __syncthreads(); // here
    d[T] = s[halves(T, true).y];
}

__device__ __noinline__ void leave(bool now) { if (now) asm volatile("exit;"); }

// 32 clean
// 64 exit-before-barrier
KERNEL exit_in_callee(int *d)
{
    leave(T >= 32);
    __syncthreads(); // here
    d[T] = s[0];
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

// 64 clean
KERNEL recursion(int *d)
{
    s[T] = fibonacci(d[T]);
    __syncthreads();
    d[T] = s[0];
}

// 64 unproven-barrier
KERNEL local_array(int *d, int i)
{
    int own[16];
    for (int j = 0; j < 16; ++j)
        own[j] = d[T * 16 + j];
    if (own[i])
        __syncthreads(); // here
    d[T] = s[0];
}

__device__ __noinline__ int fetch(const int *p) { return *p; }

// 32 clean
// 64 divergent-barrier
KERNEL local_by_pointer(int *d)
{
    int warp = T / 32;
    if (fetch(&warp) == 0)
        __syncthreads(); // here
    d[T] = s[0];
}

// 16 clean
// 64 divergent-barrier
KERNEL float_condition(int *d)
{
    if (T * 0.5f < 8.0f)
        __syncthreads(); // here
    d[T] = s[0];
}

// 64 clean
// 8x4x2 clean
KERNEL vote_for_all(int *d)
{
    while (__syncthreads_count(d[T] > 0) > 3)
        d[T]--;
}

// 128 clean
// 16x8 unproven-warp-op
KERNEL warp_per_row(int *d, unsigned rows)
{
    for (unsigned row = GID / 32 + threadIdx.y; row < rows; row += gridDim.x * 4) {
        int v = 0;
        for (int i = LANE; i < d[row]; i += 32)
            v += d[i];
        for (int o = 16; o > 0; o /= 2)
            v += __shfl_down_sync(ALL, v, o); // here
        if (LANE == 0)
            d[row] = v;
    }
}

// 64 clean
KERNEL broadcast_then_branch(int *d)
{
    int n = __shfl_sync(ALL, d[T], 0);
    for (int i = 0; i < n; ++i)
        d[T] += __shfl_sync(ALL, d[T], i);
}

// 32 clean
// 64 unproven-barrier
KERNEL broadcast_then_barrier(int *d)
{
    if (__shfl_sync(ALL, d[T], 0))
        __syncthreads(); // here
    d[T] = s[0];
}

// 64 clean
KERNEL butterfly_then_branch(float *d)
{
    float v = d[T];
    for (int o = 16; o > 0; o /= 2)
        v += __shfl_xor_sync(ALL, v, o);
    if (v > 0)
        v = __shfl_up_sync(ALL, d[T + 64], 1);
    d[T] = v;
}

// 96 clean
// 40 clean
KERNEL aggregated_atomic(int *d, int *count)
{
    if (d[T] > 0) {
        unsigned active = __activemask();
        int leader = __ffs(active) - 1, base = 0;
        if (LANE == leader)
            base = atomicAdd(count, __popc(active));
        d[__shfl_sync(active, base, leader) + __popc(active & ((1u << LANE) - 1))] = T;
    }
}

// 64 clean
KERNEL peers(int *d)
{
    unsigned same = __match_any_sync(ALL, d[T]);
    d[T] = __shfl_sync(same, (int)T, __ffs(same) - 1);
}

// 64 clean
KERNEL both_sides_of_a_ballot(float *d, int *out)
{
    float v = d[T];
    unsigned positive = __ballot_sync(ALL, v > 0);
    if (v > 0)
        out[T] = __reduce_add_sync(positive, T);
    else
        out[T] = __reduce_max_sync(~positive, T);
}

// 64 unproven-warp-op
KERNEL wrong_ballot(int *d)
{
    int v = d[T];
    unsigned mask = __ballot_sync(ALL, v > 0);
    if (v > 1)
        v = __reduce_add_sync(mask, v); // here
    d[T] = v;
}

// 64 unproven-warp-op
// 64 1=64 clean
// 64 1=40 shuffle-source
KERNEL ballot_then_read_beyond(int *d, unsigned n)
{
    unsigned mask = __ballot_sync(ALL, T < n);
    if (T < n)
        d[T] = __shfl_down_sync(mask, d[T], 4); // here
}

// 64 unproven-warp-op
// 64 1=0xffffffff clean
// 64 1=255 lane-not-in-mask
KERNEL mask_parameter(int *d, unsigned mask)
{
    d[T] = __any_sync(mask, d[T]); // here
}

// 64 clean
KERNEL warp_barrier_in_both_arms(int *d)
{
    if (T % 2) {
        s[T] = d[T];
        asm volatile("bar.warp.sync -1; // odd" ::: "memory");
        d[T] = s[T - 1];
    } else {
        s[T] = 5;
        asm volatile("bar.warp.sync -1; // even" ::: "memory");
        d[T + 64] = s[T + 1] * 3;
    }
}

// 64 mask-lane-absent
KERNEL one_meeting_too_many(int *d)
{
    if (LANE < 16) {
        s[T] = d[T];
        __syncwarp(); // here
    }
    d[T] = s[0];
    __syncwarp();
    d[T + 64] = s[1];
}

// 64 mask-lane-absent
KERNEL masks_disagree(int *d)
{
    d[T] = __any_sync(LANE < 16 ? ALL : 0xffff0000u, d[T]); // here
}

// 32 clean
// 64 mask-lane-absent
KERNEL fault_in_one_warp_of_a_loop(int *d, int n)
{
#pragma unroll 1
    for (int i = 0; i < n; ++i) {
        if (T < 40)
            d[T] = __all_sync(ALL, d[i]); // here
        __syncthreads();
    }
}

// 64 clean
KERNEL exited_lanes_are_not_awaited(int *d)
{
    if (LANE >= 16)
        return;
    d[T] = __shfl_xor_sync(ALL, d[T], 8);
}

// 64 shuffle-source
KERNEL exited_lanes_cannot_be_read(int *d)
{
    if (LANE >= 16)
        return;
    d[T] = __shfl_down_sync(ALL, d[T], 8); // here
}

// 48 clean
// 40 shuffle-source
KERNEL narrow_shuffle(int *d)
{
    d[T] = __shfl_sync(ALL, d[T], 15, 16); // here
}

// 64 clean
// 48 unproven-warp-op
KERNEL gather_from_any_lane(int *d)
{
    d[T] = __shfl_sync(ALL, d[T], d[T + 64]); // here
}

// 64 clean
// 96 unaligned-barrier
KERNEL group_sync_in_a_branch(int *d)
{
    if (T < 64) {
        s[T] = d[T];
        cooperative_groups::this_thread_block().sync(); // here
    }
    d[T] = s[0];
}

// 96 clean
KERNEL unaligned_after_return(int *d)
{
    if (T >= 64)
        return;
    __barrier_sync(1);
    d[T] = s[0];
}

// 64 unaligned-barrier
KERNEL crossed_barriers(int *d)
{
    if (T < 32) {
        __barrier_sync(1); // here
        d[T] = s[0];
        __barrier_sync(2);
    } else {
        s[T] = 1;
        __barrier_sync(2);
        d[T] *= s[1];
        __barrier_sync(1);
    }
}

// 256 clean
// 192 barrier-count
KERNEL a_barrier_for_each_group(int *d, int n)
{
    for (int i = 0; i < n; ++i) {
        s[T] = d[i];
        BAR("sync", 1 + T / 128, 128); // here
    }
}

// 64 clean
// 96 barrier-count
KERNEL ping_pong(int *d, int n)
{
#pragma unroll 1
    for (int i = 0; i < n; ++i)
        if (T < 32) {
            s[T] = d[i];
            BAR("arrive", 1, 64); // here
            BAR("sync", 2, 64);
        } else {
            BAR("sync", 1, 64);
            d[i] = s[LANE];
            BAR("arrive", 2, 64);
        }
}

// 64 unproven-barrier
// 64 1=7 2=7 clean
// 64 1=7 2=6 barrier-count
KERNEL a_loop_for_each_role(int *d, int n, int m)
{
    if (T < 32) {
#pragma unroll 1
        for (int i = 0; i < n; ++i) {
            s[T] = d[i];
            BAR("sync", 1, 64); // here
        }
    } else {
#pragma unroll 1
        for (int i = 0; i < m; ++i) {
            BAR("sync", 1, 64);
            d[i] = s[LANE];
        }
    }
}

// 64 barrier-count
KERNEL half_a_warp_arrives(int *d)
{
    if (T < 48)
        BAR("sync", 1, 64); // here
    d[T] = s[0];
}

// 64 clean
KERNEL elected(int *d)
{
    unsigned one;
    asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(one));
    if (one)
        s[T / 32] = d[T];
    __syncthreads();
    d[T] = s[0];
}

// 64 clean
// 96 unaligned-barrier
KERNEL cluster_barrier(int *d)
{
    if (T < 64)
        cooperative_groups::this_cluster().sync(); // here
    d[T] = s[0];
}

// 64 unproven-barrier
KERNEL cluster_barrier_in_one_block(int *d)
{
    if (blockIdx.x == 0)
        cooperative_groups::this_cluster().sync(); // here
    d[T] = s[0];
}

// 64 unproven-barrier
KERNEL memory_barrier_object(int *d)
{
    asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra AGAIN; }" ::"r"(8) : "memory"); // here
    d[T] = s[0];
}

// 128 clean
// 256 clean
// 160 whole-warp
KERNEL warpgroup(int *d)
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); // here
    d[T] = s[0];
}

// 64 unproven-barrier
KERNEL timer(int *d)
{
    if (clock() & 1)
        __syncthreads(); // here
    d[T] = s[0];
}

// 16 clean
// 64 mask-lane-absent
KERNEL fault_in_an_unrolled_loop(int *d, int n)
{
    int v = d[T];
#pragma unroll 4
    for (int i = 0; i < n; ++i)
        if (T < 16)
            v += __any_sync(ALL, v > i); // here
    d[T] = v;
}

// 64 clean
// 96 barrier-count
KERNEL surplus_in_an_unrolled_loop(int *d, int n)
{
#pragma unroll 4
    for (int i = 0; i < n; ++i) {
        s[T] = d[i];
        BAR("sync", 1, 64); // here
    }
}

// 64 clean
KERNEL raking_with_a_tail(int *d, int n)
{
    for (int live = n; live > 1; live = (live + 1) / 2) {
        if (T < live / 2)
            s[T] += s[live - 1 - T];
        __syncthreads();
    }
    if (T < 32)
        d[T] = __reduce_add_sync(ALL, s[T]);
}
