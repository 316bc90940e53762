/* CUPTI, opened at run time so that occlua works without it. The files of this folder work on the
 * selected GPU, and return 0 or CUPTI's error code. */
#ifndef PROFILE_LIBRARY_H
#define PROFILE_LIBRARY_H

#include <cupti_pcsampling.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#define CUPTI_FUNCTIONS(X)                                                                         \
  X(cuptiGetResultString)                                                                          \
  X(cuptiProfilerInitialize)                                                                       \
  X(cuptiProfilerGetCounterAvailability)                                                           \
  X(cuptiDeviceGetChipName)                                                                        \
  X(cuptiRangeProfilerEnable)                                                                      \
  X(cuptiRangeProfilerDisable)                                                                     \
  X(cuptiRangeProfilerGetCounterDataSize)                                                          \
  X(cuptiRangeProfilerCounterDataImageInitialize)                                                  \
  X(cuptiRangeProfilerSetConfig)                                                                   \
  X(cuptiRangeProfilerStart)                                                                       \
  X(cuptiRangeProfilerStop)                                                                        \
  X(cuptiRangeProfilerPushRange)                                                                   \
  X(cuptiRangeProfilerPopRange)                                                                    \
  X(cuptiRangeProfilerDecodeData)                                                                  \
  X(cuptiPCSamplingEnable)                                                                         \
  X(cuptiPCSamplingDisable)                                                                        \
  X(cuptiPCSamplingGetNumStallReasons)                                                             \
  X(cuptiPCSamplingGetStallReasons)                                                                \
  X(cuptiPCSamplingSetConfigurationAttribute)                                                      \
  X(cuptiPCSamplingStart)                                                                          \
  X(cuptiPCSamplingStop)                                                                           \
  X(cuptiPCSamplingGetData)

/* cupti_profiler_host.h is C++, so these take the structures that counters.c declares. */
#define CUPTI_HOST_FUNCTIONS(X)                                                                    \
  X(cuptiProfilerHostInitialize)                                                                   \
  X(cuptiProfilerHostDeinitialize)                                                                 \
  X(cuptiProfilerHostConfigAddMetrics)                                                             \
  X(cuptiProfilerHostGetConfigImageSize)                                                           \
  X(cuptiProfilerHostGetConfigImage)                                                               \
  X(cuptiProfilerHostEvaluateToGpuValues)

#define DECLARE_AS_IN_HEADER(name) __typeof__(name) *(name);
#define DECLARE_FOR_HOST(name) CUptiResult (*(name))(void *parameters);

typedef struct {
  CUPTI_FUNCTIONS(DECLARE_AS_IN_HEADER)
  CUPTI_HOST_FUNCTIONS(DECLARE_FOR_HOST)
} cupti_functions;

/* Filled by cupti_open. */
extern cupti_functions cupti;

/* Returns NULL, or why the library can't be used. Once one is open, this does nothing. */
const char *cupti_open(const char *path);

const char *cupti_error_name(CUptiResult error);

/* Selects a GPU, and gives its context. */
CUptiResult cupti_context(int gpu, CUcontext *context);

#endif
