# What the tests of this folder share: a temporary folder that comes first on PATH.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PATH=$work:$PATH

# stand_in PROGRAM SHELL_CODE
stand_in() {
  printf '#!/bin/bash\n%s\n' "$2" > "$work/$1"
  chmod +x "$work/$1"
}

# expect TEXT PATTERN fails unless the text matches the glob pattern somewhere.
expect() {
  # shellcheck disable=SC2053
  [[ $1 == *$2* ]] || { printf 'Expected "%s" in:\n%s\n' "$2" "$1" >&2 && exit 1; }
}
