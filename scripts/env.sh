# shellcheck shell=bash
# Sourced by the other scripts: strict mode, and where things are. The Makefile has the same defaults.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export OARLOCK_TOOLS=${OARLOCK_TOOLS:-$root/.tools}
export TARGET_DIR=${TARGET_DIR:-$root/target}
export PROFILE=${PROFILE:-release}
[[ $OARLOCK_TOOLS == /* ]] || OARLOCK_TOOLS=$PWD/$OARLOCK_TOOLS
[[ $TARGET_DIR == /* ]] || TARGET_DIR=$PWD/$TARGET_DIR

# For Go programs that only have to work. With the same flags, they all share what is compiled.
# shellcheck disable=SC2034 # The other scripts use it.
quick_go=(env CGO_ENABLED=0 GOGC=400 "GOFLAGS=-buildvcs=false '-gcflags=all=-N -l -dwarf=false' '-ldflags=-s -w'" go)

# Flags for CARGO_ENCODED_RUSTFLAGS that keep a folder's path, and those of downloaded crates, out of what is compiled.
# Usage: without_paths FOLDER NAME
without_paths() {
    local registry
    printf '%s' "--remap-path-prefix=$1=$2"
    for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
        printf '\x1f%s' "--remap-path-prefix=$registry=crates"
    done
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}
