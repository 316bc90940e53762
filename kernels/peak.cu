// As many fused multiply-adds as the GPU can do: the peak that benchmarks are set against.
// Launch:  any 1-D grid and block that fill the GPU, no shared memory.
// Limit:   arithmetic alone: CHAINS independent chains hide each instruction's latency.
// Check:   none; the result is stored only so that the work isn't optimized away.
constexpr int CHAINS = 8, STEPS = 128;

// A thread does 2 * CHAINS * STEPS * rounds flops.
template <class T> __global__ void multiply_add(T *out, T scale, int rounds) {
  T values[CHAINS], sum = 0;
  for (int i = 0; i < CHAINS; i++)
    values[i] = threadIdx.x + i;
  for (int round = 0; round < rounds; round++)
#pragma unroll
    for (int i = 0; i < CHAINS * STEPS; i++)
      values[i % CHAINS] = fma(values[i % CHAINS], scale, T(1));
  for (T value : values)
    sum += value;
  *out = sum;
}
