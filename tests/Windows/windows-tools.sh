#!/usr/bin/env bash
# Stands in for Windows's programs, by the name that it is linked to, so that Test-IOFlowHost.ps1 runs on Linux.
# The controller is the real one, the driver is a FUSE stage at $LAB/mount, and DiskSpd is fio.
set -euo pipefail

case "$(basename "$0") ${1:-}" in
"fltmc load") touch "$LAB/loaded" ;;
"fltmc unload") rm "$LAB/loaded" ;;
"fltmc filters") [ ! -e "$LAB/loaded" ] || echo "ioflow                                  2       243500         0" ;;
"fltmc instances") echo 'D:                                        243500     IOFlow                    0     00000007' ;;
"verifier /query") echo "MODULE: $VERIFIED (load: 1 / unload: 0)" ;;
"Save-VM -Name") ;;
"Start-VM -Name") fio --name=vm "--filename=$VM_FOLDER/vm.vhdx" --size=1M --time_based --runtime=4 --rate_iops=500 --unlink=1 &>/dev/null & ;;
"ioflow slave") exec "$REAL_IOFLOW" "$@" --role server --share "X=$LAB/disk:$LAB/mount" ;;
ioflow*) exec "$REAL_IOFLOW" "$@" ;;
diskspd*)
    [[ $* =~ -d([0-9]+) ]]
    seconds=${BASH_REMATCH[1]}
    kilobytes=$(fio --name=test "--filename=${*: -1}" --size=1M --bs=8k --rw=randread --time_based "--runtime=$seconds" \
        --minimal | cut -d';' -f6)
    echo "<Results><System><PowerScheme Name=\"<unknown>\"/></System><Profile><TimeSpans><TimeSpan></TimeSpan></TimeSpans></Profile>"
    echo "<TimeSpan> <TestTimeSeconds>$seconds.00</TestTimeSeconds>"
    echo "<Thread><Target><IOCount>$((kilobytes / 8))</IOCount></Target></Thread></TimeSpan></Results>"
    ;;
*) exit 2 ;;
esac
