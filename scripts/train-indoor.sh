#!/usr/bin/env bash
# Makes weights/indoor.safetensors again, as runs/indoor/indoor.safetensors. Run it again to resume.
#   scripts/train-indoor.sh NYU_TRAIN_LIST [OPTION...]    The options, such as --precision bfloat16, go to each stage.
set -euo pipefail
data=(--data "$(realpath -e -- "${1:?give the list of the 795 training frames}")" --focal 518.86)
source "$(dirname "$0")/setup.sh"

configure build
build build graphdepth_program
start=(--encoder-weights "$(scripts/fetch-encoder.sh dinov2-small)")
for recipe in recipes/indoor/*.toml; do
  out=runs/indoor/$(basename "$recipe" .toml)
  build/graphdepth train --recipe "$recipe" "${data[@]}" "${start[@]}" --out "$out" --resume "${@:2}"
  start=(--weights "$out/model.safetensors")
done
build/graphdepth export "${start[@]}" "${data[@]}" --val-share 0.05 --out runs/indoor/indoor.safetensors
