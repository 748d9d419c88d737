#pragma once

namespace graphdepth {

/// Lets `read_image` take HEIC, AVIF, WebP and TIFF, and `read_depth` TIFF and NPZ. It needs the compiled target
/// `graphdepth::codecs`. Each format's library is loaded when the first such file is read.
void enable_codecs();

}  // namespace graphdepth
