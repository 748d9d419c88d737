#!/usr/bin/env bash
# Trains the WHU recipe, shortened, on synthetic scenes. It must halve the RMSE of predicting the mean depth, and score
# the same in Mid-Air's layout. Arguments: the build folder and ResNet-18's ImageNet weights.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
programs=${1:-build}
encoder=${2:-$(scripts/fetch-encoder.sh resnet18)}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

size=(--height 96 --width 192)
baseline=$("$programs/aerial_scenes" "$work/data" 200 20 96 | json_number rmse_of_mean_depth)
"$programs/graphdepth" train --recipe recipes/whu.toml --data "$work/data/whu" --out "$work/run" \
  --encoder resnet18 --encoder-weights "$encoder" --epochs 8 "${size[@]}"

rmse_on() {
  "$programs/graphdepth" eval --recipe "recipes/$1.toml" --data "$work/data/$1" \
    --weights "$work/run/model.safetensors" "${size[@]}" --json | json_number rmse
}
awk -v baseline="$baseline" -v whu="$(rmse_on whu)" -v midair="$(rmse_on midair)" 'BEGIN {
  printf "synthetic RMSE: %.3f m for the mean depth, %.3f m as WHU, %.3f m as Mid-Air\n", baseline, whu, midair
  exit !(whu > 0 && whu < baseline / 2 && (whu - midair) ^ 2 < 0.05 ^ 2)
}'
