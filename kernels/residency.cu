// Counts the blocks that each SM holds at once, for a block with the given resources.
// Launch:  any block, cluster and dynamic shared memory, and more blocks than the GPU can hold.
// Limit:   none; it waits for `cycles`, which has to be long enough for the GPU to fill.
// Check:   `occlua verify` sets the counts against the model.
constexpr int MOST_SMS = 1024;

struct Counts {
  unsigned peak[MOST_SMS], present[MOST_SMS], over;
};

template <int REGISTERS, int STATIC_SMEM, int BARRIERS>
__global__ void __maxnreg__(REGISTERS) stand_in(Counts *counts, long long cycles, float *never) {
  if (never) { // not run: it only makes the compiler spend the resources
    volatile float *data = never + threadIdx.x;
    float held[REGISTERS];
#pragma unroll
    for (int i = 0; i < REGISTERS; i++)
      held[i] = data[i];
    if constexpr (STATIC_SMEM > 0) {
      __shared__ volatile char bytes[STATIC_SMEM];
      bytes[threadIdx.x] = bytes[blockIdx.x] + 1;
    }
    asm volatile("bar.sync %0;" : : "n"(BARRIERS - 1) : "memory");
#pragma unroll
    for (int i = 0; i < REGISTERS; i++)
      data[i] = held[i];
  }
  // A block that starts after the first has left belongs to a later wave, and isn't counted.
  if (threadIdx.x + threadIdx.y + threadIdx.z == 0 && !*(volatile unsigned *)&counts->over) {
    unsigned sm;
    asm("mov.u32 %0, %%smid;" : "=r"(sm));
    atomicMax(&counts->peak[sm], atomicAdd(&counts->present[sm], 1) + 1);
    for (long long start = clock64(); clock64() - start < cycles;)
      ;
    atomicExch(&counts->over, 1);
    atomicSub(&counts->present[sm], 1);
    __threadfence();
  }
  __syncthreads(); // a warp that left early would give its registers back
}
