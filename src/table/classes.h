/* A set of launches, merged into classes by a key. */
#ifndef TABLE_CLASSES_H
#define TABLE_CLASSES_H

#include "occupancy/occupancy.h"

#define CLASS_KEY_SIZE 6
/* Holds a set to 25 MB. */
#define CLASS_LIMIT ((size_t)1 << 17)

typedef struct {
  int64_t parts[CLASS_KEY_SIZE];
} class_key;

typedef struct {
  occ_launch launch; /* any member */
  int64_t rows;      /* how many rows of the sweep the class stands for */
  int64_t first;     /* the lowest of their offsets */
} launch_class;

/* Starts zeroed. */
typedef struct {
  launch_class *classes;
  class_key *keys;
  uint32_t *slots; /* a hash table of twice the capacity, holding 1 + an index */
  size_t count, capacity, latest;
} class_set;

/* Adds `members` to the class with this key. False past CLASS_LIMIT or out of memory. */
bool class_set_add(class_set *set, const class_key *key, const launch_class *members);

/* Leaves the set empty. */
void class_set_free(class_set *set);

#endif
