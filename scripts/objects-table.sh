#!/usr/bin/env bash
# Rebuilds Table 1 of Cava, Houghton and Yu (2019), the mean absolute error in metres of each model at each depth, and
# fails if a model does no better than the mean distance.
# Usage: scripts/objects-table.sh KITTI_FOLDER NYU_FOLDER, as docs/objects.md lays them out. PROGRAM is the program.
set -euo pipefail
kitti=${1:?give the KITTI folder} nyu=${2:?give the NYU folder}
program=${PROGRAM:-$(dirname "$0")/../build/graphdepth}
run=$(mktemp -d)
trap 'rm -r "$run"' EXIT

# score kitti|nyu MODEL_OPTION...: prints the model's error, and leaves the mean's in $run/kitti or $run/nyu.
score() {
  local training=(--data "$kitti" --split "$kitti/ImageSets/train.txt") testing=(--data "$kitti" --split "$kitti/ImageSets/val.txt")
  if [[ $1 == nyu ]]; then
    local camera=(--focal 518.86 --principal-point 325.58 253.74)
    training=(--data "$nyu/objects_train.csv" "${camera[@]}") testing=(--data "$nyu/objects_test.csv" "${camera[@]}")
  fi
  rm -f "$run/model.safetensors"
  if ! { "$program" objects train "${training[@]}" --out "$run" "${@:2}" &&
    "$program" objects eval "${testing[@]}" --weights "$run/model.safetensors"; } >"$run/log" 2>&1; then
    tail -1 "$run/log" >&2
    return 1
  fi
  awk -v mean="$run/$1" '$1 == "all" { model = $3; printf "%s", model }
    $1 == "always" { print $5 > mean; if (model >= $5) print "a model is no better than the mean" > (mean ".failed") }' "$run/log"
}

# row NAME boxes|images MODEL_OPTION...
row() {
  local on_kitti="" on_nyu
  [[ $2 == images ]] || on_kitti=$(score kitti "${@:3}")
  on_nyu=$(score nyu "${@:3}")
  echo "| $1 | $on_kitti | $on_nyu |"
}

echo "| Model | KITTI | NYU |"
echo "|---|---|---|"
for model in disnet gcn encoder-decoder graph-encoder-decoder; do
  [[ $model == *decoder ]] && sees=images || sees=boxes
  for layers in 3 6 9; do row "$model, $layers layers" "$sees" --model "$model" --layers "$layers"; done
done
for layers in 3 6; do
  row "graph-encoder-decoder, 6 layers, $layers of GAT" images --model graph-encoder-decoder --layers 6 --graph-layers "$layers"
done
row lens-aware boxes
echo "| always the mean | $(<"$run/kitti") | $(<"$run/nyu") |"
! compgen -G "$run/*.failed" >/dev/null || { cat "$run"/*.failed >&2 && false; }
