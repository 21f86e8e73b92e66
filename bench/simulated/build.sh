# shellcheck shell=bash

# build_simulated FILE OPTIMIZATION: compiles the program that sweep.py runs.
# SimGrid loads a copy of it for each rank, so it is stripped and no symbol is shared among copies.
build_simulated() {
  local here
  here=$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")
  smpicxx -std=c++20 "$2" -s -fno-gnu-unique -Wl,-Bsymbolic -DSMPI_NO_OVERRIDE_MALLOC \
    -I"$here/../../include" "$here/main.cpp" "$here/shim.cpp" -o "$1"
}
