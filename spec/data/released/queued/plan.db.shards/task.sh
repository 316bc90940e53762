#!/bin/sh
export OCCLUA_SHARDS=/tmp/queued/plan.db.shards

cd /tmp/queued || exit
exec /opt/occlua/bin/occlua -e 'return require("occlua.cluster.task").main()'
