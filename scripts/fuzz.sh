#!/usr/bin/env bash
# Fuzzes each parser under AddressSanitizer and UBSan, from the seeds below. What it finds stays in build/fuzz.
#   scripts/fuzz.sh [SECONDS_EACH [PARSER...]]
set -euo pipefail
source "$(dirname "$0")/setup.sh"
install_packages clang-22 libclang-rt-22-dev
seconds=${1:-600}
all=(safetensors exif jpeg images npy pfm depth points camera lists labels)
parsers=("${@:2}")
((${#parsers[@]})) || parsers=("${all[@]}")

configure build/fuzz -DGRAPHDEPTH_UNITY=ON -DCMAKE_CXX_COMPILER=clang++-22 -DGRAPHDEPTH_SANITIZE=fuzzer-no-link,address,undefined \
  -DCMAKE_CXX_FLAGS="-fsanitize-ignorelist=$PWD/fuzz/ignorelist.txt"
build build/fuzz fuzz_parsers
root=$PWD
photo=$root/assets/motorcycle.jpg
cd build/fuzz
mkdir -p "${all[@]}" files
touch files/a.jpg files/a.png 'files/b c.jpg'
printf 'car\nperson\n' >files/classes.txt

header='{"__metadata__":{"graphdepth_format":"1","encoder":"resnet18","graph":"knn","knn_k":"4","knn_feature_weight":"1",
"knn_position_weight":"1","sage_scales":"3","attention":"true","min_depth":"0","max_depth":"10","lens":"aware",
"input_height":"9","input_width":"9","focal":"5"},"w":{"dtype":"F32","shape":[1,2],"data_offsets":[0,8]}}'
printf '\0\2\0\0\0\0\0\0%-512s12345678' "$header" >safetensors/seed
{ head -c 1024 "$photo" && printf '\xff\xd9'; } >exif/jpeg
cp "$root"/tests/io/images/*.jpg jpeg
printf 'II*\0\10\0\0\0\1\0\22\1\3\0\1\0\0\0\6\0\0\0' >exif/tags
printf '\x93NUMPY\1\0\100\0%-64s12345678' "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }" >npy/seed
printf 'Pf\n2 1\n-1.0\n12345678' >pfm/seed
cp "$root"/tests/codecs/files/{small.*,*-6.*,12-bit.tif,big.tif,jpeg.tif} images
printf 'P2 # text\n2 1 999\n7 8 ' >images/pgm
printf '8BPS\0\1\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0\2\0\10\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\2\377x' >images/psd
printf '#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 8\n\2\2\0\10\210a\210b\210c\210\200' >images/hdr
printf '\x53\x80\xf6\x34%84sPICT\0\2\0\1%8s\0\10\2\340\201abc' '' '' >images/pic
cp "$root"/tests/codecs/files/*.depth.* depth
printf '# u;v;depth;std\n10;20;1,5;0,1\n' >points/csv
printf 'image_width: 64\nimage_height: 48\ncamera_matrix: {data: [60, 0, 32, 0, 60, 24, 0, 0, 1]}\nD: [[0.1, 0], [0, 0, 0]]\n' >camera/yaml
printf 'image,depth,focal\r\na.jpg,a.png,518.8\r\n"b c.jpg",a.png,500\r\n' >lists/commas
printf 'a.jpg a.png\n' >lists/spaces
printf 'image,depth,fx,fy,cx,cy,scene\na.jpg,a.png,5,6,1,2,hall\n' | tee files/frames.csv >lists/intrinsics
printf 'source,weight,scale,scale_error,focal,depth_scale\nframes.csv,2,relative,0.1,5,256\n' >lists/sources
printf 'image;class;left;top;right;bottom;distance\na.jpg;"car";1,5;2;30;40;9\n' >labels/csv
printf 'Car 0 0 0 100 50 300 150 1 1 3 1 1 12 0\n' >labels/kitti
printf '1 0.25 0.25 0.25 0.25 0.9\n' >labels/yolo
printf '0 0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.4\n' >labels/polygon
printf '[{"name":"car","class":2,"confidence":0.9,"box":{"x1":1,"y1":2,"x2":30,"y2":40},"track_id":3}]' >labels/ultralytics
printf '{"categories":[{"id":3,"name":"car"}],"images":[{"id":7,"file_name":"a.jpg","width":8,"height":4,"focal":5}],
"annotations":[{"image_id":7,"category_id":3,"bbox":[1,5,2,9],"distance":2,"iscrowd":0}]}' >labels/coco

for parser in "${parsers[@]}"; do
  FUZZ_PARSER=$parser FUZZ_FOLDER=$PWD/files ./fuzz_parsers "$parser" -max_total_time="$seconds" -max_len=4096 \
    -timeout=10 -malloc_limit_mb=512 -artifact_prefix="$PWD/$parser-" >"$parser.log" 2>&1 || { tail -40 "$parser.log" && false; }
  echo "$parser: $(tail -1 "$parser.log")"
done
