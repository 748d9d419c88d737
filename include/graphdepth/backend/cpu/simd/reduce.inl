// Sums, maxima and minima along an axis, and softmax.

GRAPHDEPTH_ELEMENT Value identity_of(Reduction reduction) {
  return splat(reduction == Reduction::sum ? 0 : reduction == Reduction::max ? -infinity : infinity);
}

template <Index apart = lanes / 2>
GRAPHDEPTH_ELEMENT Real across_lanes(Reduction reduction, Value v) {
  if constexpr (apart == 0) {
    return v[0];
  } else {
    return across_lanes<apart / 2>(reduction, combine(reduction, v, swapped<apart>(v)));
  }
}

template <Reduction reduction>
[[gnu::noinline]] Value reduce_halves(const Real* x, Index count);

/// Reduces `count` adjacent values to a vector. Halving long runs keeps a sum's rounding error logarithmic.
template <Reduction reduction>
GRAPHDEPTH_ELEMENT Value reduce_run(const Real* x, Index count) {
  if (count > 256 * lanes) return reduce_halves<reduction>(x, count);
  Value total = identity_of(reduction);
  Index i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    total = combine(reduction, total,
                    combine(reduction, combine(reduction, load(x + i), load(x + i + lanes)),
                            combine(reduction, load(x + i + 2 * lanes), load(x + i + 3 * lanes))));
  }
  for (; i + lanes <= count; i += lanes) total = combine(reduction, total, load(x + i));
  if (i == count) return total;
  return combine(reduction, total, first_lanes(count - i) ? load_part(x + i, count - i) : identity_of(reduction));
}

template <Reduction reduction>
Value reduce_halves(const Real* x, Index count) {
  const Index half = round_up(count / 2, lanes);
  return combine(reduction, reduce_run<reduction>(x, half), reduce_run<reduction>(x + half, count - half));
}

/// Lane i is the reduction of run i, for `runs` <= lanes of them in a row. They share the steps across lanes.
template <Reduction reduction>
[[gnu::noinline]] Value reduce_runs(const Real* x, Index runs, Index count) {
  Value totals[lanes];
  for (Index i = 0; i < lanes; ++i) totals[i] = i < runs ? reduce_run<reduction>(x + i * count, count) : Value{};
  GRAPHDEPTH_UNROLL
  for (Index half = lanes / 2; half > 0; half /= 2) {
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < half; ++i)
      totals[i] = combine(reduction, zip_low(totals[i], totals[i + half]), zip_high(totals[i], totals[i + half]));
  }
  return totals[0];
}

inline constexpr Index reduced_columns = 512;

/// Reduces `rows` rows of `columns` <= reduced_columns values into y, halving as `reduce_run` does.
[[gnu::noinline]] inline void reduce_rows(Reduction reduction, const Real* x, Index rows, Index stride, Index columns,
                                          Real* y) {
  const auto fold_in = [&](const Real* row) {
    for (Index c = 0; c < columns; c += lanes) {
      store(y + c, combine(reduction, load(y + c, columns - c), load(row + c, columns - c)), columns - c);
    }
  };
  if (rows > 64) {
    Real second[reduced_columns];
    reduce_rows(reduction, x, rows / 2, stride, columns, y);
    reduce_rows(reduction, x + rows / 2 * stride, rows - rows / 2, stride, columns, second);
    return fold_in(second);
  }
  copy_row(y, x, columns);
  for (Index row = 1; row < rows; ++row) fold_in(x + row * stride);
}

