#!/bin/sh
# Packs BUILD/NAME.tar.gz: all that `make install` installs but the toolkit, and the specs with what they need
# to run on a machine without Lua. Usage: dist.sh BUILD NAME [CUDART]
set -eu
build=$1
name=$2
share=${LUA_SHARE:-/usr/share/lua/5.4}
native=${LUA_LIB:-/usr/lib/$("${CC:-cc}" -print-multiarch)/lua/5.4}
stage=$build/$name

rm -rf "$stage"
# shellcheck disable=SC2016 # pkg-config expands it
scripts/dev/install.sh put "$stage" '${pcfiledir}/../..' "$build" "${3:-}"
rm -rf "$stage/lib/occlua"
strip "$stage/bin/occlua"
for part in doc/occlua/README.md doc/occlua/docs doc/occlua/notices occlua/kernels occlua/scripts; do
  mv "$stage/share/$part" "$stage/"
done
rm -r "$stage/share/doc"
cp -R spec "$stage/"
mkdir -p "$stage/spec/lib"
find "$build" -path "$build/spec/*.so" -exec cp {} "$stage/spec/lib/" \;

# -L, because Debian's files for Lua 5.4 are links into other folders.
for module in busted busted.lua cliargs cliargs.lua luassert say mediator.lua pl system term dkjson.lua; do
  cp -RL "$share/$module" "$stage/spec/lib/"
done
for library in lfs.so system/core.so term/core.so; do
  cp -L "$native/$library" "$stage/spec/lib/$library"
done

scripts/dev/packages.sh notices "$stage/notices" lua-busted lua-cliargs lua-luassert lua-say lua-mediator lua-penlight \
  lua-system lua-term lua-dkjson lua-filesystem

tar -C "$build" -czf "$stage.tar.gz.part" "$name"
mv "$stage.tar.gz.part" "$stage.tar.gz"
echo "$stage.tar.gz"
