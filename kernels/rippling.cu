// A frame of a wave that spreads from the middle of a grey RGBA image.
// Launch:  any 1-D grid and block, no shared memory; threads stride over all pixels.
// Limit:   the cosine, the square root and the divisions, more than the 4 bytes a pixel.
// Check:   within one level of grey of the same formula on the host.
__global__ void rippling(unsigned *image, unsigned width, unsigned height, float time) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < width * height;
       i += gridDim.x * blockDim.x) {
    float x = i % width - 0.5f * width, y = i / width - 0.5f * height;
    float radius = 100 * sqrtf(x * x + y * y) / height;
    unsigned grey = 128 + 127 * cosf(radius - time) / (radius / 10 + 1);
    image[i] = grey * 0x010101 | 0xff000000;
  }
}
