/* The inputs of a launch by number and name, for code that varies or reads any of them. */
#ifndef TABLE_INPUTS_H
#define TABLE_INPUTS_H

#include "occupancy/occupancy.h"

typedef enum {
  INPUT_BLOCK,
  INPUT_GRID,
  INPUT_CLUSTER,
  INPUT_REGISTERS, /* this one and those below are counts, held in x */
  INPUT_STATIC_SMEM,
  INPUT_DYNAMIC_SMEM,
  INPUT_BARRIERS,
  INPUT_CARVEOUT,
  INPUT_MAX_THREADS,
  INPUT_COUNT
} input_id;

static inline const char *input_name(input_id input) {
  static const char *const names[INPUT_COUNT] = {"block",     "grid",        "cluster",
                                                 "registers", "static_smem", "dynamic_smem",
                                                 "barriers",  "carveout",    "max_threads"};
  return names[input];
}

static inline void input_set(occ_launch *launch, input_id input, occ_dims value) {
  occ_dims *shapes[] = {&launch->block, &launch->grid, &launch->cluster};
  int64_t *counts[] = {&launch->registers, &launch->static_smem, &launch->dynamic_smem,
                       &launch->barriers,  &launch->carveout,    &launch->max_threads};
  if (input < INPUT_REGISTERS)
    *shapes[input] = value;
  else
    *counts[input - INPUT_REGISTERS] = value.x;
}

#endif
