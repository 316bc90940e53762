// Block-wide tree reductions, and two ways to finish one across blocks.
// Launch:  any grid and block of up to three dimensions. Every thread of a block has to call, and
//          `scratch` is shared memory with room for a value from each.
// Limit:   a barrier for each level of the tree, and then one atomic or lock for each block.
// Check:   reduce.cu's two protocols, whose results are exact.
#pragma once

namespace reduce {

__device__ inline unsigned thread_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline unsigned threads_in_block() {
  return blockDim.x * blockDim.y * blockDim.z;
}

__device__ inline unsigned long long thread_in_grid() {
  unsigned long long block = ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x;
  return (block + blockIdx.x) * threads_in_block() + thread_in_block();
}

// A sum wraps around, as unsigned arithmetic does.
struct Sum {
  __device__ int operator()(int a, int b) const { return (unsigned)a + (unsigned)b; }
  __device__ long long operator()(long long a, long long b) const {
    return (unsigned long long)a + (unsigned long long)b;
  }
  template <class T> __device__ T operator()(T a, T b) const { return a + b; }
  template <class T> __device__ static void atomic(T *total, T value) { atomicAdd(total, value); }
  __device__ static void atomic(long long *total, long long value) {
    atomicAdd((unsigned long long *)total, (unsigned long long)value);
  }
};

struct Max {
  template <class T> __device__ T operator()(T a, T b) const { return a < b ? b : a; }
  template <class T> __device__ static void atomic(T *total, T value) { atomicMax(total, value); }
};

// Folds the upper half onto the lower, so the threads at work stay in whole warps. That changes
// the order of the values, which a sum allows. Every thread gets the result.
template <class T> __device__ T block_sum(T value, T *scratch) {
  unsigned thread = thread_in_block();
  scratch[thread] = value;
  __syncthreads();
  for (unsigned count = threads_in_block(); count > 1; count = (count + 1) / 2) {
    if (thread < count / 2)
      scratch[thread] = Sum()(scratch[thread], scratch[thread + (count + 1) / 2]);
    __syncthreads();
  }
  return scratch[0];
}

// Joins neighbours, which keeps the threads' order, so the operator only has to be associative.
template <class T, class Op> __device__ T block_reduce(T value, Op op, T *scratch) {
  unsigned thread = thread_in_block(), count = threads_in_block();
  scratch[thread] = value;
  __syncthreads();
  for (unsigned gap = 1; gap < count; gap *= 2) {
    unsigned left = 2 * gap * thread;
    if (left + gap < count)
      scratch[left] = op(scratch[left], scratch[left + gap]);
    __syncthreads();
  }
  return scratch[0];
}

// Blocks finish in any order, so across them the operator has to be commutative too. `total`
// starts as its identity.
template <class T, class Op> __device__ void finish_by_atomic(T value, Op, T *total) {
  if (thread_in_block() == 0)
    Op::atomic(total, value);
}

// For an operator with no atomic instruction. `lock` starts as 0.
template <class T, class Op> __device__ void finish_by_lock(T value, Op op, T *total, int *lock) {
  if (thread_in_block() != 0)
    return;
  while (atomicCAS(lock, 0, 1) != 0)
    ;
  __threadfence();
  *(volatile T *)total = op((T) * (volatile T *)total, value);
  __threadfence();
  atomicExch(lock, 0);
}

} // namespace reduce
