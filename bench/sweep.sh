#!/usr/bin/env bash
# Compares inference with the peers over every encoder, and small, large, odd and batched inputs.
#   bench/sweep.sh [OPTION...]    The options go to each run of `bench/run.sh compare`.
set -euo pipefail

status=0
for case in 'resnet18 1 96 128' 'resnet18 8 96 128' 'resnet18 1 1024 1024' 'resnet34 3 227 301' 'resnet50 2 240 320' \
  'resnet101 1 96 128' 'resnet101 1 375 1242' 'dinov2-small 1 98 126' 'dinov2-small 4 210 280'; do
  read -r encoder batch height width <<<"$case"
  "$(dirname "$0")/run.sh" compare --tasks inference --encoder "$encoder" --size "$batch" "$height" "$width" "$@" ||
    status=1
done
exit "$status"
