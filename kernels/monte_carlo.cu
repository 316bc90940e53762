// Throws n darts at the unit square with cuRAND's Philox, and counts those within the circle.
// Launch:  any 1-D grid and block, with 8 bytes of dynamic shared memory per thread, after `clear`.
// Limit:   Philox's integer multiplications, which the count of flops leaves out.
// Check:   exactly n are thrown, and the share of hits is within 5 deviations of pi / 4.
#include "reduce.cuh"

#include <curand_kernel.h>

struct Counts {
  long long hits, thrown;
};

__global__ void clear(Counts *counts) {
  *counts = {};
}

__global__ void throw_darts(Counts *counts, unsigned long long n, unsigned long long seed) {
  extern __shared__ long long scratch[];
  curandStatePhilox4_32_10_t state;
  curand_init(seed, reduce::thread_in_grid(), 0, &state);
  long long hits = 0, thrown = 0;
  for (auto i = 2 * reduce::thread_in_grid(); i < n; i += 2ull * gridDim.x * blockDim.x) {
    float4 darts = curand_uniform4(&state);
    hits += (darts.x * darts.x + darts.y * darts.y <= 1) +
            (i + 1 < n && darts.z * darts.z + darts.w * darts.w <= 1);
    thrown += 1 + (i + 1 < n);
  }
  reduce::finish_by_atomic(reduce::block_sum(hits, scratch), reduce::Sum(), &counts->hits);
  __syncthreads();
  reduce::finish_by_atomic(reduce::block_sum(thrown, scratch), reduce::Sum(), &counts->thrown);
}
