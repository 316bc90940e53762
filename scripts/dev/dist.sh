#!/bin/sh
# Packs BUILD/NAME.tar.gz: the program, its docs, and the specs with all that they need to run on a
# machine without Lua. Usage: dist.sh BUILD NAME
set -eu
build=$1
name=$2
share=${LUA_SHARE:-/usr/share/lua/5.4}
native=${LUA_LIB:-/usr/lib/$("${CC:-cc}" -print-multiarch)/lua/5.4}
stage=$build/$name

rm -rf "$stage"
mkdir -p "$stage/bin" "$stage/scripts" "$stage/spec/lib"
cp "$build/occlua" "$stage/bin/"
strip "$stage/bin/occlua"
cp -R README.md docs kernels spec "$stage/"
cp scripts/*.lua "$stage/scripts/"
cp "$build"/spec/*.so "$stage/spec/lib/"

# -L, because Debian's files for Lua 5.4 are links into other folders.
for module in busted busted.lua cliargs cliargs.lua luassert say mediator.lua pl system term dkjson.lua; do
  cp -RL "$share/$module" "$stage/spec/lib/"
done
for library in lfs.so system/core.so term/core.so; do
  cp -L "$native/$library" "$stage/spec/lib/$library"
done

mkdir "$stage/notices"
for package in liblua5.4-dev lua-argparse libjansson-dev libedit-dev libncurses-dev libbsd-dev libmd-dev libiberty-dev \
  libzstd-dev liblz4-dev libsqlite3-dev libstb-dev lua-busted lua-cliargs lua-luassert lua-say lua-mediator lua-penlight \
  lua-system lua-term lua-dkjson lua-filesystem; do
  cp -L "/usr/share/doc/$package/copyright" "$stage/notices/$package" || echo "no notice found for $package" >&2
done

tar -C "$build" -czf "$stage.tar.gz.part" "$name"
mv "$stage.tar.gz.part" "$stage.tar.gz"
echo "$stage.tar.gz"
