// Times the bundled sums and cub::DeviceReduce::Sum with one timer, and checks that they agree.
// Build and run: nvcc -O3 -arch=native -Ikernels scripts/dev/sum.cu -o build/sum && build/sum
#include "reduce.cu"

#include <algorithm>
#include <cstdio>
#include <cub/device/device_reduce.cuh>
#include <vector>

__global__ void hold(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;)
    ;
}

__global__ void scatter(int *data, size_t n) {
  for (size_t i = reduce::thread_in_grid(); i < n; i += (size_t)gridDim.x * blockDim.x)
    data[i] = i * 1103515245;
}

// The median of samples that are queued behind a kernel, so that the host's pace isn't timed.
template <class Run> float time_us(Run run, void *scrub, size_t scrub_size) {
  int runs = scrub ? 1 : 20;
  cudaEvent_t start, stop;
  cudaEventCreate(&start), cudaEventCreate(&stop);
  std::vector<float> samples(31);
  for (float &sample : samples) {
    hold<<<1, 1>>>(1500000);
    if (scrub)
      cudaMemsetAsync(scrub, 0, scrub_size);
    cudaEventRecord(start);
    for (int i = 0; i < runs; i++)
      run();
    cudaEventRecord(stop), cudaEventSynchronize(stop), cudaEventElapsedTime(&sample, start, stop);
  }
  std::sort(samples.begin(), samples.end());
  return 1e3f * samples[samples.size() / 2] / runs;
}

int main(int argc, char **argv) {
  cudaDeviceProp card;
  cudaGetDeviceProperties(&card, 0);
  int *data, *totals, block = argc > 1 ? atoi(argv[1]) : 512;
  double share_kept = argc > 2 ? atof(argv[2]) : 0.4;
  void *scrub, *room;
  unsigned long long *state;
  size_t room_size = 1 << 20, scrub_size = 2 * (size_t)card.l2CacheSize;
  cudaMalloc(&data, sizeof(int) << 28), cudaMalloc(&totals, 3 * sizeof(int)),
      cudaMalloc(&room, room_size);
  cudaMalloc(&scrub, scrub_size), cudaMalloc(&state, sizeof *state),
      cudaMemset(state, 0, sizeof *state);
  scatter<<<1024, 256>>>(data, 1 << 28);

  printf("%s; microseconds\nelements  L2           CUB  textbook     tuned  CUB / tuned\n",
         card.name);
  for (void *flush : {(void *)nullptr, scrub})
    for (int power : {16, 20, 24, 28}) {
      size_t n = size_t(1) << power, kept = share_kept * card.l2CacheSize / sizeof(int);
      int threads = card.multiProcessorCount * card.maxThreadsPerMultiProcessor;
      int grid = std::min<size_t>(threads / block, (n / 16 + block - 1) / block);
      auto by_cub = [&] { cub::DeviceReduce::Sum(room, room_size, data, totals, (int)n); };
      auto by_textbook = [&] {
        clear<<<1, 1>>>(totals + 1);
        sum_textbook<<<std::min<size_t>(threads, n) / 256, 256, 1024>>>(totals + 1, data, n);
      };
      auto by_tuned = [&] { sum_tuned<<<grid, block>>>(totals + 2, data, n, kept, state); };
      float times[] = {time_us(by_cub, flush, scrub_size), time_us(by_textbook, flush, scrub_size),
                       time_us(by_tuned, flush, scrub_size)};
      int sums[3];
      if (cudaMemcpy(sums, totals, sizeof sums, cudaMemcpyDefault) || sums[0] != sums[1] ||
          sums[0] != sums[2])
        return fprintf(stderr, "the sums differ, or CUDA failed\n"), 1;
      printf("2^%-7d %-7s %8.2f  %8.2f  %8.2f  %11.2f\n", power, flush ? "flushed" : "warm",
             times[0], times[1], times[2], times[0] / times[2]);
    }
}
