/* NVRTC, opened at run time so that occlua starts without it. */
#ifndef GPU_RTC_H
#define GPU_RTC_H

#include <stdbool.h>
#include <stddef.h>

/* Opens the library at `path`, or by name. Returns the problem in words, or NULL. The functions
 * below need one call of it to have worked. */
const char *rtc_open(const char *path);
bool rtc_is_open(void);
void rtc_version(int *major, int *minor);

/* Writes at most `most` architectures, as 75 for sm_75, and returns how many. */
int rtc_architectures(int *architectures, int most);

typedef struct {
  const char *const *items;
  int count;
} rtc_strings;

typedef struct {
  const char *source, *name;
  rtc_strings options, header_names, header_texts;
  rtc_strings expressions; /* kernels to instantiate */
} rtc_request;

/* Starts zeroed, and is released by rtc_release whatever the outcome. */
typedef struct {
  void *program;
  char *log, *image, *ptx;
  size_t image_size;
} rtc_output;

/* Returns NVRTC's name for the problem, or NULL. The log is set in both cases, if there is one. */
const char *rtc_compile(const rtc_request *request, rtc_output *output);

void rtc_release(rtc_output *output);

#endif
