// Reductions of integers.
//   protocol      every thread gives 1, or its global index; reduce.cuh does the rest
//   sum_textbook  an array: a grid-stride loop, a tree in shared memory, and an atomic a block
//   sum_tuned     the same with 16-byte loads, warp reductions, and no launch to clear the result
// Launch:  any grid and block; the first two take a value of dynamic shared memory per thread, and
//          run after `clear`. sum_tuned needs a 1-D launch, and a `state` that starts as 0.
// Limit:   memory bandwidth for a long array, and the launch itself for a short one.
// Check:   against closed forms, exactly.
#include "reduce.cuh"

template <class T> __global__ void clear(T *total) {
  *total = 0;
}

template <class T> __device__ T *scratch() {
  extern __shared__ long long bytes[];
  return (T *)bytes;
}

template <bool LOCKED, class T, class Op>
__device__ void finish(T value, Op op, T *total, int *lock) {
  if (LOCKED)
    reduce::finish_by_lock(value, op, total, lock);
  else
    reduce::finish_by_atomic(value, op, total);
}

template <class T, bool MAXIMUM, bool LOCKED>
__global__ void protocol(T *total, int *lock, bool by_index) {
  T value = by_index ? (T)reduce::thread_in_grid() : 1;
  if (MAXIMUM)
    finish<LOCKED>(reduce::block_reduce(value, reduce::Max(), scratch<T>()), reduce::Max(), total,
                   lock);
  else
    finish<LOCKED>(reduce::block_sum(value, scratch<T>()), reduce::Sum(), total, lock);
}

__global__ void sum_textbook(int *total, const int *data, size_t n) {
  unsigned sum = 0;
  for (size_t i = reduce::thread_in_grid(); i < n; i += (size_t)gridDim.x * blockDim.x)
    sum += data[i];
  reduce::finish_by_atomic(reduce::block_sum((int)sum, scratch<int>()), reduce::Sum(), total);
}

// The first lane gets the sum of the first `lanes`, which all have to call.
__device__ unsigned warp_sum(unsigned value, unsigned lanes) {
  unsigned mask = lanes >= 32 ? ~0u : (1u << lanes) - 1;
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(mask, value);
#else
  for (unsigned gap = 16; gap > 0; gap /= 2) {
    unsigned other = __shfl_down_sync(mask, value, gap);
    value += threadIdx.x % 32 + gap < min(lanes, 32u) ? other : 0;
  }
  return value;
#endif
}

// An array that is larger than L2 would push each of its own lines out before the next run needs
// it. So all but the first `kept` elements are loaded as the first to be evicted.
__global__ void sum_tuned(int *total, const int *__restrict__ data, size_t n, size_t kept,
                          unsigned long long *state) {
  constexpr int LOADS = 4;
  __shared__ unsigned warp_sums[32];
  const uint4 *quads = (const uint4 *)data;
  size_t stride = (size_t)gridDim.x * blockDim.x,
         thread = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  unsigned sum = 0;
  for (size_t first = thread; first < n / 4; first += LOADS * stride) {
    uint4 loaded[LOADS] = {};
#pragma unroll
    for (int k = 0; k < LOADS; k++) {
      size_t i = first + k * stride;
      if (i < n / 4)
        loaded[k] = i < kept / 4 ? __ldg(quads + i) : __ldcs(quads + i);
    }
#pragma unroll
    for (uint4 quad : loaded)
      sum += quad.x + quad.y + quad.z + quad.w;
  }
  for (size_t i = n / 4 * 4 + thread; i < n; i += stride)
    sum += data[i];

  unsigned warp = threadIdx.x / 32, warps = (blockDim.x + 31) / 32;
  sum = warp_sum(sum, blockDim.x - 32 * warp);
  if (threadIdx.x % 32 == 0)
    warp_sums[warp] = sum;
  __syncthreads();
  if (threadIdx.x >= warps)
    return;
  sum = warp_sum(warp_sums[threadIdx.x], warps);
  // One atomic adds the sum to the upper half and counts the block in the lower. The block that
  // finds itself last has the total, and leaves the state as 0 for the next run.
  if (threadIdx.x == 0) {
    unsigned long long before = atomicAdd(state, (unsigned long long)sum << 32 | 1);
    if ((unsigned)before == gridDim.x - 1) {
      *total = (unsigned)(before >> 32) + sum;
      *state = 0;
    }
  }
}
