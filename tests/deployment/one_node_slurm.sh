#!/bin/bash
# A one-node Slurm with partitions cpu and gpu, and two GPUs that are only device files.
#
#   one_node_slurm.sh FOLDER
#
# Prints "ready PID", and runs until its input closes. It listens on the loopback of a private
# network namespace, so reach it with `nsenter --target PID --net --mount --uts sinfo`.
# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

if [[ ${1:?give a folder for the state and the logs} != --inside ]]; then
    exec unshare --net --mount --uts bash "$0" --inside "$(realpath "$1")"
fi
folder=$2
daemons=()

wait_until() {
    for _ in $(seq 240); do
        "$@" && return
        sleep 0.5
    done
    echo "Gave up waiting for: $*" >&2
    return 1
}

node_is_idle() { [[ $(sinfo --noheader --partition=cpu --format=%T 2>/dev/null) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader 2>/dev/null) ]]; }

stop() {
    # Jobs are not the daemons' children, and would outlive them.
    if ((${#daemons[@]} == 3)) && scancel --user=root; then
        wait_until queue_is_empty || true
    fi
    for ((i = ${#daemons[@]} - 1; i >= 0; i--)); do
        kill "${daemons[i]}" 2>/dev/null || true
        wait "${daemons[i]}" || true
    done
}
trap stop EXIT

hostname localhost
ip link set lo up
# With no address but 127.0.0.1, name resolution fails and the daemons exit.
ip address add 127.0.0.2/8 dev lo

# The Slurm plugin drops SLURM_CONF before srun, so the config has to be in the default place.
mount -t tmpfs -o mode=755 tmpfs /etc/slurm
mkdir -p "$folder/state" "$folder/spool"
for number in 0 1; do
    mknod "/etc/slurm/gpu$number" c 1 $((3 + 2 * number))
    echo "Name=gpu Type=fake File=/etc/slurm/gpu$number" >>/etc/slurm/gres.conf
done
cat >/etc/slurm/slurm.conf <<CONFIG
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=/etc/slurm/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=2
SlurmdParameters=config_overrides
MessageTimeout=60
# Finished jobs stay visible, since there is no accounting.
MinJobAge=7200
# Memory limits are enforced by polling, since there are no cgroups.
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
GresTypes=gpu
NodeName=n1 NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000 Gres=gpu:fake:2
PartitionName=cpu Nodes=n1 Default=YES MaxTime=INFINITE
PartitionName=gpu Nodes=n1 MaxTime=INFINITE
CONFIG

(umask 077 && head -c 128 /dev/urandom >/etc/slurm/munge.key)
munged --foreground --force --key-file=/etc/slurm/munge.key --socket=/etc/slurm/munge.socket \
    --pid-file="$folder/munged.pid" --seed-file="$folder/munged.seed" &>"$folder/munged.log" &
daemons+=($!)
wait_until test -S /etc/slurm/munge.socket
slurmctld -D &>"$folder/slurmctld.log" &
daemons+=($!)
slurmd -D -N n1 &>"$folder/slurmd.log" &
daemons+=($!)
wait_until node_is_idle

echo "ready $$"
cat >/dev/null
