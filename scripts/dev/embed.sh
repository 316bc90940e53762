#!/bin/sh
# Prints the C file that builds files into occlua (see src/host/embedded.h).
# Each argument is a path, or NAME=PATH for a file that is embedded under another name.
set -eu

echo '#include "host/embedded.h"'
number=0
for file; do
  number=$((number + 1))
  printf '__asm__(".pushsection .rodata\\nfile%d: .incbin \\"%s\\"\\nend%d:\\n.popsection");\n' \
    "$number" "${file#*=}" "$number"
  printf '__attribute__((visibility("hidden"))) extern const char file%d[], end%d[];\n' \
    "$number" "$number"
done

echo 'const embedded_file embedded_files[] = {'
number=0
for file; do
  number=$((number + 1))
  printf '  {"%s", file%d, end%d},\n' "${file%%=*}" "$number" "$number"
done
echo '  {0, 0, 0}};'
