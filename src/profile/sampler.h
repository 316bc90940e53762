/* Where warps are, and what they wait for, by CUPTI's PC sampling. The order of calls:
 *
 *   open; { start; the work; stop } any number of times; read until it gives nothing; close
 *
 * It finds nothing in a process that has used the counters. */
#ifndef PROFILE_SAMPLER_H
#define PROFILE_SAMPLER_H

#include "profile/library.h"

#include <stdbool.h>

enum { SAMPLER_MOST_REASONS = 128 };

/* Zeroed memory is a closed one. It must not move while it is open. */
typedef struct {
  CUcontext context;
  bool is_enabled;
  size_t reason_count;
  uint32_t reason_numbers[SAMPLER_MOST_REASONS];
  char reason_names[SAMPLER_MOST_REASONS][CUPTI_STALL_REASON_STRING_SIZE];
  CUpti_PCSamplingData working; /* CUPTI's own */
  CUpti_PCSamplingData batch;   /* what the latest read gave */
} sampler;

/* Each SM takes a sample every 2 to the power of `period` cycles, which is from 5 to 31. Close it
 * even after a failure. */
CUptiResult sampler_open(sampler *self, int gpu, uint32_t period);
void sampler_close(sampler *self);

CUptiResult sampler_start(sampler *self);
/* The work must have finished. */
CUptiResult sampler_stop(sampler *self);

/* Fills `batch` with the next instructions that were sampled. */
CUptiResult sampler_read(sampler *self);

/* NULL for a number that is no reason's. */
const char *sampler_reason(const sampler *self, uint32_t number);

#endif
