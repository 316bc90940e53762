/* The files built into the program. scripts/dev/embed.sh writes the list. */
#ifndef HOST_EMBEDDED_H
#define HOST_EMBEDDED_H

typedef struct {
  const char *path; /* from the project's top, as in "lua/occlua/init.lua"; NULL after the last */
  const char *start, *end;
} embedded_file;

extern const embedded_file embedded_files[];

#endif
