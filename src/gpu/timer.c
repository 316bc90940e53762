/* One timed sample. A launch costs the host several microseconds, and a GPU that keeps up would
 * idle between two. So the stream is first blocked by a host function, and let go when the events
 * and every launch are queued behind it. */
#include "gpu/gpu.h"

#include <cuda_runtime_api.h>
#include <stdatomic.h>
#include <time.h>

/* A full queue, or CUDA_LAUNCH_BLOCKING, makes a launch wait for the gate that is waiting for it.
 */
#define GATE_SECONDS 0.25

typedef struct {
  atomic_bool open, timed_out;
} gate;

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void wait_at_gate(void *context) {
  gate *entry = context;
  double deadline = seconds_now() + GATE_SECONDS;
  while (!entry->open)
    if (seconds_now() > deadline) {
      entry->timed_out = true;
      return;
    }
}

static int queue_sample(const gpu_sample *sample, cudaEvent_t start, cudaEvent_t stop) {
  int error = sample->scrub ? gpu_zero(sample->scrub, sample->scrub_size) : 0;
  if (!error)
    error = (int)cudaEventRecord(start, NULL);
  for (int run = 0; !error && run < sample->runs; run++)
    for (size_t i = 0; !error && i < sample->launch_count; i++)
      error = gpu_enqueue(sample->launches[i]);
  return error ? error : (int)cudaEventRecord(stop, NULL);
}

static int time_between(const gpu_sample *sample, cudaEvent_t start, cudaEvent_t stop,
                        double *microseconds, bool *held) {
  /* Static, because after a fault the driver may still be running the function. */
  static gate entry;
  entry.open = entry.timed_out = false;
  int error = sample->hold ? (int)cudaLaunchHostFunc(NULL, wait_at_gate, &entry) : 0;
  if (!error)
    error = queue_sample(sample, start, stop);
  entry.open = true;
  int finished = (int)cudaStreamSynchronize(NULL);
  float milliseconds = 0;
  if (!error)
    error = finished ? finished : (int)cudaEventElapsedTime(&milliseconds, start, stop);
  *microseconds = 1e3 * milliseconds;
  *held = sample->hold && !entry.timed_out;
  return error;
}

int gpu_time(const gpu_sample *sample, double *microseconds, bool *held) {
  cudaEvent_t start = NULL, stop = NULL;
  int error = (int)cudaEventCreate(&start);
  if (error)
    return error;
  if (!(error = (int)cudaEventCreate(&stop))) {
    error = time_between(sample, start, stop, microseconds, held);
    (void)cudaEventDestroy(stop);
  }
  (void)cudaEventDestroy(start);
  return error;
}
