/* Fuzzes the readers of archives, ELF files, fatbins and cubins, and the unpacking between them. */
#include "binary/survey.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static survey work;
  work.file = (bytes){data, size};
  work.threads = 1;
  work.next = work.kernel_count = work.symbols.bytes = work.row_count = work.symbols.count = 0;
  if (!survey_run(&work))
    for (size_t i = 0; i < work.row_count; i++)
      if (work.rows[i].kernel->registers < 0 || work.rows[i].kernel->static_smem < 0)
        abort();
  survey_free(&work);

  cubin code;
  uint32_t sizes[64];
  if (!cubin_read(work.file, &code))
    for (size_t i = 0; i < code.kernel_count; i++) {
      cubin_parameters(&code.kernels[i], sizes, sizeof sizes / sizeof *sizes);
      spills spilled = spills_of(&code, &code.kernels[i]);
      if ((spilled.stores < 0) != (spilled.loads < 0))
        abort();
    }
  cubin_free(&code);
  return 0;
}
