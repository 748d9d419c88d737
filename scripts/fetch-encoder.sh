#!/usr/bin/env bash
# Downloads an encoder's pretrained weights from huggingface.co into encoders/, and prints the file's path.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

name=${1:-resnet101}
publisher=timm
if [[ $name =~ ^([[:alnum:]][[:alnum:]_-]*)/(.*)$ ]]; then publisher=${BASH_REMATCH[1]} name=${BASH_REMATCH[2]}; fi
case $name in
  resnet18) name=resnet18.tv_in1k ;;
  resnet34 | resnet50 | resnet101) name=$name.a1_in1k ;;
  dinov2-small) publisher=facebook ;;
esac
if (($# > 1)) || [[ ! $name =~ ^[[:alnum:]][[:alnum:]_.-]*$ ]]; then
  echo "usage: scripts/fetch-encoder.sh [resnet18 | resnet34 | resnet50 | resnet101 | dinov2-small | a timm name such as resnet50.tv_in1k | PUBLISHER/NAME]" >&2
  exit 2
fi

file=$PWD/encoders/$name.safetensors
if [[ ! -f $file ]]; then
  install_packages curl ca-certificates
  url=${HF_ENDPOINT:-https://huggingface.co}/$publisher/$name/resolve/main/model.safetensors
  mkdir -p encoders
  trap 'rm -f "$file.unfinished"' EXIT
  if ! curl --fail --location --retry 3 --progress-bar --output "$file.unfinished" "$url"; then
    echo "Could not download $url; check the name at https://huggingface.co/$publisher, or save the file as $file yourself." >&2
    exit 1
  fi
  mv "$file.unfinished" "$file"
fi
echo "$file"
