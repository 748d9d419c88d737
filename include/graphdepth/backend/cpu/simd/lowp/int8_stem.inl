// A convolution of an image's few channels in bytes. Its patches overlap many times, so a band of the image is encoded
// once, with one scale, and the patches are cut from its bytes.
namespace lowp {

class Int8Stem {
 public:
  static bool suits(const Im2col<Real>& x) {
    return x.pixel_stride <= 4 && x.k_size > x.pixel_stride && x.tap_count() > x.stride.down;
  }

  Int8Stem(const Im2col<Real>& x, const LowpWeights& weights, const Epilogue<Real>& to)
      : x_(x), to_(to), filter_(weights.transformed->get([&] { return in_byte_order(weights); }).data()) {}

  [[gnu::noinline]] void run() const {
    const Index bands = ceil_div(x_.outputs.height, band_height);
    thread_pool().run(x_.outputs.images * bands, [&](Index i) {
      const Index top = i % bands * band_height;
      run_band(i / bands, {top, std::min(x_.outputs.height, top + band_height)});
    });
  }

 private:
  static constexpr Index band_height = 4, run_length = 8 * tile_rows, moved_bytes = 32;

  /// Each word holds four successive weights.
  Buffer<Real> in_byte_order(const LowpWeights& weights) const {
    Buffer<Real> filter(ceil_div(to_.columns, panel) * panel_size_);
    for (Index column = 0; column < to_.columns; column += lanes) {
      Real* const to = &filter[column / panel * panel_size_ + column % panel];
      const auto byte = [&](Index k) { return nearest_integers(quantized_values(weights, column, k), splat(1)); };
      for (Index k = 0; k < 4 * words_; k += 4)
        store(to + k / 4 * panel, quad_of(byte(k), byte(k + 2), byte(k + 1), byte(k + 3)));
      store(to + words_ * panel, load(row_of(weights, column, weights.words) + column % panel));
    }
    return filter;
  }

  /// Turns `count` floats, which are `lines` of the input and then zeros, into as many bytes in their place.
  void encode_lines(Index image, Span lines, Real* floats, Index count, Real* row_end) const {
    std::fill_n(floats, count, Real{0});
    for (Index y = std::max<Index>(lines.begin, 0); y < std::min(lines.end, x_.inputs.height); ++y)
      copy_row(floats + (y - lines.begin) * line_, x_.data + x_.inputs.index(image, y, 0) * x_.pixel_stride, line_);
    const auto [gain, zero] = Int8::measure(floats, count, row_end);
    for (Index i = 0; i < count; i += lanes) {
      const Bytes bytes = __builtin_convertvector(nearest_integers(load(floats + i), splat(gain), splat(zero)), Bytes);
      std::memcpy(floats + i / 4, &bytes, lanes);
    }
  }

  /// A patch may run on into whatever follows it, which meets weights of zero.
  void cut_patches(const char* corner, Index count, const Real* row_end, Real* rows) const {
    const Index step = x_.stride.right * x_.pixel_stride;
    const Index row_bytes = 4 * row_stride_;
    for (Index tap = 0; tap < x_.tap_count(); ++tap) {
      for (Index k = 0; k < x_.k_size; k += moved_bytes) {
        const char* const from = corner + (x_.taps[tap].down - x_.taps[0].down) * line_ + k;
        char* const to = reinterpret_cast<char*>(rows) + tap * x_.k_size + k;
        for (Index i = 0; i < count; ++i) std::memcpy(to + i * row_bytes, from + i * step, moved_bytes);
      }
    }
    for (Index i = 0; i < count; ++i) std::copy_n(row_end, 2, rows + i * row_stride_ + words_);
  }

  void multiply_run(const Real* rows, Pixel first, Index count) const {
    Prefetch nothing{reinterpret_cast<const char*>(rows)};
    for (Index row = 0; row < count; row += tile_rows) {
      const Real* sources[tile_rows];
      Index offsets[tile_rows];
      for (Index i = 0; i < tile_rows; ++i) {
        sources[i] = rows + std::min(row + i, count - 1) * row_stride_;
        offsets[i] = to_.offset({first.image, first.y, first.x + row + i});
      }
      for (Index column = 0; column < to_.columns; column += panel) {
        GemmTile job = GemmTile::into(to_, {column, to_.columns}, true, true);
        job.rows = std::min(tile_rows, count - row);
        job.offsets = offsets;
        job.a = sources;
        job.k_size = words_;
        job.b = filter_ + column / panel * panel_size_;
        with_panel_width<GemmTile::Kernel<Int8>>(job.columns, job, nothing);
      }
    }
  }

  void run_band(Index image, Span band) const {
    const Index stride = x_.stride.down;
    const Span lines{band.begin * stride + x_.taps[0].down, (band.end - 1) * stride + x_.taps.back().down + 1};
    const Index count = round_up((lines.end - lines.begin) * line_, 2 * lanes);
    Real* const floats = task_scratch<Real>(count + run_length * row_stride_);
    Real* const rows = floats + count;
    Real row_end[2];
    encode_lines(image, lines, floats, count, row_end);
    for (Index y = band.begin; y < band.end; ++y) {
      const char* const line = reinterpret_cast<const char*>(floats) + (y - band.begin) * stride * line_;
      for (Index x = 0; x < x_.outputs.width; x += run_length) {
        const Index run = std::min(run_length, x_.outputs.width - x);
        cut_patches(line + x * x_.stride.right * x_.pixel_stride, run, row_end, rows);
        multiply_run(rows, {image, y, x}, run);
      }
    }
  }

  const Im2col<Real>& x_;
  const Epilogue<Real>& to_;
  Index line_ = x_.inputs.width * x_.pixel_stride;
  Index words_ = ceil_div(x_.tap_count() * x_.k_size, 4);
  Index row_stride_ = odd_lines(words_ + moved_bytes / 4);
  Index panel_size_ = (words_ + 1) * panel;
  const Real* filter_;
};

}  // namespace lowp
