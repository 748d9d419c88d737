#!/usr/bin/env bash
# Fails if a header includes one from a layer above its own, or if the library names a flag of the program.
# An argument names another tree to check.
set -euo pipefail
cd "${1:-$(dirname "$0")/../include/graphdepth}"

# Lowest first. Folders on one line may include each other; "." is every other header at the top.
layers='core
ops util
vision
backend
tensor
nn graph optim compile distributed
serialize
models
fusion
io viz
predictor
data
eval
train
objects
.'

grep -rnE '^\s*#\s*include\s*("|<graphdepth/)' . | LAYERS=$layers awk -F: '
  function layer(path) {
    if (path ~ /^predictor\./) return "predictor"
    if (path ~ /^(tensor|nn|gnn)\.hpp/) return path == "tensor.hpp" ? "tensor" : "nn"
    return sub(/\/.*/, "", path) ? path : "."
  }
  function refuse(reason) {
    print file ":" $2 ": " reason
    failed = 1
  }
  BEGIN {
    count = split(ENVIRON["LAYERS"], lines, "\n")
    for (i = 1; i <= count; i++) for (j = split(lines[i], names, " "); j > 0; j--) height[names[j]] = i
  }
  {
    file = substr($1, 3)
    split($3, parts, /["<>]/)
    included = parts[2]
    if (!sub(/^graphdepth\//, "", included)) refuse("write " included " as a path that starts with graphdepth/")
    else if (!(layer(file) in height) || !(layer(included) in height)) refuse("a folder that is in no layer")
    else if (height[layer(included)] > height[layer(file)]) refuse(included " is in a higher layer")
  }
  END { exit failed }'

if printf '#include <graphdepth/%s.hpp>\n' tensor nn gnn | g++ -std=c++23 -I.. -M -x c++ - | grep -E 'stb/|nlohmann/'; then
  echo "tensor.hpp, nn.hpp and gnn.hpp must need neither stb nor JSON"
  exit 1
fi

if grep -rnE '"[^"]*--[a-z]' .; then
  echo "a library message names a command-line flag; name the C++ option, and list it in apps/cli/flag_names.hpp"
  exit 1
fi
