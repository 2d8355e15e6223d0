#!/usr/bin/env bash
# Installs what a fresh Debian or Ubuntu machine lacks, then runs build.ps1 with the same arguments.
set -euo pipefail
cd "$(dirname "$0")"

target=${1:-build}
packages=(ca-certificates clang cmake curl libc6-dev libfuse3-dev libicu-dev lld llvm ninja-build pkg-config zlib1g-dev)
for_drivers=(openssl osslsigncode)
for_packages=(dpkg-dev gcab mingw-w64-x86-64-dev msitools wixl)
for_smb=(iproute2 nftables samba smbnetfs socat)
case $target in
build) packages+=("${for_drivers[@]}") ;;
bench) packages+=(bindfs clamav-daemon fio libcmocka-dev qemu-utils "${for_smb[@]}") ;;
demo)
    # Where no stage can be mounted, the demo runs in the simulator.
    if [ -e /dev/fuse ] && { [ "$(id -u)" = 0 ] || sudo true 2>/dev/null; }; then packages+=(fio); fi
    ;;
package) packages+=("${for_drivers[@]}" "${for_packages[@]}") ;;
papers) ;;
soak) packages+=(fio iproute2 postgresql) ;;
test | lint)
    packages+=("${for_drivers[@]}" "${for_packages[@]}" "${for_smb[@]}" chromium clamav-daemon clang-format clang-tidy fio graphviz
        libclang-rt-dev libcmocka-dev node-typescript postgresql shellcheck smbclient tshark wine64)
    ;;
*)
    echo "usage: ./build.sh build | package | test | lint | demo | bench [--json] [EXPERIMENT...] | papers [--json] [SCENARIO...] | soak [--json] [FAULTS [SEED]]" >&2
    exit 2
    ;;
esac

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "No apt-get here; assuming that the equivalents of these are installed: ${packages[*]}" >&2
        return
    fi
    local missing=() had_postgresql
    had_postgresql=$(command -v pg_lsclusters || true)
    for package in "${packages[@]}"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    if [ ${#missing[@]} -gt 0 ]; then
        echo "Installing ${missing[*]}" >&2
        as_root apt-get update -qq >&2
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
        # The tests run an smbd and a PostgreSQL of their own. Debian would leave others running.
        if [[ " ${missing[*]} " == *" samba "* ]] && [ -d /run/systemd/system ]; then
            as_root systemctl disable --now smbd nmbd >&2
        fi
        if [[ " ${missing[*]} " == *" postgresql "* ]] && [ -d /run/systemd/system ] && [ -z "$had_postgresql" ]; then
            as_root systemctl disable --now postgresql >&2 || true
        fi
        # Likewise a clamd, with signatures of their own. Debian would download a database, and keep it in memory.
        if [[ " ${missing[*]} " == *" clamav-daemon "* ]] && [ -d /run/systemd/system ]; then
            as_root systemctl disable --now clamav-daemon.socket clamav-daemon clamav-freshclam >&2 || true
        fi
    fi
}

# `dotnet --version` fails unless an SDK fits global.json.
install_dotnet() {
    local own=$PWD/artifacts/sdk
    if dotnet --version >/dev/null 2>&1; then
        return
    fi
    if [ ! -x "$own/lib/dotnet/dotnet" ]; then
        echo "Installing the .NET 10 SDK in $own" >&2
        if command -v micromamba >/dev/null; then
            micromamba create -q -y -p "$own" -c conda-forge 'dotnet-sdk>=10.0.400,<11' >&2
        else
            curl -fsSL https://dot.net/v1/dotnet-install.sh | bash -s -- --channel 10.0 --install-dir "$own/lib/dotnet" >&2
        fi
    fi
    export DOTNET_ROOT=$own/lib/dotnet PATH=$own/lib/dotnet:$PATH
}

export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off
install_packages
install_dotnet
dotnet tool restore >/dev/null
# A shell starts a background job with SIGINT ignored, and the tests stop programs with it.
exec env --default-signal=INT dotnet tool run pwsh -- -NoProfile -File build.ps1 "$target" "${@:2}"
