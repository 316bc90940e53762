// Kernels with one of each resource, for the specs and the fuzzers to build binaries from.
__device__ __noinline__ int look_up(const int *table, int i) {
  return table[i & 31];
}

namespace demo {
template <class T, int N> __global__ void __launch_bounds__(N) sum(T *x) {
  __shared__ T tile[N];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[0] = tile[1];
}
template __global__ void sum<double, 128>(double *);
} // namespace demo

extern "C" __global__ void f(int *x, float scale, int n) {
  int table[32];
  for (int i = 0; i < 32; i++)
    table[i] = x[i] * scale;
  asm volatile("bar.sync 3;");
  x[0] = look_up(table, n);
}

#ifndef HELD
#define HELD 40
#endif

static __global__ void hungry(volatile float *x) {
  float held[HELD];
#pragma unroll
  for (int i = 0; i < HELD; i++)
    held[i] = x[i];
#pragma unroll
  for (int i = 0; i < HELD; i++)
    x[i] = held[i];
}

int main() {
  hungry<<<1, 1>>>(nullptr);
}
