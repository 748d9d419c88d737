#!/usr/bin/env bash
# Two single-threaded ranks must train at least 1.7 times as many samples a second as one. It needs two idle cores.
# The argument is the build folder.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
programs=${1:-build}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

"$programs/aerial_scenes" "$work/data" 16 1 192 >/dev/null
# Two hardware threads may count as one core, which mpirun would not give two ranks.
speed_of() {
  mpirun -n "$1" --oversubscribe --bind-to none "$programs/graphdepth-mpi" train --data "$work/data/whu" \
    --out "$work/$1" --max-depth 1000 --encoder resnet18 --steps 11 --val-share 0 --device cpu --threads 1 --json |
    json_number samples_per_second
}
awk -v one="$(speed_of 1)" -v two="$(speed_of 2)" 'BEGIN {
  printf "samples a second: %.2f with one rank, %.2f with two, %.2f times as many\n", one, two, two / one
  exit !(two >= 1.7 * one)
}'
