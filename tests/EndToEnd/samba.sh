#!/usr/bin/env bash
# Runs in network, mount and PID namespaces of its own. Serves $1/up with smbd. The further arguments are pairs
# of a user, vm1 or vm2, and a command for a real SMB client. Prints a line for each: its seconds, and any NT status.
set -euo pipefail
lab=$1
samba=$lab/samba
ip link set lo up
bash "$(dirname "$0")/../smbd.sh" "$samba" "$lab/up" 127.0.0.1 &

client() {
    smbclient //127.0.0.1/vms --configfile "$samba/smb.conf" --user "$1%secret" --command "$2" >&2
}

for _ in $(seq 100); do
    client vm2 ls && break
    sleep 0.1
done

export LC_ALL=C
shift
while [ $# -gt 0 ]; do
    start=$EPOCHREALTIME
    status=$(client "$1" "$2" 2>&1 | grep -o -m 1 'NT_STATUS_[A-Z_]*' || true)
    awk "BEGIN { print $EPOCHREALTIME - $start, \"$status\" }"
    shift 2
done
