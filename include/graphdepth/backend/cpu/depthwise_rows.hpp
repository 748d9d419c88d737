#pragma once

#include <algorithm>
#include <vector>

#include "graphdepth/backend/cpu/geometry.hpp"

namespace graphdepth::cpu {

/// Cuts each row of a depthwise convolution's result into runs of pixels that have the same taps outside the padding,
/// so that its kernels test no bounds. Offsets count elements.
class DepthwiseRows {
 public:
  struct Term {
    Index input;   ///< For the run's first pixel.
    Index filter;  ///< In [taps, padded channels].
  };
  struct Run {
    Index output, pixels;
    const Term *begin, *end;
  };

  Index input_step, output_step;  ///< Between the pixels of a run.

  [[gnu::noinline]] DepthwiseRows(const View& x, const View& y, const Window& window, bool transposed,
                                  Index padded_channels)
      : input_step(x.dim(3) * (transposed ? 1 : window.columns.stride)),
        output_step(x.dim(3) * (transposed ? window.columns.stride : 1)),
        inputs_(Grid::of(x)),
        outputs_(Grid::of(y)),
        window_(window),
        transposed_(transposed),
        channels_(x.dim(3)),
        padded_channels_(padded_channels) {
    const Index period = output_step / channels_;
    for (Index phase = 0; phase < period; ++phase) {
      for (Index column = phase; column < outputs_.width; column += period) {
        std::vector<Term> terms;
        for (Index tap = 0; tap < window.columns.size; ++tap) {
          const Index from = window.columns.source(column, tap, inputs_.width, transposed);
          if (from >= 0) terms.push_back({from * channels_, tap * padded_channels});
        }
        if (column == phase || !std::ranges::equal(terms, columns_.back().terms, {}, &Term::filter, &Term::filter))
          columns_.push_back({column, 0, terms});
        ++columns_.back().count;
      }
    }
  }

  Index count() const { return outputs_.images * outputs_.height; }
  Index cost_of_row() const { return outputs_.width * channels_ * (window_.taps() / 4 + 1); }

  [[gnu::noinline]] void for_each_run(Index row, FunctionRef<void(const Run&)> visit) const {
    Term* const terms = task_scratch<Term>(window_.taps());
    const Index image = row / outputs_.height;
    for (const Columns& columns : columns_) {
      Term* next = terms;
      for (Index tap = 0; tap < window_.rows.size; ++tap) {
        const Index from = window_.rows.source(row - image * outputs_.height, tap, inputs_.height, transposed_);
        if (from < 0) continue;
        for (const Term& term : columns.terms) {
          *next++ = {inputs_.index(image, from, 0) * channels_ + term.input,
                     tap * window_.columns.size * padded_channels_ + term.filter};
        }
      }
      visit({(row * outputs_.width + columns.first) * channels_, columns.count, terms, next});
    }
  }

 private:
  struct Columns {
    Index first, count;
    std::vector<Term> terms;
  };

  Grid inputs_, outputs_;
  Window window_;
  bool transposed_;
  Index channels_, padded_channels_;
  std::vector<Columns> columns_;
};

}  // namespace graphdepth::cpu
