// Spheres seen from straight above, as RGBA: each pixel shows the nearest, darker towards its rim.
//   trace<GLOBAL>, trace<CONSTANT>, trace<SHARED>   where the spheres are read from
// Launch:  any 1-D grid and block; threads stride over all pixels. trace<SHARED> takes the spheres'
//          size in dynamic shared memory. There are at most MOST_SPHERES.
// Limit:   arithmetic, and one load for each sphere. A whole warp reads the same one, which is
//          what constant memory is made for.
// Check:   within one level of each colour of the same rays on the host.
constexpr int MOST_SPHERES = 1024;

enum Memory { GLOBAL, CONSTANT, SHARED };

struct alignas(16) Sphere {
  float x, y, z, radius, red, green, blue, unused;
};

__constant__ Sphere constant_spheres[MOST_SPHERES];

__device__ __forceinline__ unsigned shade(const Sphere *spheres, int count, float x, float y) {
  float nearest = -1e30f, light = 0;
  int seen = 0;
  for (int s = 0; s < count; s++) {
    float dx = x - spheres[s].x, dy = y - spheres[s].y, radius = spheres[s].radius;
    float rise = radius * radius - dx * dx - dy * dy;
    if (rise > 0 && sqrtf(rise) + spheres[s].z > nearest) {
      nearest = sqrtf(rise) + spheres[s].z;
      light = sqrtf(rise) / radius;
      seen = s;
    }
  }
  return unsigned(light * spheres[seen].red) | unsigned(light * spheres[seen].green) << 8 |
         unsigned(light * spheres[seen].blue) << 16 | 0xff000000;
}

template <Memory MEMORY>
__global__ void trace(unsigned *image, unsigned width, unsigned height, const Sphere *spheres,
                      int count) {
  extern __shared__ Sphere shared_spheres[];
  if (MEMORY == SHARED) {
    for (int s = threadIdx.x; s < count; s += blockDim.x)
      shared_spheres[s] = spheres[s];
    __syncthreads();
  }
  const Sphere *held = MEMORY == GLOBAL     ? spheres
                       : MEMORY == CONSTANT ? constant_spheres
                                            : shared_spheres;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < width * height;
       i += gridDim.x * blockDim.x)
    image[i] = shade(held, count, i % width, i / width);
}
