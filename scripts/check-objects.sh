#!/usr/bin/env bash
# Trains the default object model on KITTI, and holds it and the shipped weights to their targets: on KITTI's validation
# frames, under other lenses, and on nuScenes. Argument: the build folder. GRAPHDEPTH_DATA holds objects/*.tar.xz.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
program=${1:-build}/graphdepth
if [[ -z ${GRAPHDEPTH_DATA:-} ]]; then
  echo "skipped: set GRAPHDEPTH_DATA to a folder that holds objects/kitti_object.tar.xz and nuscenes_mini.tar.xz"
  exit
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for set in kitti_object nuscenes_mini; do
  mkdir "$work/$set"
  tar -xf "$GRAPHDEPTH_DATA/objects/$set.tar.xz" -C "$work/$set"
done
kitti=$work/kitti_object

# cell ROW mae|abs_rel|delta1: from the table in $scores.
cell() {
  awk -v row="$1  " -v name="$2" 'index($0, row) == 1 { print $(NF - (name == "mae" ? 4 : name == "abs_rel" ? 3 : 2)) }' \
    <<<"$scores"
}

check_weights() {
  local scores zoom rise
  local eval=("$program" objects eval --weights "$1" --device cpu)
  local validation=(--data "$kitti" --split "$kitti/ImageSets/val.txt")
  scores=$("${eval[@]}" "${validation[@]}")
  expect "KITTI AbsRel" "$(cell all abs_rel)" '<=' 0.075
  expect "KITTI delta1" "$(cell all delta1)" '>=' 0.945
  expect "KITTI mean error" "$(cell all mae)" '<=' 1.8
  for zoom in 0.5 2; do
    scores=$("${eval[@]}" "${validation[@]}" --zoom "$zoom")
    rise=$(awk "BEGIN { printf \"%.4f\", $(cell all abs_rel) - $(cell 'before the zoom' abs_rel) }")
    expect "AbsRel's rise at $zoom times the focal length" "$rise" '<=' 0.01
  done
  # The targets are the pinhole rule's scores.
  scores=$("${eval[@]}" --data "$work/nuscenes_mini" --picture-size 1600 900 --classes car,pedestrian)
  expect "nuScenes AbsRel, short lens" "$(cell '797-809 px' abs_rel)" '<=' 0.089
  expect "nuScenes AbsRel, long lenses" "$(cell '1250-1273 px' abs_rel)" '<=' 0.123
}

echo "The shipped weights"
check_weights weights/objects-road.safetensors
echo "A fresh model"
seconds=$("$program" objects train --data "$kitti" --split "$kitti/ImageSets/train.txt" --out "$work/run" \
  --device cpu --json | json_number seconds)
expect "Seconds of training" "$seconds" '<=' 120
check_weights "$work/run/model.safetensors"
((misses == 0))
