// Pi as the integral of 4 / (1 + x^2) over [0, 1], by the midpoints of n slices.
//   slice_sums       a sum for each thread, which the host adds up
//   halve            one level of a tree over those sums in global memory; a launch for each level
//   slice_total      a tree in shared memory, and one atomic for each block; it runs after `clear`
// Launch:  any 1-D grid and block; threads stride over all slices. slice_total takes a value of
//          dynamic shared memory per thread.
// Limit:   the division.
// Check:   against pi plus the midpoint rule's own error, 1 / (12 n^2).
#include "reduce.cuh"

template <class T> __device__ T share_of_pi(unsigned n) {
  T width = T(1) / n, sum = 0;
  for (size_t i = reduce::thread_in_grid(); i < n; i += (size_t)gridDim.x * blockDim.x) {
    T x = ((unsigned)i + T(0.5)) * width;
    sum += 4 / (1 + x * x);
  }
  return sum * width;
}

template <class T> __global__ void slice_sums(T *sums, unsigned n) {
  sums[reduce::thread_in_grid()] = share_of_pi<T>(n);
}

template <class T> __global__ void halve(T *sums, unsigned count) {
  size_t i = reduce::thread_in_grid();
  if (i < count / 2)
    sums[i] += sums[i + (count + 1) / 2];
}

template <class T> __global__ void clear(T *total) {
  *total = 0;
}

template <class T> __global__ void slice_total(T *total, unsigned n) {
  extern __shared__ double scratch[];
  reduce::finish_by_atomic(reduce::block_sum(share_of_pi<T>(n), (T *)scratch), reduce::Sum(),
                           total);
}
