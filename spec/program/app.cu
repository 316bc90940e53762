// The kernels of app.lua. They are compiled, and their twins in twins.lua run in their place.
#ifndef FACTOR
#define FACTOR 2
#endif

// y = FACTOR x. It holds 64 values at once, so that a limit on registers changes its code.
__device__ void hunger(float *y, const float *x) {
  float held[64];
#pragma unroll
  for (int i = 0; i < 64; i++)
    held[i] = x[i];
#pragma unroll
  for (int i = 0; i < 256; i++)
    held[i % 64] = held[i % 64] * held[(i + 7) % 64] + FACTOR;
#pragma unroll
  for (int i = 0; i < 64; i++)
    y[i] = held[i];
}

__global__ void hungry(float *y, const float *x) {
  hunger(y, x);
}

template <int N> __global__ void __maxnreg__(64) instance(float *y, const float *x) {
  hunger(y, x);
}
template __global__ void instance<1>(float *, const float *);
template __global__ void instance<2>(float *, const float *);

__global__ void copy_of(float *y, const float *x) {
  y[threadIdx.x] = x[threadIdx.x];
}

__global__ void through(float **pair) {
  pair[0][threadIdx.x] = pair[1][threadIdx.x];
}

__device__ float table[4];
__device__ float *chosen;
__global__ void look_up(const float *entry) {
  table[0] += *chosen + *entry;
}

__global__ void add_up(float *sum, const float *x) {
  atomicAdd(sum, x[threadIdx.x]);
}

__global__ void tick(float *y) {
  *y = clock();
}

__global__ void fetch(float *y, cudaTextureObject_t texture) {
  *y = tex1Dfetch<float>(texture, 0);
}

__global__ void idle(const float *) {}
