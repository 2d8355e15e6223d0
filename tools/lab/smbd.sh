#!/usr/bin/env bash
# Runs in a mount namespace of its own. Serves the folder $2 as the share vms at the address $3 until it is stopped,
# with its state in $1. The users vm1 and vm2 have the password "secret".
set -euo pipefail
samba=$1
mkdir -p "$samba"/{private,lock,state,cache,run}

{
    cat /etc/passwd
    printf 'vm%d:x:200%d:65534::/:/bin/false\n' 1 1 2 2
} >"$samba/passwd"
mount --bind "$samba/passwd" /etc/passwd

cat >"$samba/smb.conf" <<END
[global]
interfaces = $3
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
path = $2
read only = no
END
for user in vm1 vm2; do
    printf 'secret\nsecret\n' | smbpasswd -c "$samba/smb.conf" -s -a "$user" >&2
done
# It would end at the end of a pipe.
exec /usr/sbin/smbd --configfile "$samba/smb.conf" --foreground </dev/null >&2
