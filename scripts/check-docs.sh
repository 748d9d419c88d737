#!/usr/bin/env bash
# Compiles each C++ block of the manual as the body of a function, and fails on a link to a file that is not there.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
pages=(README.md docs/*.md docs/dev/*.md weights/README.md)

{
  grep -h '^#include' "${pages[@]}"
  cat <<'END'
namespace gd = graphdepth;
// What the pages leave to the reader.
extern gd::Image image;
extern gd::Index height, width, stride;
extern const std::uint8_t *pixels, *device_pixels;
extern float *metres, *device_depth, *device_uncertainty;
extern CUstream_st* stream;
END
  awk '/^```cpp/ { inside = 1; print "void block" NR "() {\n#line " FNR + 1 " \"" FILENAME "\""; next }
    inside && /^```/ { inside = 0; print "}" }
    inside { print /^#include/ ? "" : $0 }' "${pages[@]}"
} | g++ -std=c++23 -Iinclude -DGRAPHDEPTH_SEPARATE_COMPILATION -fsyntax-only -x c++ -

for page in "${pages[@]}"; do
  { grep -oP '\]\(\K(?!https?:)[^)# ]+(?=[)#])' "$page" || true; } | while read -r link; do
    [[ -e $(dirname "$page")/$link ]] || { echo "$page links to $link, which is not there" >&2 && exit 1; }
  done
done
