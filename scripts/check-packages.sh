#!/usr/bin/env bash
# Installs what a build folder holds in each way that the manual gives, and predicts with each from outside the checkout.
# The Python package is built from the last commit.
#   scripts/check-packages.sh [BUILD_FOLDER]
set -euo pipefail
source "$(dirname "$0")/setup.sh"
install_packages git dpkg-dev file python3-venv pkgconf
need_cmake
root=$PWD
build=$(realpath "${1:-build}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python3 -m venv python
python/bin/pip install --quiet "git+file://$root" pytest &
pip=$!

cmake --install "$build" --prefix installed >/dev/null
cpack --config "$build/CPackConfig.cmake" -G 'TGZ;DEB' -B packages >/dev/null
mkdir 'an archive'
tar -xf packages/graphdepth-*.tar.gz -C 'an archive' --strip-components=1
dpkg --extract packages/graphdepth_*.deb deb
ln -s "$work/an archive/bin/graphdepth" linked

for program in installed/bin/graphdepth ./linked deb/usr/bin/graphdepth; do
  "$program" --version
  "$program" predict "$root/tests/codecs/files/orientation-6.heic" --overwrite | grep 'px from EXIF'
  # Only a recipe that was found can lack this section.
  { "$program" eval --recipe recipes/indoor/2-whole.toml --data . 2>&1 || true; } | grep -q 'no \[eval\] section'
done

library=$(find installed -name libgraphdepth.so)
others=$(objdump -p installed/bin/graphdepth "$library" | grep NEEDED | grep -cvE ' (libc|libm|libdl|libpthread|ld-linux[^.]*)\.so' || true)
expect "Libraries beside the C runtime" "$others" '<=' 0
expect "Exported symbols outside the C API" "$(nm -D --defined-only "$library" | grep -cv ' graphdepth_' || true)" '<=' 0

export PKG_CONFIG_PATH=$work/${library%/*}/pkgconfig
read -ra flags < <(pkg-config --cflags --libs graphdepth)
cc -std=c99 "$root/examples/from_c.c" "${flags[@]}" -Wl,-rpath,"$work/${library%/*}" -o from_c
./from_c "$(pkg-config --variable=weightsdir graphdepth)/depth.safetensors" "$root/assets/motorcycle.jpg" | grep ' m, give or take'

wait "$pip"
GRAPHDEPTH_PROGRAM=$work/linked python/bin/pytest -q -p no:cacheprovider --rootdir . "$root/tests/python"
((misses == 0))
