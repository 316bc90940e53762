// A whole program to point occlua at: two million light bodies that fall among a thousand heavy
// ones.
//   nvcc -arch=sm_90 kernels/nbody.cu -o nbody && occlua sweep_program.lua -- ./nbody
#include "hermite.cu"

#include <cstdio>
#include <initializer_list>

constexpr int kBodies = 1 << 21, kHeavy = 1024, kSteps = 20, kThreads = 256;
constexpr float kStep = 1e-3f, kSoftening = 0.01f;

__global__ void scatter(float4 *position, float4 *velocity) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  position[i] = {__sinf(i * 0.37f), __cosf(i * 0.73f), __sinf(i * 0.11f), 1.0f / kHeavy};
  velocity[i] = {0.1f * position[i].y, -0.1f * position[i].x, 0, 0};
}

__device__ void step_along(float &x, float &v, float a, float jerk) {
  x += kStep * (v + kStep * (a / 2 + kStep * jerk / 6));
  v += kStep * (a + kStep * jerk / 2);
}

__global__ void advance(float4 *position, float4 *velocity, const float4 *acceleration,
                        const float4 *jerk) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 x = position[i], v = velocity[i], a = acceleration[i], j = jerk[i];
  step_along(x.x, v.x, a.x, j.x);
  step_along(x.y, v.y, a.y, j.y);
  step_along(x.z, v.z, a.z, j.z);
  position[i] = x;
  velocity[i] = v;
}

int main() {
  float4 *position, *velocity, *acceleration, *jerk;
  for (float4 **buffer : {&position, &velocity, &acceleration, &jerk})
    cudaMalloc(buffer, kBodies * sizeof(float4));
  scatter<<<kBodies / kThreads, kThreads>>>(position, velocity);
  for (int step = 0; step < kSteps; step++) {
    hermite<<<kBodies / (BLOCK * BODIES), BLOCK>>>(acceleration, jerk, position, velocity, kBodies,
                                                   kHeavy, kSoftening);
    advance<<<kBodies / kThreads, kThreads>>>(position, velocity, acceleration, jerk);
  }

  float4 last;
  cudaError_t error =
      cudaMemcpy(&last, position + kBodies - 1, sizeof last, cudaMemcpyDeviceToHost);
  if (error != cudaSuccess) {
    std::fprintf(stderr, "nbody: %s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("The last body ends at %.6f, %.6f, %.6f.\n", last.x, last.y, last.z);
}
