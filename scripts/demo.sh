#!/usr/bin/env bash
# Builds the program into build/ and predicts depth for an image, or for the bundled one. The results go to out/.
#   scripts/demo.sh [PHOTO] [WEIGHTS.safetensors]
set -euo pipefail

photo=assets/motorcycle.jpg
weights=weights/depth.safetensors
# Paths are resolved here because setup.sh moves to the repository's root.
for argument in "$@"; do
  case $argument in
    --weights) ;;
    -*) echo "usage: scripts/demo.sh [PHOTO] [WEIGHTS.safetensors]" >&2 && exit 2 ;;
    *.safetensors) weights=$(realpath -e -- "$argument") ;;
    *) photo=$(realpath -e -- "$argument") ;;
  esac
done
source "$(dirname "$0")/setup.sh"

configure build
build build graphdepth_program
build/graphdepth predict "$photo" --weights "$weights" --out "$PWD/out" --format preview,png16,npy,ply
