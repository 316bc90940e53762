#include "table/classes.h"

#include <stdlib.h>
#include <string.h>

static bool same_key(const class_key *a, const class_key *b) {
  return memcmp(a, b, sizeof *a) == 0;
}

static uint32_t *find_slot(const class_set *set, const class_key *key) {
  uint64_t hash = 0;
  for (size_t i = 0; i < CLASS_KEY_SIZE; i++)
    hash = (hash ^ hash >> 29 ^ (uint64_t)key->parts[i]) * UINT64_C(0x9e3779b97f4a7c15);
  size_t mask = 2 * set->capacity - 1, at = (size_t)(hash >> 32) & mask;
  while (set->slots[at] && !same_key(&set->keys[set->slots[at] - 1], key))
    at = (at + 1) & mask;
  return &set->slots[at];
}

static bool grow(class_set *set) {
  size_t capacity = set->capacity ? 2 * set->capacity : 64;
  if (capacity > CLASS_LIMIT)
    return false;
  launch_class *classes = realloc(set->classes, capacity * sizeof *classes);
  if (!classes)
    return false;
  set->classes = classes;
  class_key *keys = realloc(set->keys, capacity * sizeof *keys);
  if (!keys)
    return false;
  set->keys = keys;
  uint32_t *slots = calloc(2 * capacity, sizeof *slots);
  if (!slots)
    return false;
  free(set->slots);
  set->slots = slots;
  set->capacity = capacity;
  for (size_t i = 0; i < set->count; i++)
    *find_slot(set, &keys[i]) = (uint32_t)i + 1;
  return true;
}

bool class_set_add(class_set *set, const class_key *key, const launch_class *members) {
  /* Neighbours on an axis mostly share a class, which saves the lookup. */
  if (set->count == 0 || !same_key(&set->keys[set->latest], key)) {
    if (set->count == set->capacity && !grow(set))
      return false;
    uint32_t *slot = find_slot(set, key);
    if (!*slot) {
      set->keys[set->count] = *key;
      set->classes[set->count] = (launch_class){members->launch, 0, members->first};
      *slot = (uint32_t)++set->count;
    }
    set->latest = *slot - 1;
  }
  launch_class *found = &set->classes[set->latest];
  found->rows += members->rows;
  if (members->first < found->first)
    found->first = members->first;
  return true;
}

void class_set_free(class_set *set) {
  free(set->classes);
  free(set->keys);
  free(set->slots);
  *set = (class_set){0};
}
