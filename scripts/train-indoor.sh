#!/usr/bin/env bash
# Trains one of the indoor models in weights/README.md, as runs/MODEL/MODEL.safetensors. Run it again to resume.
#   scripts/train-indoor.sh NYU_TRAIN_LIST [indoor | resnet18 | resnet101] [OPTION...]
# The options, such as --precision bfloat16, go to each stage. PROGRAM is a program to use instead of building one.
set -euo pipefail
data=(--data "$(realpath -e -- "${1:?give the list of the 795 training frames}")" --focal 518.86)
shift
model=indoor
if [[ ${1:--} != -* ]]; then model=$1 && shift; fi
case $model in
  indoor) encoder=dinov2-small ;;
  resnet18) encoder=resnet18 ;;
  resnet101) encoder=resnet50.tv_in1k ;;
  *) echo "there is no model '$model'; the models are indoor, resnet18 and resnet101" >&2 && exit 2 ;;
esac
source "$(dirname "$0")/setup.sh"

if [[ -z ${PROGRAM:-} ]]; then
  configure build
  build build graphdepth_program
fi
program=${PROGRAM:-build/graphdepth}
pretrained=$(scripts/fetch-encoder.sh "$encoder")
start=(--encoder-weights "$pretrained")
for recipe in "recipes/$model"/*.toml; do
  out=runs/$model/$(basename "$recipe" .toml)
  "$program" train --recipe "$recipe" "${data[@]}" "${start[@]}" --out "$out" --resume "$@"
  start=(--weights "$out/model.safetensors")
done
"$program" export "${start[@]}" "${data[@]}" --val-share 0.05 --out "runs/$model/$model.safetensors"
