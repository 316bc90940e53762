#!/bin/bash
# A single-node Slurm for the specs, which listens on loopback only and keeps all its files in one folder.
#   slurm.sh check          says why it can't be started here, and fails if so
#   slurm.sh start FOLDER   starts it, and prints the path to give as SLURM_CONF
#   slurm.sh stop FOLDER    cancels its jobs, and stops it
# It needs root, and Debian's slurm-wlm and munge. Its node has 4 CPUs and 2 GPUs that are empty stand-ins.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

refuse() {
  echo "$*" >&2
  exit 1
}

check() {
  local program addresses
  for program in slurmctld slurmd sbatch squeue scancel scontrol sinfo munged mungekey; do
    command -v $program >/dev/null || refuse "needs Slurm and munge; $program isn't installed"
  done
  [ "$(id -u)" -eq 0 ] || refuse "needs root to start Slurm"
  # The daemons listen on whatever the host's name resolves to.
  for name in "$(hostname)" "$(hostname -s)"; do
    addresses=$(getent ahosts "$name" | cut -d' ' -f1) || refuse "the host name $name doesn't resolve"
    if grep -qvE '^(127\.|::1$)' <<<"$addresses"; then
      refuse "the host name $name doesn't resolve to loopback alone, so Slurm would listen on the network"
    fi
  done
}

# The first of two ports in a row that no socket has.
free_ports() {
  local port
  while port=$((20000 + RANDOM % 10000)); do
    grep -qsE ":($(printf '%04X|%04X' $port $((port + 1)))) " /proc/net/tcp /proc/net/tcp6 || break
  done
  echo $port
}

configure() {
  local host port
  host=$(hostname -s)
  port=$(free_ports)
  cat >"$SLURM_CONF" <<END
ClusterName=occlua
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$folder/munge.sock
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MailProg=/bin/true
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
GresTypes=gpu
NodeName=n1 NodeHostname=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=2000 Gres=gpu:2
PartitionName=test Nodes=n1 Default=YES
PartitionName=other Nodes=n1
END
  touch "$folder/gpu0" "$folder/gpu1"
  echo "Name=gpu File=$folder/gpu[0-1]" >"$folder/gres.conf"
}

# Tries a command ten times a second, for up to so many seconds.
within() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@"; do
    [ $SECONDS -lt $deadline ] || return 1
    sleep 0.1
  done
}

is_idle() { [ "$(sinfo --noheader --partition=test --format=%t 2>/dev/null)" = idle ]; }
has_no_jobs() { [ -z "$(squeue --noheader 2>/dev/null)" ]; }
# A pid file may outlive its daemon, and the number then be another program's.
is_running() { [ "$(cut -d' ' -f2,3 "/proc/$2/stat" 2>/dev/null | tr -d '()' | grep -v ' Z$' | cut -d' ' -f1)" = "$1" ]; }
has_ended() { ! is_running "$@"; }

start() {
  check
  [ ! -e "$SLURM_CONF" ] || refuse "$folder already holds a Slurm; give a new folder"
  mkdir -p "$folder/state" "$folder/spool"
  configure
  trap stop EXIT
  mungekey --create --keyfile="$folder/munge.key"
  munged --key-file="$folder/munge.key" --socket="$folder/munge.sock" --pid-file="$folder/munged.pid" \
    --log-file="$folder/munged.log" --seed-file="$folder/munged.seed"
  slurmctld -c
  slurmd -N n1
  within 60 is_idle || refuse "Slurm didn't come up: $(tail -n 5 "$folder"/slurm*.log)"
  trap - EXIT
  echo "$SLURM_CONF"
}

stop() {
  local daemon pid
  [ -e "$SLURM_CONF" ] || refuse "$folder holds no Slurm"
  if is_running slurmctld "$(cat "$folder/slurmctld.pid" 2>/dev/null)"; then
    scancel --user=root || true
    within 40 has_no_jobs || true
  fi
  for daemon in slurmd slurmctld munged; do
    pid=$(cat "$folder/$daemon.pid" 2>/dev/null) || continue
    if is_running $daemon "$pid"; then
      kill "$pid"
      within 10 has_ended $daemon "$pid" || kill -KILL "$pid"
    fi
  done
}

case "${1:-} $#" in
"check 1") check ;;
"start 2" | "stop 2")
  folder=$(realpath -m "$2")
  [[ $folder =~ ^[[:alnum:]/._-]+$ ]] || refuse "Slurm's configuration can't name $folder; give a plainer path"
  # No setting of the caller's may point a command at another cluster.
  unset "${!SLURM_@}" "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SINFO_@}"
  export SLURM_CONF=$folder/slurm.conf
  $1
  ;;
*)
  echo "Usage: slurm.sh check | start FOLDER | stop FOLDER" >&2
  exit 2
  ;;
esac
