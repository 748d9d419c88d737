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
whu=$(rmse_on whu)
midair=$(rmse_on midair)
expect "RMSE as WHU" "$whu" '>' 0
expect "RMSE as WHU, against half the mean depth's" "$whu" '<' "$baseline / 2"
expect "RMSE as Mid-Air" "$midair" '<' "$whu + 0.05"
expect "RMSE as Mid-Air" "$midair" '>' "$whu - 0.05"
((misses == 0))