/// y [outer, parts, inner] = scale * the reductions of `parts` pieces of the middle axis of x [outer, count, inner].
[[gnu::noinline]] inline void reduce_parts(Reduction reduction, const Real* x, Index outer, Index count, Index inner,
                                           Index parts, Real scale, Real* y) {
  const Index groups = ceil_div(inner, reduced_columns);
  const Grid jobs{outer, parts, groups};
  const auto reduce_adjacent = reduction == Reduction::sum   ? reduce_runs<Reduction::sum>
                               : reduction == Reduction::max ? reduce_runs<Reduction::max>
                                                             : reduce_runs<Reduction::min>;
  if (inner == 1 && parts == 1) {
    return parallel_for(outer, count, [=](Index begin, Index end) {
      for (Index row = begin; row < end; row += lanes)
        store(y + row, scale * reduce_adjacent(x + row * count, std::min(lanes, end - row), count), end - row);
    });
  }
  parallel_for(jobs.pixels(), count / parts * inner / groups, [&](Index begin, Index end) {
    Pixel job = jobs.pixel(begin);
    for (Index i = begin; i < end; ++i, jobs.advance(job)) {
      const Span rows = parts == 1 ? Span{0, count} : part_of(count, parts, job.y);
      const Index column = job.x * reduced_columns;
      const Index columns = std::min(reduced_columns, inner - column);
      const Real* from = x + (job.image * count + rows.begin) * inner + column;
      Real* to = y + (job.image * parts + job.y) * inner + column;
      if (inner == 1) {
        *to = reduce_adjacent(from, 1, rows.end - rows.begin)[0];
      } else {
        reduce_rows(reduction, from, rows.end - rows.begin, inner, columns, to);
      }
      for (Index c = 0; c < columns && scale != 1; ++c) to[c] *= scale;
    }
  });
}

inline void compute(Target /*tag*/, const op::Reduce& call) {
  const Index outer = call.x.dim(0);
  const Index count = call.x.dim(1);
  const Index inner = call.x.dim(2);
  const Real* x = call.x.data<Real>();
  const Index parts = ceil_div(parts_for(count, outer * inner), outer * ceil_div(inner, reduced_columns));
  Buffer<Real> partial;
  if (parts > 1) {
    partial = Buffer<Real>(outer * parts * inner);
    reduce_parts(call.reduction, x, outer, count, inner, parts, 1, partial.data());
    x = partial.data();
  }
  reduce_parts(call.reduction, x, outer, parts > 1 ? parts : count, inner, 1, Real(call.scale), call.y.data<Real>());
}

/// An `Argsort` that keeps each row's largest value alone.
inline void argmax(Target /*tag*/, const op::Argsort& call) {
  const Index width = call.x.dim(1);
  const Real* const x = call.x.data<Real>();
  auto* const positions = call.indices.data<Index>();
  parallel_for(call.x.dim(0), width, [=](Index begin, Index end) {
    for (Index first = begin; first < end; first += lanes) {
      const Index rows = std::min(lanes, end - first);
      Real peaks[lanes];
      store(peaks, reduce_runs<Reduction::max>(x + first * width, rows, width));
      for (Index i = 0; i < rows; ++i) {
        const Real* const row = x + (first + i) * width;
        // Up to 64 values at a time, since leaving a short row early costs more in misprediction than it saves.
        std::uint64_t found = 0;
        Index start = -64;
        while (found == 0) {
          start += 64;
          for (Index c = start; c < std::min(width, start + 64); c += lanes) {
            const Value v = load(row + c, width - c);
            found |= std::uint64_t{is_nan(peaks[i]) ? lanes_at_most(nan(v) ? Value{} : splat(1), Value{})
                                                    : lanes_at_most(splat(peaks[i]), v)}
                     << (c - start);
          }
        }
        positions[first + i] = start + std::countr_zero(found);
      }
    }
  });
}

inline void compute(Target /*tag*/, const op::Softmax& call) {
  const Index width = call.x.dim(-1);
  const Real* const x = call.x.data<Real>();
  Real* const y = call.y.data<Real>();
  parallel_for(call.x.rows(), 4 * width, [=, logarithm = call.logarithm](Index begin, Index end) {
    // Each step is a short chain, so it goes over several rows before the next one needs its results.
    for (Index first = begin; first < end; first += lanes) {
      const Index rows = std::min(lanes, end - first);
      const Real* const from = x + first * width;
      Real* const to = y + first * width;
      Real of_row[lanes];
      store(of_row, reduce_runs<Reduction::max>(from, rows, width));
      for (Index i = 0; i < rows; ++i) {
        for (Index c = 0; c < width; c += lanes) {
          store(to + i * width + c, exp(load(from + i * width + c, width - c) - of_row[i]), width - c);
        }
      }
      const Value sums = reduce_runs<Reduction::sum>(to, rows, width);
      Real of_sum[lanes];
      store(of_sum, logarithm ? log(sums) : 1 / sums);
      for (Index i = 0; i < rows; ++i) {
        for (Index c = 0; c < width; c += lanes) {
          const Value v = load((logarithm ? from : to) + i * width + c, width - c);
          store(to + i * width + c, logarithm ? v - of_row[i] - of_sum[i] : v * of_sum[i], width - c);
        }
      }
    }
  });
}
