// The Mandelbrot set as RGBA: black inside, and outside a hue for the steps that z takes to escape.
//   textbook  one pixel at a time, with a test after every step
//   tuned     the same image. It skips the main cardioid and the large bulb, keeps the colours in
//             a table, divides only once, and tests once in several steps; in fp16 it takes two
//             pixels at a time
// Launch:  any 1-D grid and block; threads stride over all pixels. `tuned` takes 4 * (limit + 1)
//          bytes of dynamic shared memory, and a limit of at most 2048.
// Limit:   arithmetic, and a warp's wait for its slowest pixel.
// Check:   against the same steps on the host. Every rounding is spelt out, so it can be matched.
#include <cuda_fp16.h>

struct View {
  double left, right, bottom, top;
};

__device__ float mad(float a, float b, float c) {
  return fmaf(a, b, c);
}
__device__ double mad(double a, double b, double c) {
  return fma(a, b, c);
}
__device__ __half mad(__half a, __half b, __half c) {
  return __hfma(a, b, c);
}
__device__ __half2 mad(__half2 a, __half2 b, __half2 c) {
  return __hfma2(a, b, c);
}

template <class T> struct Point {
  T x, y;
  __device__ Point next(Point c) const { return {mad(x, x, mad(-y, y, c.x)), mad(x + x, y, c.y)}; }
  __device__ T norm() const { return mad(x, x, y * y); }
};

template <class T> struct Wider { typedef float type; };
template <> struct Wider<double> { typedef double type; };

// From a pixel to its point, in float unless the image is in double.
template <class T, class W = typename Wider<T>::type> struct Plane {
  W left, top, across, down;
  __device__ Plane(View view, unsigned width, unsigned height)
      : left(view.left), top(view.top), across(W(view.right - view.left) / width),
        down(W(view.bottom - view.top) / height) {}
  __device__ Point<W> at(unsigned column, unsigned row) const {
    return {mad(W(column), across, left), mad(W(row), down, top)};
  }
};

__device__ unsigned colour(int steps, int limit) {
  if (steps == limit)
    return 0xff000000;
  int hue = steps * 1530 / limit; // six ramps of 255
  auto channel = [](int level) { return (unsigned)min(max(level, 0), 255); };
  return channel(abs(hue - 765) - 255) | channel(510 - abs(hue - 510)) << 8 |
         channel(510 - abs(hue - 1020)) << 16 | 0xff000000;
}

template <class T> __device__ int escape(Point<T> &z, Point<T> c, int steps, int limit) {
  for (; steps < limit && z.norm() <= T(4); steps++)
    z = z.next(c);
  return steps;
}

template <class T>
__global__ void textbook(unsigned *image, unsigned width, unsigned height, View view, int limit) {
  Plane<T> plane(view, width, height);
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < width * height;
       i += gridDim.x * blockDim.x) {
    auto at = plane.at(i % width, i / width);
    Point<T> z = {T(0), T(0)};
    image[i] = colour(escape(z, {T(at.x), T(at.y)}, 0, limit), limit);
  }
}

// The margin keeps clear of the edge, where rounding can carry a point out.
template <class W> __device__ bool is_inside(Point<W> c, W margin) {
  W x = c.x - W(0.25), yy = c.y * c.y, q = x * x + yy;
  return q * (q + x) - W(0.25) * yy < -margin || (c.x + 1) * (c.x + 1) + yy < W(0.0625) - margin;
}

// Once past 2, z only grows if c is within 2. So steps are taken in batches with one test, and the
// batch that escapes is taken again, step by step.
template <class T> __device__ int escape_quickly(Point<T> c, int limit) {
  constexpr int FIRST = 8, BATCH = 14;
  if (is_inside(c, T(1e-5)))
    return limit;
  Point<T> z = c;
  if (limit <= FIRST)
    return escape(z, c, 1, limit);
#pragma unroll
  for (int steps = 1; steps < FIRST; steps++, z = z.next(c))
    if (!(z.norm() <= 4))
      return steps;
  int steps = FIRST;
  for (int last = c.norm() < T(3.9) ? limit - BATCH : 0; steps <= last; steps += BATCH) {
    Point<T> ahead = z;
#pragma unroll
    for (int k = 0; k < BATCH; k++)
      ahead = ahead.next(c);
    if (!(ahead.norm() <= 4))
      break;
    z = ahead;
  }
  return escape(z, c, steps, limit);
}

// Two pixels in each instruction. Counting steps costs less than branching on each.
__device__ int2 escape_both(Point<float> a, Point<float> b, int limit) {
  constexpr int BATCH = 4;
  bool a_inside = is_inside(a, 4e-3f), b_inside = is_inside(b, 4e-3f);
  Point<__half2> c = {__floats2half2_rn(a.x, b.x), __floats2half2_rn(a.y, b.y)}, z = c;
  __half2 alive = __floats2half2_rn(!a_inside, !b_inside), steps = __float2half2_rn(1);
  for (int done = 1; done < limit && reinterpret_cast<unsigned &>(alive); done += BATCH)
#pragma unroll
    for (int k = 0; k < BATCH; k++, z = z.next(c)) {
      alive *= __hle2(z.norm(), __float2half2_rn(4));
      steps += alive;
    }
  return {a_inside ? limit : min(__half2int_rn(steps.x), limit),
          b_inside ? limit : min(__half2int_rn(steps.y), limit)};
}

template <class T>
__global__ void tuned(unsigned *image, unsigned width, unsigned height, View view, int limit) {
  constexpr unsigned PIXELS = sizeof(T) == 2 ? 2 : 1;
  extern __shared__ unsigned palette[];
  for (int steps = threadIdx.x; steps <= limit; steps += blockDim.x)
    palette[steps] = colour(steps, limit);
  __syncthreads();

  Plane<T> plane(view, width, height);
  unsigned first = PIXELS * (blockIdx.x * blockDim.x + threadIdx.x),
           stride = PIXELS * gridDim.x * blockDim.x;
  unsigned column = first % width, row = first / width, columns = stride % width,
           rows = stride / width;
  for (unsigned i = first; row < height; i += stride) {
    if constexpr (PIXELS == 1) {
      image[i] = palette[escape_quickly(plane.at(column, row), limit)];
    } else {
      bool wraps = column + 1 == width;
      int2 steps =
          escape_both(plane.at(column, row), plane.at(wraps ? 0 : column + 1, row + wraps), limit);
      if (i + 1 < width * height)
        *(uint2 *)(image + i) = {palette[steps.x], palette[steps.y]};
      else
        image[i] = palette[steps.x];
    }
    column += columns;
    row += rows + (column >= width);
    column -= column >= width ? width : 0;
  }
}
