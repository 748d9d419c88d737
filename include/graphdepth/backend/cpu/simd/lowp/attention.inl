// Attention as two GEMMs in a low-precision format. Keys lie along the lanes, so a query's weights are a row to encode.
namespace lowp {

template <class Integers>
class QuantizedAttention {
 public:
  explicit QuantizedAttention(const op::Attention& call) : call_(call) {}

  [[gnu::noinline]] void run() const {
    const Index heads = call_.query.dim(0) * call_.heads;
    const Index key_panels = ceil_div(keys_, panel);
    const Index parts = key_panels + ceil_div(size_, lanes);
    thread_pool().run(heads * parts, [&](Index i) {
      if (i % parts < key_panels) return encode_keys(i / parts, i % parts * panel);
      encode_values(i / parts, (i % parts - key_panels) * lanes);
    });
    const Index blocks = ceil_div(queries_, block_rows);
    parallel_for(heads * blocks, block_rows * keys_, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i)
        attend(i / blocks, i % blocks * block_rows, std::min(block_rows, queries_ - i % blocks * block_rows));
    });
  }

 private:
  using Format = Scaled<Integers>;
  static constexpr Index block_rows = 2 * tile_rows;

  Real* key_panel(Index head, Index key) const {
    return &encoded_[head * head_size_ + key / panel * Format::panel_size(size_words_) + key % panel];
  }
  Real* value_panel(Index head, Index channel) const {
    return key_panel(head, round_up(keys_, panel)) + channel / panel * Format::panel_size(key_words_) + channel % panel;
  }
  Real* mean_value(Index head) const { return value_panel(head, round_up(size_, panel)); }

  /// One panel of them, scaled so that scores are in units of ln 2.
  void encode_keys(Index head, Index first) const {
    const Real gain = std::numbers::log2e_v<Real> / std::sqrt(Real(size_));
    Real* const transposed = task_scratch<Real>(size_ * panel);
    for (Index key = first; key < std::min(keys_, first + panel); key += lanes) {
      pack_by_columns(key_.at(head, key), width_, size_, std::min(lanes, keys_ - key), transposed);
      Format::encode_columns([&](Index k) { return k < size_ ? gain * load(transposed + k * panel) : Value{}; },
                             key_panel(head, key), size_words_);
    }
  }

  /// One vector of channels. The mean value is subtracted, so keys whose weight rounds to zero contribute that mean.
  void encode_values(Index head, Index c) const {
    const auto value = [from = value_.at(head, 0) + c, stride = width_, count = size_ - c](Index key) {
      return load(from + key * stride, count);
    };
    Value mean{};
    for (Index key = 0; key < keys_; ++key) mean += value(key);
    mean /= Real(keys_);
    store(mean_value(head) + c, mean);
    Format::encode_columns([&](Index key) { return key < keys_ ? value(key) - mean : Value{}; }, value_panel(head, c),
                           key_words_);
  }

  /// Of each row of scores, which is padded to whole words first. A NaN may be missed here, but it reaches the sum.
  void find_peaks(Real* floats, Index rows, Real* peaks) const {
    for (Index i = 0; i < rows; ++i) {
      Real* const row = floats + i * float_stride_;
      const Index whole = keys_ / lanes * lanes;
      Value even = splat(-infinity);
      Value odd = even;
      for (Index c = whole; c < padded_keys_; c += lanes) store(row + c, first_lanes(keys_ - c) ? load(row + c) : even);
      for (Index c = 0; c < padded_keys_; c += 2 * lanes) {
        even = larger(even, load(row + c));
        odd = larger(odd, load(row + c + lanes));
      }
      Value peak = larger(even, odd);
      if constexpr (lanes > 8) peak = larger(peak, swapped<8 % lanes>(peak));
      if constexpr (lanes > 4) peak = larger(peak, swapped<4 % lanes>(peak));
      peak = larger(peak, swapped<2>(peak));
      peaks[i] = larger(peak, swapped<1>(peak))[0];
    }
  }

  /// Turns a row of scores, in units of ln 2, into encoded weights, and gives their sum.
  GRAPHDEPTH_ELEMENT Real softmax(Real* row, Real peak, Real* words) const {
    constexpr Index count = Format::channels_per_word;
    const Index end = padded_keys_;
    Real* const row_end = words + key_words_;
    QuantizationParams quantization{};
    if constexpr (count == 4) quantization = Format::unit_range(row_end);
    Value sum{};
    for (Index c = 0; c < end; c += count * lanes) {
      Value weights[count];
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < count; ++i) weights[i] = exp2<true>(load(row + c + i * lanes) - peak);
      if constexpr (count == 4) {
        store(words + c / 4, Format::words_of(weights, quantization));
        sum += (weights[0] + weights[1]) + (weights[2] + weights[3]);
      } else {
        store(row + c, weights[0]);
        store(row + c + lanes, weights[1]);
        sum += weights[0] + weights[1];
      }
    }
    return across_lanes(Reduction::sum, sum);
  }

  /// floats [rows, columns] = `words` [rows, k] times the panels that start at `right`.
  void gemm(const Real* words, const Real* right, Index k_size, Index rows, Index columns, Real* floats) const {
    Prefetch nothing{reinterpret_cast<const char*>(words)};
    for (Index c = 0; c < columns; c += panel, right += Format::panel_size(k_size)) {
      BlockGemm<Format>{
          words,  word_stride_, 1, right, panel, floats + c, float_stride_, rows, std::min(panel, columns - c),
          k_size, false}(nothing);
    }
  }

  [[gnu::noinline]] void attend(Index head, Index first, Index rows) const {
    Real* const floats = task_scratch<Real>(block_rows * (float_stride_ + word_stride_));
    Real* const words = floats + block_rows * float_stride_;
    const Index padded_size = Format::channels_per_word * size_words_;
    const Real* const query = query_.at(head, first);
    Real* const y = y_.at(head, first);
    for (Index i = 0; i < rows; ++i) {
      Real* const row = floats + i * float_stride_;
      copy_row(row, query + i * width_, size_);
      std::fill(row + size_, row + padded_size, Real{0});
    }
    encode_block<Format>(floats, float_stride_, rows, padded_size, words, word_stride_);
    for (Index i = 0; i < rows; ++i) {
      for (Index c = 0; c < size_; c += cache_line) {
        __builtin_prefetch(y + i * width_ + c, 1, 2);
        __builtin_prefetch(query + std::min(rows + i, queries_ - first - 1) * width_ + c, 0, 2);
      }
    }
    gemm(words, key_panel(head, 0), size_words_, rows, keys_, floats);
    Real peaks[block_rows];
    Real sums[block_rows];
    find_peaks(floats, rows, peaks);
    for (Index i = 0; i < rows; ++i) sums[i] = softmax(floats + i * float_stride_, peaks[i], words + i * word_stride_);
    // The scale of int16 weights depends on their norm, so they take a second pass.
    if constexpr (Format::channels_per_word == 2)
      encode_block<Format>(floats, float_stride_, rows, padded_keys_, words, word_stride_);
    gemm(words, value_panel(head, 0), key_words_, rows, size_, floats);
    const Real* const mean = mean_value(head);
    for (Index i = 0; i < rows; ++i) {
      const Real inverse_sum = 1 / sums[i];
      for (Index c = 0; c < size_; c += lanes)
        store(y + i * width_ + c, load(floats + i * float_stride_ + c) * inverse_sum + load(mean + c), size_ - c);
    }
  }

  const op::Attention& call_;
  Heads query_{call_.query, call_.heads}, key_{call_.key, call_.heads}, value_{call_.value, call_.heads},
      y_{call_.y, call_.heads};
  Index queries_ = call_.query.dim(1), keys_ = call_.key.dim(1);
  Index width_ = call_.query.dim(2), size_ = width_ / call_.heads;
  Index size_words_ = words_for(size_, Format::channels_per_word);
  Index key_words_ = words_for(keys_, Format::channels_per_word);
  Index padded_keys_ = Format::channels_per_word * key_words_;
  Index word_stride_ = odd_lines(std::max(size_words_, key_words_) + 2);
  Index float_stride_ = odd_lines(Format::channels_per_word * std::max(size_words_, key_words_));
  Index head_size_ = ceil_div(keys_, panel) * Format::panel_size(size_words_) +
                     ceil_div(size_, panel) * (Format::panel_size(key_words_) + panel);
  Buffer<Real> encoded_{call_.query.dim(0) * call_.heads * head_size_};  ///< Each head's keys, values and mean value.
};

}  // namespace lowp

template <Int8Instructions instructions>
void compute(Target /*tag*/, AsInt8<instructions> /*format*/, const op::Attention& call) {
  lowp::QuantizedAttention<lowp::Int8Format<instructions>>(call).run();
}

/// int16 is as fast as bfloat16, and rounds less.
template <std::same_as<AsBfloat16> Format>
void compute(Target /*tag*/, Format /*format*/, const op::Attention& call) {
  lowp::QuantizedAttention<lowp::Int16>(call).run();
}
