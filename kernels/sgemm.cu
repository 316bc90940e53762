// C = A * B for row-major n x n float matrices.
// Launch:  a block of BX x BY threads for each (BY * TM) x (BX * TN) tile of C; a thread owns
//          TM x TN of it. There are no edge checks: n is a multiple of 256.
// Limit:   arithmetic, once the tiles are large enough to hide shared memory.
// Check:   against its plainest configuration, to 1e-4.
#ifndef BX
#define BX 16
#endif
#ifndef BY
#define BY 16
#endif
#ifndef TM
#define TM 8
#endif
#ifndef TN
#define TN 8
#endif
#ifndef BK
#define BK 16
#endif
#ifndef UNROLL
#define UNROLL 8
#endif
#ifndef MINB
#define MINB 1
#endif

constexpr int kThreads = BX * BY;
constexpr int kRows = BY * TM;
constexpr int kCols = BX * TN;
constexpr int kUnroll = UNROLL;
constexpr int kQuadsA = kRows * BK / 4;
constexpr int kQuadsB = kCols * BK / 4;
static_assert(TN % 4 == 0 && BK % 4 == 0, "rows are moved as float4");

extern "C" __global__ void __launch_bounds__(kThreads, MINB)
    sgemm(float *__restrict__ c, const float *__restrict__ a, const float *__restrict__ b, int n) {
  __shared__ __align__(16) float slabA[BK][kRows + 4]; // transposed and padded
  __shared__ __align__(16) float slabB[BK][kCols];

  const int tx = threadIdx.x, ty = threadIdx.y, tid = ty * BX + tx;
  const int row0 = blockIdx.y * kRows, col0 = blockIdx.x * kCols;
  float sum[TM][TN] = {};

  for (int k0 = 0; k0 < n; k0 += BK) {
#pragma unroll
    for (int base = 0; base < kQuadsA; base += kThreads) {
      const int q = base + tid, r = q / (BK / 4), k = q % (BK / 4) * 4;
      if (kQuadsA % kThreads == 0 || q < kQuadsA) {
        const float4 v = *(const float4 *)(a + (row0 + r) * n + k0 + k);
        slabA[k][r] = v.x;
        slabA[k + 1][r] = v.y;
        slabA[k + 2][r] = v.z;
        slabA[k + 3][r] = v.w;
      }
    }
#pragma unroll
    for (int base = 0; base < kQuadsB; base += kThreads) {
      const int q = base + tid, k = q / (kCols / 4), col = q % (kCols / 4) * 4;
      if (kQuadsB % kThreads == 0 || q < kQuadsB)
        *(float4 *)&slabB[k][col] = *(const float4 *)(b + (k0 + k) * n + col0 + col);
    }
    __syncthreads();

#pragma unroll kUnroll
    for (int k = 0; k < BK; ++k) {
      float left[TM], right[TN];
#pragma unroll
      for (int i = 0; i < TM; ++i)
        left[i] = slabA[k][ty * TM + i];
#pragma unroll
      for (int j = 0; j < TN; j += 4) {
        const float4 v = *(const float4 *)&slabB[k][j * BX + tx * 4];
        right[j] = v.x;
        right[j + 1] = v.y;
        right[j + 2] = v.z;
        right[j + 3] = v.w;
      }
#pragma unroll
      for (int i = 0; i < TM; ++i)
#pragma unroll
        for (int j = 0; j < TN; ++j)
          sum[i][j] = fmaf(left[i], right[j], sum[i][j]);
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < TM; ++i)
#pragma unroll
    for (int j = 0; j < TN; j += 4)
      *(float4 *)(c + (row0 + ty * TM + i) * n + col0 + j * BX + tx * 4) =
          make_float4(sum[i][j], sum[i][j + 1], sum[i][j + 2], sum[i][j + 3]);
}
