# shellcheck shell=bash
# Sourced by the other scripts: strict mode, and where things are. The Makefile has the same defaults.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export OARLOCK_TOOLS=${OARLOCK_TOOLS:-$root/.tools}
export TARGET_DIR=${TARGET_DIR:-$root/target}
[[ $OARLOCK_TOOLS == /* ]] || OARLOCK_TOOLS=$PWD/$OARLOCK_TOOLS
[[ $TARGET_DIR == /* ]] || TARGET_DIR=$PWD/$TARGET_DIR

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}
