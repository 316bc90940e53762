/* NVIDIA documents no instruction encoding. These numbers are what `cuobjdump -sass` shows. */
#include "binary/spills.h"

enum {
  FIRST_MARKING_TOOLKIT = 126,
  FIRST_KNOWN_SM = 70,
  LAST_KNOWN_SM = 121,
  MARK_SIZE = 8, /* a kind, and an instruction's offset */
  MARK_SPILL = 1,
  MARKS_LOST_AT_ONCE = 8192, /* the size of their record has 16 bits, and ptxas lets it wrap */
  INSTRUCTION_SIZE = 16,
  STORE_LOCAL = 0x387,
  LOAD_LOCAL = 0x983,
  STORE_SHARED = 0x388,
  LOAD_SHARED = 0x984
};

static unsigned opcode_at(bytes code, uint64_t offset) {
  return bytes_number(code, offset, 2) & 0xfff;
}

/* The bytes that a load or a store moves, from bits 73 to 75. It is 0 for an unknown width. */
static int64_t width_at(bytes code, uint64_t offset) {
  static const int64_t widths[] = {1, 1, 2, 2, 4, 8, 16, 0};
  return widths[bytes_number(code, offset + 9, 1) >> 1 & 7];
}

static bool can_be_spill(unsigned opcode) {
  return opcode == STORE_LOCAL || opcode == LOAD_LOCAL || opcode == STORE_SHARED ||
         opcode == LOAD_SHARED;
}

/* Whether the code has enough unmarked loads and stores for marks to have been dropped. */
static bool may_have_lost_marks(bytes code, size_t marked) {
  if (code.size / INSTRUCTION_SIZE < MARKS_LOST_AT_ONCE)
    return false;
  size_t accesses = 0;
  for (size_t offset = 0; offset < code.size; offset += INSTRUCTION_SIZE)
    accesses += can_be_spill(opcode_at(code, offset));
  return accesses >= marked + MARKS_LOST_AT_ONCE;
}

/* Adds up the marks. It returns false at one that isn't understood. */
static bool add_marks(const cubin_kernel *kernel, spills *sum) {
  for (size_t at = 0; at < kernel->marks.size; at += MARK_SIZE) {
    uint64_t offset = bytes_number(kernel->marks, at + 4, 4);
    unsigned opcode = opcode_at(kernel->code, offset);
    int64_t width = width_at(kernel->code, offset);
    if (bytes_number(kernel->marks, at, 4) != MARK_SPILL || !can_be_spill(opcode) || width == 0)
      return false;
    if (offset >= kernel->own_code_size) {
      sum->in_calls = true;
      if (opcode == STORE_LOCAL)
        sum->call_stores += width;
    } else if (opcode == STORE_LOCAL) {
      sum->stores += width;
    } else if (opcode == LOAD_LOCAL) {
      sum->loads += width;
    }
  }
  return true;
}

static bool count_marked(const cubin *code, const cubin_kernel *kernel, spills *sum) {
  if (kernel->toolkit < FIRST_MARKING_TOOLKIT)
    return false;
  if (code->sm < FIRST_KNOWN_SM || code->sm > LAST_KNOWN_SM)
    return false;
  return add_marks(kernel, sum) &&
         !may_have_lost_marks(kernel->code, kernel->marks.size / MARK_SIZE);
}

spills spills_of(const cubin *code, const cubin_kernel *kernel) {
  spills sum = {.is_marked = bytes_number(kernel->marks, 0, 4) == MARK_SPILL};
  /* With no stack a kernel has no spills of its own, whichever compiler made it. A recursive
   * function that it calls may have some, in a frame that is no part of the kernel's stack. */
  bool has_stack = kernel->stack != 0 && kernel->frame != 0;
  bool has_calls = kernel->own_code_size < kernel->code.size;
  if ((has_stack || has_calls) && !count_marked(code, kernel, &sum)) {
    sum.stores = sum.loads = has_stack ? CUBIN_UNRECORDED : 0;
    sum.call_stores = has_calls ? CUBIN_UNRECORDED : 0;
  }
  if (kernel->frame != CUBIN_UNRECORDED && kernel->stack > kernel->frame)
    sum.in_calls = true;
  return sum;
}
