/* The hardware's counters over one range of work, by CUPTI's range profiler. The order of calls:
 *
 *   open; for each measurement { begin; { start_pass; the work; end_pass } until done; end }; close
 */
#ifndef PROFILE_COUNTERS_H
#define PROFILE_COUNTERS_H

#include "profile/library.h"

#include <stdbool.h>

/* Zeroed memory is a closed one. */
typedef struct {
  const char **metrics; /* Nsight Compute's names; the caller keeps them */
  size_t metric_count;
  CUcontext context;
  void *host;            /* knows the chip's metrics */
  uint8_t *availability; /* must last as long as `host` */
  uint8_t *configuration, *data;
  size_t configuration_size, data_size;
  CUpti_RangeProfiler_Object *profiler; /* between begin and end */
} counters;

/* Set the metrics first. Close it even after a failure. */
CUptiResult counters_open(counters *self, int gpu);
void counters_close(counters *self);

CUptiResult counters_begin(counters *self);
CUptiResult counters_start_pass(counters *self);
/* The work must have finished. */
CUptiResult counters_end_pass(counters *self, bool *is_done);
/* Gives a value for each metric, and lets the counters go. */
CUptiResult counters_end(counters *self, double *values);

#endif
