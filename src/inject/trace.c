/* Gets CUPTI's records of kernels to the disk soon after they ran, as a process may end with no
 * warning: by _exit, as Python's children do, or by a signal. */
#include "inject/recorder.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum { BUFFER_SIZE = 4 << 20, EARLY_WAITS = 64 };
static const double LEAST_PAUSE = 0.1, PAUSE_FOR_EACH_SECOND = 30;

static pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;
static bool has_finished;

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
  *buffer = malloc(BUFFER_SIZE);
  *size = *buffer ? BUFFER_SIZE : 0;
  *most_records = 0;
}

/* Later kinds of record begin as CUpti_ActivityKernel9 does. */
static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t filled) {
  (void)size;
  CUpti_Activity *record = NULL;
  while (api.cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS)
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
      tally_add((const CUpti_ActivityKernel9 *)record);
  size_t dropped = 0;
  if (api.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
    tally_add_lost(dropped);
  free(buffer);
}

/* It never waits, as the caller may hold a lock of the driver's that a flush under way needs. */
void trace_flush(void) {
  if (pthread_mutex_trylock(&flushing) != 0)
    return;
  if (!has_finished) {
    (void)api.cuptiActivityFlushAll(0);
    (void)tally_save();
  }
  pthread_mutex_unlock(&flushing);
}

/* A short process may be gone before the first pause is over. */
void trace_on_wait(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  (void)id;
  (void)call;
  static atomic_int waits;
  if (waits < EARLY_WAITS) {
    waits++;
    trace_flush();
  }
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void *keep_flushing(void *unused) {
  double pause = LEAST_PAUSE;
  while (true) {
    struct timespec time = {(time_t)pause, (long)(1e9 * (pause - (double)(time_t)pause))};
    nanosleep(&time, NULL);
    double started = seconds_now();
    trace_flush();
    pause = LEAST_PAUSE + PAUSE_FOR_EACH_SECOND * (seconds_now() - started);
  }
  return unused;
}

void trace_start(void) {
  if (!cupti_succeeded(api.cuptiActivityRegisterCallbacks(give_buffer, take_buffer), "buffers") ||
      !cupti_succeeded(api.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), "to trace"))
    return;
  sigset_t all, programs_own; /* the thread mustn't take the program's signals */
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &programs_own);
  if (pthread_create(&thread, NULL, keep_flushing, NULL) == 0)
    pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &programs_own, NULL);
}

void trace_finish(void) {
  pthread_mutex_lock(&flushing);
  has_finished = true;
  (void)api.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  if (tally_save())
    note("finished", "by exit");
  else
    note("problem", "the trace couldn't be written: %m");
  pthread_mutex_unlock(&flushing);
}
