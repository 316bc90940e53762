// Makes and compares buffers on the device, for recipes and checks.
// Launch:  any 1-D grid and block, no shared memory; threads stride over the whole buffer.
// Limit:   memory bandwidth.
// Check:   against the same elements computed on the host.
// It includes no header, so that NVRTC needs none.
typedef unsigned long long u64;

// In the order of lua/occlua/data/types.lua.
enum Type { I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64 };

#define FOR_EACH(i, count)                                                                         \
  for (u64 i = blockIdx.x * (u64)blockDim.x + threadIdx.x; i < (count);                            \
       i += gridDim.x * (u64)blockDim.x)

__device__ int size_of(int type) {
  return type <= U64 ? 1 << type / 2 : type == F64 ? 8 : type == F32 ? 4 : 2;
}

__device__ u64 load_bits(const void *data, u64 i, int type) {
  switch (size_of(type)) {
  case 1:
    return ((const unsigned char *)data)[i];
  case 2:
    return ((const unsigned short *)data)[i];
  case 4:
    return ((const unsigned *)data)[i];
  default:
    return ((const u64 *)data)[i];
  }
}

__device__ void store_bits(void *data, u64 i, int type, u64 bits) {
  switch (size_of(type)) {
  case 1:
    ((unsigned char *)data)[i] = bits;
    break;
  case 2:
    ((unsigned short *)data)[i] = bits;
    break;
  case 4:
    ((unsigned *)data)[i] = bits;
    break;
  default:
    ((u64 *)data)[i] = bits;
  }
}

__device__ u64 bits_of(double value, int type) {
  if (type == F16) {
    unsigned short half;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half) : "d"(value));
    return half;
  }
  unsigned single = __float_as_uint((float)value);
  return type == F64   ? __double_as_longlong(value)
         : type == F32 ? single
                       : (single + 0x7fff + (single >> 16 & 1)) >> 16;
}

__device__ double value_of(u64 bits, int type) {
  if (type == F16) {
    float single;
    asm("cvt.f32.f16 %0, %1;" : "=f"(single) : "h"((unsigned short)bits));
    return single;
  }
  if (type >= BF16)
    return type == F64 ? __longlong_as_double(bits) : __uint_as_float(bits << (type == BF16) * 16);
  int spare = 64 - 8 * size_of(type);
  return type % 2 ? (double)bits : (double)((long long)(bits << spare) >> spare);
}

// Steele, Lea and Flood's SplitMix64 finaliser.
__device__ u64 scramble(u64 x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

// `a` and `b` hold integers for an integer type, and else the bits of doubles.
__global__ void fill(void *data, u64 count, int type, u64 bits) {
  FOR_EACH(i, count)
  store_bits(data, i, type, bits);
}

__global__ void iota(void *data, u64 count, int type, u64 a, u64 b) {
  double first = __longlong_as_double(a), step = __longlong_as_double(b);
  FOR_EACH(i, count)
  store_bits(data, i, type, type <= U64 ? a + i * b : bits_of(first + i * step, type));
}

// Integers are from a to b, and floats in [a, b). An element depends only on the seed and its
// index.
__global__ void uniform(void *data, u64 count, int type, u64 a, u64 b, u64 seed) {
  const u64 golden = 0x9e3779b97f4a7c15, key = scramble(seed + golden);
  double least = __longlong_as_double(a), bound = __longlong_as_double(b);
  FOR_EACH(i, count) {
    u64 draw = scramble(key + (i + 1) * golden), span = b - a + 1;
    u64 bits = span ? a + __umul64hi(draw, span) : draw;
    // Rounding to a narrow type can land outside the range.
    for (int tries = 0; type > U64 && tries < 64; tries++, draw = scramble(draw + golden)) {
      double share = (draw >> 11) * 0x1p-53;
      bits = bits_of(least * (1 - share) + bound * share, type);
      if (value_of(bits, type) >= least && value_of(bits, type) < bound)
        break;
    }
    store_bits(data, i, type, bits);
  }
}

// Raises *most to the bits of the largest finite magnitude, which order as the values do.
__global__ void peak(const void *data, u64 count, int type, u64 *most) {
  double largest = 0;
  FOR_EACH(i, count) {
    double size = fabs(value_of(load_bits(data, i, type), type));
    largest = isfinite(size) ? fmax(largest, size) : largest;
  }
  if (largest > __longlong_as_double(*(volatile u64 *)most))
    atomicMax(most, __double_as_longlong(largest));
}

// Adds the elements that differ to found[0], and raises found[1] to the complement of the first.
__global__ void compare(const void *data, u64 count, int type, const void *wanted, double rtol,
                        double atol, u64 *found) {
  u64 wrong = 0, first = 0;
  FOR_EACH(i, count) {
    u64 got_bits = load_bits(data, i, type), want_bits = load_bits(wanted, i, type);
    double got = value_of(got_bits, type), want = value_of(want_bits, type);
    bool near = isfinite(want) && fabs(got - want) <= atol + rtol * fabs(want);
    // A double can't tell large integers apart, and no NaN is equal to anything.
    bool right = type <= U64 ? got_bits == want_bits || (atol >= 1 && near) : got == want || near;
    if (!right && wrong++ == 0)
      first = i;
  }
  if (wrong) {
    atomicAdd(found, wrong);
    atomicMax(found + 1, ~first);
  }
}
