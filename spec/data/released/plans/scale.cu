#include "scale.h"
#ifndef MODE
#define MODE 0
#endif
static_assert(MODE != 2, "no such mode");

struct Pair {
  int count;
  const float *values;
};
__constant__ float offset[2];
__device__ int shift;

// y = 2 x, and one too many in mode 1.
__global__ void scale(float *y, const float *x, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    y[i] = FACTOR * x[i] + (MODE == 1);
}

template <int THREADS> __global__ void __launch_bounds__(THREADS) bounded(float *y, const float *x, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    y[i] = FACTOR * x[i];
}

__global__ void everything(float *y, const int *filled, const short *counted, const double *seeded,
                           const unsigned char *given, Pair pair, const float *nothing, long long whole, float real,
                           bool flag, unsigned stated) {
  *y = *filled + counted[1] + *given + pair.count + !nothing + whole + real + flag + stated + offset[1] + shift +
       (*seeded < 1) + (*pair.values < 1);
}
