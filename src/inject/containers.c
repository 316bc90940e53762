/* The code of stb_ds's arrays and maps, which Debian's archive of stb hasn't for a library. */
#define STB_DS_IMPLEMENTATION
#include <stb/stb_ds.h>
