#!/usr/bin/env bash
# Runs in network, mount and PID namespaces of its own. Serves $1/up with smbd. The further arguments are pairs
# of a user, vm1 or vm2, and a command for a real SMB client. Prints a line for each: its seconds, and any NT status.
set -euo pipefail
lab=$1
samba=$lab/samba
mkdir -p "$samba"/{private,lock,state,cache,run}

ip link set lo up
{
    cat /etc/passwd
    printf 'vm%d:x:200%d:65534::/:/bin/false\n' 1 1 2 2
} >"$samba/passwd"
mount --bind "$samba/passwd" /etc/passwd

cat >"$samba/smb.conf" <<END
[global]
interfaces = 127.0.0.1
bind interfaces only = yes
private dir = $samba/private
lock directory = $samba/lock
state directory = $samba/state
cache directory = $samba/cache
pid directory = $samba/run
ncalrpc dir = $samba/run/ncalrpc
log file = $samba/log
load printers = no
[vms]
path = $lab/up
read only = no
END
for user in vm1 vm2; do
    printf 'secret\nsecret\n' | smbpasswd -c "$samba/smb.conf" -s -a "$user" >&2
done
/usr/sbin/smbd --configfile "$samba/smb.conf" --daemon >&2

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
