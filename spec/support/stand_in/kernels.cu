// Kernels for the stand-in GPU. They are compiled, and their twins in twins.lua run in their place.
#ifndef MODE
#define MODE 0
#endif
static_assert(MODE != 6, "no such mode");

// Sets *done to 1, and takes `us` microseconds.
__global__ void wait(int *done, float us) {
  __nanosleep(1000 * us);
  *done = 1;
}

// y = 2 x, in the way that MODE says.
__global__ void twice(float *y, float *x, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    y[i] = 2 * x[i] + MODE;
}

// Holds 64 values at once, so that a cap on registers changes its code.
__global__ void hungry(float *x) {
  float held[64];
#pragma unroll
  for (int i = 0; i < 64; i++)
    held[i] = x[i];
#pragma unroll
  for (int i = 0; i < 256; i++)
    held[i % 64] = held[i % 64] * held[(i + 7) % 64] + 1;
#pragma unroll
  for (int i = 0; i < 64; i++)
    x[i] = held[i];
}
