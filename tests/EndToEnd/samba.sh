#!/usr/bin/env bash
# Runs in network, mount and PID namespaces of its own. Serves $1/up with smbd, and prints the seconds that a real
# SMB client takes for 16 MB: vm1 reading, vm1 writing, and vm2 reading.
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

timed() {
    local start=$EPOCHREALTIME
    client "$@"
    awk "BEGIN { print $EPOCHREALTIME - $start }"
}

export LC_ALL=C
timed vm1 "get disk0.vhdx $samba/fetched"
timed vm1 "put $samba/fetched copy.vhdx"
timed vm2 "get disk1.vhdx /dev/null"
