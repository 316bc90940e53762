// A 7 x 7 correlation of a (w + 6) x (h + 6) image. STAGE = 1 copies each block's patch to shared
// memory first.
// Launch:  a block of BX x BY threads for each (BX * TX) x (BY * TY) tile of the output. There
//          are no edge checks: w is a multiple of 512, and h of 128.
// Limit:   loads, until a thread has enough outputs to reuse them.
// Check:   against its plainest configuration, to 1e-4.
#ifndef BX
#define BX 32
#endif
#ifndef BY
#define BY 8
#endif
#ifndef TX
#define TX 1
#endif
#ifndef TY
#define TY 4
#endif
#ifndef STAGE
#define STAGE 1 // 1: copy the input patch to shared memory first
#endif

constexpr int kTaps = 7;
constexpr int kPatchW = BX * TX + kTaps - 1;
constexpr int kPatchH = BY * TY + kTaps - 1;

extern "C" __global__ void __launch_bounds__(BX *BY)
    conv2d(float *__restrict__ out, const float *__restrict__ in, const float *__restrict__ taps,
           int w, int h) {
  const int pitch = w + kTaps - 1;
  const int x0 = blockIdx.x * BX * TX, y0 = blockIdx.y * BY * TY;
  const int tx = threadIdx.x, ty = threadIdx.y;
  const float *corner = in + y0 * pitch + x0;

#if STAGE
  __shared__ float patch[kPatchH][kPatchW];
  for (int y = ty; y < kPatchH; y += BY)
    for (int x = tx; x < kPatchW; x += BX)
      patch[y][x] = corner[y * pitch + x];
  __syncthreads();
#define PIXEL(y, x) patch[y][x]
#else
#define PIXEL(y, x) corner[(y)*pitch + (x)]
#endif

  float sum[TY][TX] = {};
#pragma unroll
  for (int dy = 0; dy < kTaps; ++dy)
#pragma unroll
    for (int dx = 0; dx < kTaps; ++dx) {
      const float weight = taps[dy * kTaps + dx];
#pragma unroll
      for (int i = 0; i < TY; ++i)
#pragma unroll
        for (int j = 0; j < TX; ++j)
          sum[i][j] = fmaf(weight, PIXEL(ty * TY + i + dy, j * BX + tx + dx), sum[i][j]);
    }

#pragma unroll
  for (int i = 0; i < TY; ++i)
#pragma unroll
    for (int j = 0; j < TX; ++j)
      out[(y0 + ty * TY + i) * w + x0 + j * BX + tx] = sum[i][j];
}
