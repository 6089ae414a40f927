# shellcheck shell=bash
# Sourced by a shell test once it has resolved its arguments' paths. It sets $top to the checkout,
# enters the temporary directory $work, which is removed at the end, and loads scripts/tally.sh.
top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
RESULTS=${RESULTS:-$work/results}
# shellcheck source=scripts/tally.sh
. "$top/scripts/tally.sh"
