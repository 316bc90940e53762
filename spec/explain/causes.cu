// A line that ends in "<- KIND" has a finding of that kind, and no other line has any.
#include <assert.h>
#include <math.h>
#include <stdio.h>

#define SCALE 0.3
#define WRAP(i, n) ((i) % (n))

__global__ void saxpy(size_t n, float a, const float *x, float *y) {
  size_t stride = (size_t)gridDim.x * blockDim.x;
  for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride)
    y[i] = a * x[i] + y[i];
}

// The compiler divides to count this loop's turns.
__global__ void stepped(float *y, long n, long step) {
  for (long i = threadIdx.x; i < n; i += step)
    y[i] += 1;
}

// These have arrays, doubles and calls of their own.
__global__ void library(float *y, const float *x) {
  y[0] = sinf(x[0]) / sqrtf(x[1]) + cosf(x[0]) * powf(x[2], x[3]);
}

__global__ void in_double(double *y, const double *x) {
  y[0] = x[0] / x[1] + 0.3;
}

__global__ void careful_sum(double *total, float *mean, const float *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i];
  *total = sum;
  *mean = (double)x[0] * 0.3;
}

__global__ void careful_product(float *y) {
  double product, slope;
  slope = y[0];
  product = slope * y[1];
  y[2] = product + y[3];
}

__global__ void accidents(float *y, double rate) {
  y[0] = pow(y[1], 2);       // <- double
  y[2] = exp(-y[3] * SCALE); // <- double
  y[4] = y[5] * M_PI;        // <- double
  y[6] = y[7] * rate;        // <- double
  y[8] = threadIdx.x * 1e-3; // <- double
}

__global__ void divisions(float *y, size_t width, size_t height, size_t depth, int n) {
  for (int k = 0; k < n; k++) {
    size_t i = blockIdx.x * (size_t)blockDim.x + k;
    float share = y[k] / y[k + 1];
    size_t row = i / width;          // <- division
    size_t plane = (i + 1) / depth;  // <- division
    size_t column = WRAP(i, height); // <- division
    y[row * 3 + plane * 5 + column + i / 7] = share;
  }
}

struct Weights {
  float of[32];
};

__global__ void indexed(Weights weights, float *y, int n) {
  weights.of[n] += 1;             // <- local_array
  y[0] = weights.of[threadIdx.x]; // <- local_array
}

__global__ void cleared(float *y, const int *bin) {
  if (threadIdx.x > 5)
    return;
  float counts[3000] = {};
  counts[bin[1]] = y[1]; // <- local_array
  y[0] = counts[bin[2]]; // <- local_array
}

__device__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); // <- call
}

__global__ void calls(float *y, float **kept, int n) {
  if (y[0] < 0)
    printf("%f\n", y[1]);     // <- call
  assert(y[2] > 0);           // <- call
  *kept = (float *)malloc(n); // <- call
  y[3] = fibonacci(n);
}

int main() {}
