/* NVML, the driver's management library, opened at run time so that occlua works without it. */
#ifndef GPU_NVML_H
#define GPU_NVML_H

#include <stdbool.h>
#include <stdint.h>

/* Sets `reasons` to NVML's bits for why a GPU's clocks are held down now. Returns false where NVML
 * is missing, or doesn't tell. `index` is the CUDA runtime's. */
bool nvml_clock_reasons(int index, uint64_t *reasons);

/* The same for the power that the whole card draws now. The reading changes every 100 ms. */
bool nvml_power(int index, double *watts);

#endif
