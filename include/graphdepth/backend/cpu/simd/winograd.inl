// A 3x3 convolution as 36 matrix products. The weights stay in their nine taps and are transformed on the way, which
// takes a quarter of the memory traffic and serves training, where they change at every step, as well as inference.
namespace winograd {

/// Transforms `depth` rows of one panel of packed weights into to [36][depth][panel].
[[gnu::noinline]] inline void transform_filter(const Real* taps, Index tap_stride, Index depth, Index columns, Real* to,
                                               Index plane_stride) {
  for (Index k = 0; k < depth * panel; k += panel) {
    for (Index at = k; at < k + columns; at += lanes) {
      transform_square<Filter>([&](int tap) { return load(taps + tap * tap_stride + at); },
                               [&](int position, Value v) { store(to + position * plane_stride + at, v); });
    }
  }
}

[[gnu::noinline]] inline void write_tiles(const Planes& sums, const Destination<Real>& shared, Span tiles,
                                          Span columns) {
  const Destination<Real> to = shared;
  const Grid all_tiles = tiles_of(to.grid);
  const Index stride = sums.plane_stride;
  const Real* row = sums.data;
  Pixel tile = all_tiles.pixel(tiles.begin);
  for (Index i = tiles.begin; i < tiles.end; ++i, all_tiles.advance(tile), row += sums.row_stride) {
    Index offsets[16];
    for (int cell = 0; cell < 16; ++cell) {
      const Pixel pixel{tile.image, 4 * tile.y + cell / 4, 4 * tile.x + cell % 4};
      offsets[cell] = to.grid.contains(pixel.y, pixel.x) ? to.offset(pixel) : -1;
    }
    for (Index c = columns.begin; c < columns.end; c += lanes) {
      const Real* const from = row + c - columns.begin;
      const Value bias = to.bias != nullptr ? load(to.bias + c) : Value{};
      transform_square<Output>([&](int position) { return load(from + position * stride); },
                               [&](int cell, Value v) {
                                 if (offsets[cell] < 0) return;
                                 v += to.addend != nullptr ? bias + load(to.addend + offsets[cell] + c) : bias;
                                 store(to.y + offsets[cell] + c, to.relu ? relu(v) : v);
                               });
    }
  }
}

/// `x` has no taps: the window of output (0, 0) starts at its pixel `corner`.
[[gnu::noinline]] inline void convolve(const Patches<Real>& x, Tap corner, const Packed<Real>& weights,
                                       const Destination<Real>& to) {
  const Grid all_tiles = tiles_of(to.grid);
  const Index tile_count = all_tiles.pixels();
  const Index threads = thread_pool().threads();
  const Index panels = ceil_div(to.columns, panel);
  const Index pass_depth = std::min(TUNE(WK, 64), x.depth);
  const Index passes = ceil_div(x.depth, pass_depth);

  // A task keeps the sums of some tiles and columns in the second-level cache while the input channels go by.
  const Index most_sums = TUNE(WS, 6144);
  Index groups = std::min(panels, ceil_div(to.columns, std::max(TUNE(WN, 192), most_sums / tile_count)));
  const Index group_width = ceil_div(panels, groups) * panel;
  Index chunks = ceil_div(tile_count, std::min(TUNE(WT, 72), most_sums / std::min(group_width, to.columns)));
  chunks = std::min(chunks, ceil_div(tile_count, tile_rows));
  while (groups * chunks % threads != 0 && groups * chunks < 4 * threads) {
    const bool wide = to.columns / groups > 2 * tile_count / chunks;
    if (groups < panels && (wide || tile_count / chunks < 2 * tile_rows)) {
      ++groups;
    } else if (tile_count / chunks >= 2 * tile_rows) {
      ++chunks;
    } else {
      break;
    }
  }

  const Index filter_stride = odd_lines(pass_depth * panel);
  const Index filter_size = positions * filter_stride;
  const auto transform_block = [&](Index column, Index pass, Real* block) {
    transform_filter(&weights.panels[column / panel * weights.panel_size + pass * pass_depth * panel], x.depth * panel,
                     std::min(pass_depth, x.depth - pass * pass_depth), std::min(panel, to.columns - column), block,
                     filter_stride);
  };
  // Weights that many chunks use are transformed once, ahead.
  const bool ahead = chunks > TUNE(WA, 4);
  const Buffer<Real> filters(ahead ? passes * panels * filter_size : 0);
  if (ahead) {
    thread_pool().run(passes * panels,
                      [&](Index i) { transform_block(i % panels * panel, i / panels, &filters[i * filter_size]); });
  }

  thread_pool().run(groups * chunks, [&](Index task) {
    const Span tiles = part_of(tile_count, chunks, task % chunks, tile_rows);
    const Span columns = part_of(to.columns, groups, task / chunks, panel);
    const Index rows = tiles.end - tiles.begin;
    Planes inputs(rows, pass_depth);
    Planes sums(rows, columns.end - columns.begin);
    inputs.data = task_scratch<Real>(inputs.size() + sums.size() + filter_size);
    sums.data = inputs.data + inputs.size();
    for (Index pass = 0; pass < passes; ++pass) {
      const Span channels{pass * pass_depth, std::min(x.depth, (pass + 1) * pass_depth)};
      transform_map<Input>(x, corner, all_tiles, tiles, channels, inputs);
      for (Index column = columns.begin; column < columns.end; column += panel) {
        Real* const filter = ahead ? &filters[(pass * panels + column / panel) * filter_size] : sums.data + sums.size();
        if (!ahead) transform_block(column, pass, filter);
        const Index steps = ceil_div(rows, tile_rows) * pass_depth;
        const bool last = column + panel >= columns.end;
        const Real* const next_taps = weights.panels.data() +
                                      (last ? columns.begin : column + panel) / panel * weights.panel_size +
                                      (last ? channels.end : channels.begin) * panel;
        for (Index position = 0; position < positions; ++position) {
          const Index quarter = pass_depth * panel / 4;
          Prefetch prefetch = ahead ? Prefetch{reinterpret_cast<const char*>(filter + (position + 1) * filter_stride),
                                               std::min<Index>(64, ceil_div(4 * quarter * 4, steps))}
                                    : Prefetch{reinterpret_cast<const char*>(
                                                   next_taps + position / 4 * x.depth * panel + position % 4 * quarter),
                                               std::min<Index>(64, ceil_div(quarter * 4, steps))};
          BlockProduct{.a = inputs.data + position * inputs.plane_stride,
                       .a_row_stride = inputs.row_stride,
                       .a_step = 1,
                       .b = filter + position * filter_stride,
                       .b_step = panel,
                       .y = sums.data + position * sums.plane_stride + column - columns.begin,
                       .y_stride = sums.row_stride,
                       .rows = rows,
                       .columns = std::min(panel, columns.end - column),
                       .depth = channels.end - channels.begin,
                       .accumulate = pass > 0}(prefetch);
        }
      }
    }
    write_tiles(sums, to, tiles, columns);
  });
}

}  // namespace winograd
