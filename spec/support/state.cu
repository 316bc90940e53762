// Kernels whose time or verdict depends on what a run leaves behind. The stand-in GPU has twins of
// some.
#include <cuda_bf16.h>

#ifndef NETWORK
#define NETWORK 0
#endif

// Each thread sorts 32 values, by a network or by insertion. `out` and `in` may be one buffer.
__global__ void sort(float *out, const float *in, int threads) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;
#if NETWORK
  float v[32];
#pragma unroll
  for (int i = 0; i < 32; i++)
    v[i] = in[i * threads + t];
#pragma unroll
  for (int round = 0; round < 32; round++)
#pragma unroll
    for (int i = round & 1; i < 31; i += 2) {
      float least = fminf(v[i], v[i + 1]);
      v[i + 1] = fmaxf(v[i], v[i + 1]);
      v[i] = least;
    }
#pragma unroll
  for (int i = 0; i < 32; i++)
    out[i * threads + t] = v[i];
#else
  for (int i = 0; i < 32; i++) {
    float x = in[i * threads + t];
    int j = i;
    for (; j > 0 && out[(j - 1) * threads + t] > x; j--)
      out[j * threads + t] = out[(j - 1) * threads + t];
    if (j < i || out != in)
      out[j * threads + t] = x;
  }
#endif
}

// Takes tiles from a counter until none is left. Each takes 10 microseconds.
__device__ void take_tiles(int *done, unsigned tiles, unsigned *next) {
  for (unsigned tile; (tile = atomicAdd(next, 1)) < tiles;) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
      asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < 10000);
    done[tile] = 1;
  }
}

__device__ unsigned taken;
static __device__ unsigned taken_in_file;
namespace {
__device__ unsigned taken_unnamed;
}
struct Queue {
  int *done;
  unsigned *next;
};

__global__ void drain(int *done, unsigned tiles, unsigned *next) {
  take_tiles(done, tiles, next);
}
__global__ void drain_struct(Queue queue, unsigned tiles) {
  take_tiles(queue.done, tiles, queue.next);
}
__global__ void drain_variable(int *done, unsigned tiles) {
  take_tiles(done, tiles, &taken);
}
__global__ void drain_static(int *done, unsigned tiles) {
  take_tiles(done, tiles, &taken_in_file);
}
__global__ void drain_unnamed(int *done, unsigned tiles) {
  take_tiles(done, tiles, &taken_unnamed);
}
__global__ void drain_local(int *done, unsigned tiles) {
  static unsigned own;
  take_tiles(done, tiles, &own);
}
__global__ void start_at(unsigned *next, unsigned tile) {
  *next = tile;
}

__global__ void append(int *list, unsigned *length) {
  list[atomicAdd(length, 1)] = -1;
}

// out = 2 in. Then it writes at an offset of out, of in, or of spare, where that isn't 0.
__global__ void scale(float *out, const float *in, float *spare, int n, int at_out, int at_in,
                      int at_spare) {
  for (int i = 0; i < n; i++)
    out[i] = 2 * in[i];
  if (at_out)
    out[at_out] = 7;
  if (at_in)
    const_cast<float *>(in)[at_in] = 7;
  if (at_spare)
    spare[at_spare] = 7;
}

template <class T> __device__ void write_thirds(T *y, float error) {
  y[threadIdx.x] = threadIdx.x / 3.f * (1 + error);
}
__global__ void thirds(float *y, float error) {
  write_thirds(y, error);
}
__global__ void rough_thirds(__nv_bfloat16 *y, float error) {
  write_thirds(y, error);
}
