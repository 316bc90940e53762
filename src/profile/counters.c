#include "profile/counters.h"

#include <stdlib.h>

/* The parameters of CUPTI_HOST_FUNCTIONS. Each starts with its size and a reserved pointer. */

typedef struct {
  size_t size;
  void *reserved;
  int profiler_type; /* 0 is the range profiler */
  const char *chip;
  const uint8_t *availability;
  void *host;
} host_start;

typedef struct {
  size_t size;
  void *reserved;
  void *host;
} host_end;

typedef struct {
  size_t size;
  void *reserved;
  void *host;
  const char **names;
  size_t count;
} host_metrics;

typedef struct {
  size_t size;
  void *reserved;
  void *host;
  size_t image_size;
} host_image_size;

typedef struct {
  size_t size;
  void *reserved;
  void *host;
  size_t image_size;
  uint8_t *image;
} host_image;

typedef struct {
  size_t size;
  void *reserved;
  void *host;
  const uint8_t *data;
  size_t data_size, range;
  const char **names;
  size_t count;
  double *values;
} host_values;

/* Declares the parameters of a call on the range profiler. */
#define PARAMETERS(type, name)                                                                     \
  type name = {.structSize = type##_STRUCT_SIZE, .pRangeProfilerObject = self->profiler}

static CUptiResult start_host(counters *self, int gpu) {
  CUpti_Device_GetChipName_Params chip = {.structSize = CUpti_Device_GetChipName_Params_STRUCT_SIZE,
                                          .deviceIndex = (size_t)gpu};
  CUpti_Profiler_GetCounterAvailability_Params available = {
      .structSize = CUpti_Profiler_GetCounterAvailability_Params_STRUCT_SIZE, .ctx = self->context};
  CUptiResult error = cupti.cuptiDeviceGetChipName(&chip);
  if (error || (error = cupti.cuptiProfilerGetCounterAvailability(&available)))
    return error;
  self->availability = calloc(available.counterAvailabilityImageSize, 1);
  if (!self->availability)
    return CUPTI_ERROR_OUT_OF_MEMORY;
  available.pCounterAvailabilityImage = self->availability;
  host_start start = {
      .size = sizeof start, .chip = chip.pChipName, .availability = self->availability};
  error = cupti.cuptiProfilerGetCounterAvailability(&available);
  if (!error)
    error = cupti.cuptiProfilerHostInitialize(&start);
  self->host = start.host;
  return error;
}

static CUptiResult make_configuration(counters *self) {
  host_metrics metrics = {sizeof metrics, NULL, self->host, self->metrics, self->metric_count};
  host_image_size needed = {sizeof needed, NULL, self->host, 0};
  CUptiResult error = cupti.cuptiProfilerHostConfigAddMetrics(&metrics);
  if (error || (error = cupti.cuptiProfilerHostGetConfigImageSize(&needed)))
    return error;
  self->configuration_size = needed.image_size;
  self->configuration = calloc(needed.image_size, 1);
  if (!self->configuration)
    return CUPTI_ERROR_OUT_OF_MEMORY;
  host_image image = {sizeof image, NULL, self->host, needed.image_size, self->configuration};
  return cupti.cuptiProfilerHostGetConfigImage(&image);
}

CUptiResult counters_open(counters *self, int gpu) {
  CUpti_Profiler_Initialize_Params start = {.structSize =
                                                CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
  CUptiResult error = cupti_context(gpu, &self->context);
  if (!error)
    error = cupti.cuptiProfilerInitialize(&start);
  if (!error)
    error = start_host(self, gpu);
  return error ? error : make_configuration(self);
}

static void disable(counters *self) {
  PARAMETERS(CUpti_RangeProfiler_Disable_Params, parameters);
  if (self->profiler)
    (void)cupti.cuptiRangeProfilerDisable(&parameters);
  self->profiler = NULL;
  free(self->data);
  self->data = NULL;
}

void counters_close(counters *self) {
  disable(self);
  host_end end = {sizeof end, NULL, self->host};
  if (self->host)
    (void)cupti.cuptiProfilerHostDeinitialize(&end);
  free(self->availability);
  free(self->configuration);
  *self = (counters){0};
}

static CUptiResult make_data(counters *self) {
  PARAMETERS(CUpti_RangeProfiler_GetCounterDataSize_Params, needed);
  needed.pMetricNames = self->metrics;
  needed.numMetrics = self->metric_count;
  needed.maxNumOfRanges = 1;
  needed.maxNumRangeTreeNodes = 1;
  CUptiResult error = cupti.cuptiRangeProfilerGetCounterDataSize(&needed);
  if (error)
    return error;
  self->data_size = needed.counterDataSize;
  self->data = calloc(self->data_size, 1);
  if (!self->data)
    return CUPTI_ERROR_OUT_OF_MEMORY;
  PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, image);
  image.counterDataSize = self->data_size;
  image.pCounterData = self->data;
  return cupti.cuptiRangeProfilerCounterDataImageInitialize(&image);
}

CUptiResult counters_begin(counters *self) {
  disable(self); /* after a measurement that failed halfway */
  PARAMETERS(CUpti_RangeProfiler_Enable_Params, enable);
  enable.ctx = self->context;
  CUptiResult error = cupti.cuptiRangeProfilerEnable(&enable);
  if (error)
    return error;
  self->profiler = enable.pRangeProfilerObject;
  error = make_data(self);
  if (error)
    return error;
  PARAMETERS(CUpti_RangeProfiler_SetConfig_Params, settings);
  settings.pConfig = self->configuration;
  settings.configSize = self->configuration_size;
  settings.pCounterDataImage = self->data;
  settings.counterDataImageSize = self->data_size;
  settings.range = CUPTI_UserRange;
  settings.replayMode = CUPTI_UserReplay;
  settings.maxRangesPerPass = 1;
  settings.numNestingLevels = 1;
  settings.minNestingLevel = 1;
  settings.targetNestingLevel = 1;
  return cupti.cuptiRangeProfilerSetConfig(&settings);
}

CUptiResult counters_start_pass(counters *self) {
  PARAMETERS(CUpti_RangeProfiler_Start_Params, start);
  PARAMETERS(CUpti_RangeProfiler_PushRange_Params, push);
  push.pRangeName = "run";
  CUptiResult error = cupti.cuptiRangeProfilerStart(&start);
  return error ? error : cupti.cuptiRangeProfilerPushRange(&push);
}

CUptiResult counters_end_pass(counters *self, bool *is_done) {
  PARAMETERS(CUpti_RangeProfiler_PopRange_Params, pop);
  PARAMETERS(CUpti_RangeProfiler_Stop_Params, stop);
  CUptiResult error = cupti.cuptiRangeProfilerPopRange(&pop);
  if (!error)
    error = cupti.cuptiRangeProfilerStop(&stop);
  *is_done = stop.isAllPassSubmitted;
  return error;
}

CUptiResult counters_end(counters *self, double *values) {
  PARAMETERS(CUpti_RangeProfiler_DecodeData_Params, decode);
  host_values wanted = {.size = sizeof wanted,
                        .host = self->host,
                        .data = self->data,
                        .data_size = self->data_size,
                        .names = self->metrics,
                        .count = self->metric_count};
  wanted.values = values;
  CUptiResult error = cupti.cuptiRangeProfilerDecodeData(&decode);
  if (!error)
    error = cupti.cuptiProfilerHostEvaluateToGpuValues(&wanted);
  disable(self);
  return error;
}
