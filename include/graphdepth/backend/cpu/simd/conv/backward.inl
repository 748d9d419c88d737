// The two gradients of a convolution.

/// Input pixels that lie whole strides apart are reached by the same taps, so each such set is a convolution of dy.
inline void input_gradient(const op::Conv2dInputGradient& call, decltype(&convolve_floats) convolve) {
  const WindowAxis rows = call.window.rows;
  const WindowAxis columns = call.window.columns;
  const Grid grid = Grid::of(call.dx);
  const Index channels = call.dx.dim(3);
  Real* const dx = call.dx.data<Real>();
  for (Index top = 0; top < std::min(rows.stride, grid.height); ++top) {
    for (Index left = 0; left < std::min(columns.stride, grid.width); ++left) {
      const Grid set{grid.images, ceil_div(grid.height - top, rows.stride),
                     ceil_div(grid.width - left, columns.stride)};
      auto patches = Im2col<Real>::over(call.dy, set, {1, 1});
      Weights<Real> weights{call.weight.data<Real>(), call.dy.dim(3), channels, call.window.taps() * channels, 1, {}};
      for (Index tap = call.window.taps() - 1; tap >= 0; --tap) {
        const Index down = top - rows.input(0, tap / columns.size);
        const Index right = left - columns.input(0, tap % columns.size);
        if (down % rows.stride != 0 || right % columns.stride != 0) continue;
        patches.taps.push_back({down / rows.stride, right / columns.stride});
        weights.tap_offsets.push_back(tap * channels);
      }
      if (patches.taps.empty() && call.accumulate) continue;
      const Epilogue<Real> to{.y = dx,
                              .columns = channels,
                              .addend = call.accumulate ? dx : nullptr,
                              .grid = grid,
                              .origin = {top, left},
                              .stride = {rows.stride, columns.stride}};
      convolve(patches, pack(weights), to, winograd::suits(call.window, grid, patches.k_size, channels));
    }
  }
}

inline void compute(Target /*tag*/, const op::Conv2dInputGradient& call) { input_gradient(call, convolve_floats); }

/// sums [outputs, inputs] (+)= dy [items, outputs] transposed, times x [items, inputs], all in scratch memory.
struct OuterBlock {
  Real *dy, *x, *sums;
  Index dy_stride, x_stride, sums_stride;
  Index items, outputs, inputs;
  bool accumulate;
};

template <class Arithmetic>
void add_outer_products(const OuterBlock& block) {
  Prefetch prefetch{reinterpret_cast<const char*>(block.x)};
  BlockGemm<Arithmetic>{block.dy,       1,           block.dy_stride,   block.x,
                        block.x_stride, block.sums,  block.sums_stride, block.outputs,
                        block.inputs,   block.items, block.accumulate}(prefetch);
}

/// A weight gradient is a sum over items (pixels, or Winograd tiles) of the outer product of a row from dy and a row
/// from x, in one plane or in 36.
struct OuterProducts {
  struct Block {
    Index outputs, inputs, items;
  };

  Index planes, items, outputs, inputs;
  Block max_block;  ///< What fits the cache.
  FunctionRef<void(Span items, Span outputs, const winograd::Planes&)> read_dy;
  FunctionRef<void(Span items, Span inputs, const winograd::Planes&)> read_x;
  FunctionRef<void(const winograd::Planes& sums, Span outputs, Span inputs, Real* gradient)> write;
  void (*add)(const OuterBlock&) = add_outer_products<FloatArithmetic>;

  void sum_block(Span all, Span rows, Span columns, Real* gradient) const {
    const Index height = rows.end - rows.begin;
    const Index width = columns.end - columns.begin;
    winograd::Planes dy(max_block.items, odd_lines(height + tile_rows));
    winograd::Planes x(max_block.items, odd_lines(width));
    winograd::Planes sums(height, odd_lines(width));
    dy.data = task_scratch<Real>(planes * (dy.plane_stride + x.plane_stride + sums.plane_stride));
    x.data = dy.data + planes * dy.plane_stride;
    sums.data = x.data + planes * x.plane_stride;
    const Index passes = ceil_div(all.end - all.begin, max_block.items);
    for (Index pass = 0; pass < passes; ++pass) {
      const Span part = part_of(all.end - all.begin, passes, pass);
      const Span some{all.begin + part.begin, all.begin + part.end};
      read_dy(some, rows, dy);
      read_x(some, columns, x);
      for (Index plane = 0; plane < planes; ++plane) {
        add({dy.data + plane * dy.plane_stride, x.data + plane * x.plane_stride, sums.data + plane * sums.plane_stride,
             dy.row_stride, x.row_stride, sums.row_stride, some.end - some.begin, height, width, pass > 0});
      }
    }
    write(sums, rows, columns, gradient);
  }

  /// Few, small weights give too few blocks for the threads, which then split K and add up their partial sums.
  void sum_into(const View& dweight) const {
    const Index threads = thread_pool().threads();
    const Index down = ceil_div(outputs, max_block.outputs);
    const Index across = ceil_div(inputs, max_block.inputs);
    const Index blocks = down * across;
    const Index splits =
        blocks >= 4 * threads ? 1 : std::min(threads / std::gcd(blocks, threads), ceil_div(items, max_block.items));
    const Buffer<Real> partial(splits > 1 ? splits * dweight.size() : 0);
    Real* const gradient = splits > 1 ? partial.data() : dweight.data<Real>();
    const Grid tasks{splits, down, across};
    thread_pool().run(tasks.pixels(), [&](Index i) {
      const Pixel task = tasks.pixel(i);
      sum_block(part_of(items, splits, task.image), part_of(outputs, down, task.y, lanes),
                part_of(inputs, across, task.x, planes > 1 ? lanes : panel), gradient + task.image * dweight.size());
    });
    if (splits > 1) reduce_parts(Reduction::sum, gradient, 1, splits, dweight.size(), 1, 1, dweight.data<Real>());
  }
};

/// Copies some columns of some rows of the matrix that `patches` stands for.
[[gnu::noinline]] inline void read_patches(const Im2col<Real>& patches, Span rows, Span columns,
                                           const winograd::Planes& block) {
  const Index first_tap = columns.begin / patches.k_size;
  Pixel pixel = patches.outputs.pixel(rows.begin);
  for (Index row = 0; row < rows.end - rows.begin; ++row, patches.outputs.advance(pixel)) {
    for (Index tap = first_tap, column = columns.begin; column < columns.end; ++tap) {
      const Index count = std::min(columns.end, (tap + 1) * patches.k_size) - column;
      copy_row(block.data + row * block.row_stride + column - columns.begin,
               patches.at(pixel, patches.taps[tap]) + column - tap * patches.k_size, count);
      column += count;
    }
  }
}

/// `read` gives the rows that `Arithmetic` multiplies, each of which holds `pixels_per_item`.
template <class Arithmetic, auto read, Index pixels_per_item>
void direct_weight_gradient(const Im2col<Real>& x, const Im2col<Real>& dy, const View& dweight) {
  const Index inputs = x.tap_count() * x.k_size;
  OuterProducts{1,
                ceil_div(dy.outputs.pixels(), pixels_per_item),
                dy.k_size,
                inputs,
                {.outputs = 512, .inputs = 256, .items = 32 * Index{panel_vectors}},
                [&](Span items, Span outputs, const winograd::Planes& to) { read(dy, items, outputs, to); },
                [&](Span items, Span columns, const winograd::Planes& to) { read(x, items, columns, to); },
                [&](const winograd::Planes& sums, Span rows, Span columns, Real* gradient) {
                  for (Index row = rows.begin; row < rows.end; ++row) {
                    copy_row(gradient + row * inputs + columns.begin, sums.data + (row - rows.begin) * sums.row_stride,
                             columns.end - columns.begin);
                  }
                },
                add_outer_products<Arithmetic>}
      .sum_into(dweight);
}

inline void winograd_weight_gradient(const Im2col<Real>& x, const Im2col<Real>& dy, const View& dweight) {
  using namespace winograd;
  const Grid tiles = tiles_of(dy.outputs);
  const Index inputs = x.k_size;
  OuterProducts{positions,
                tiles.pixels(),
                dy.k_size,
                inputs,
                has_fast_shared_cache() ? OuterProducts::Block{256, 128, 80} : OuterProducts::Block{128, 64, 40},
                [&](Span some, Span outputs, const Planes& to) {
                  transform_map<OutputGradient>(dy, {0, 0}, tiles, some, outputs, to);
                },
                [&](Span some, Span channels, const Planes& to) {
                  transform_map<Input<AccuratePoints>>(x, x.taps[0], tiles, some, channels, to);
                },
                [&](const Planes& sums, Span rows, Span channels, Real* gradient) {
                  const Index stride = sums.plane_stride;
                  for (Index row = rows.begin; row < rows.end; ++row) {
                    for (Index c = channels.begin; c < channels.end; c += lanes) {
                      const Real* const from = sums.data + (row - rows.begin) * sums.row_stride + c - channels.begin;
                      Real* const to = gradient + row * 9 * inputs + c;
                      transform_square<FilterGradient>([=](int position) { return load(from + position * stride); },
                                                       [=](int tap, Value v) { store(to + tap * inputs, v); });
                    }
                  }
                }}
      .sum_into(dweight);
}

inline void weight_gradient(const op::Conv2dWeightGradient& call, decltype(&winograd_weight_gradient) directly) {
  const Grid grid = Grid::of(call.dy);
  const auto x = Im2col<Real>::of_window(call.x, call.window, grid);
  const auto dy = Im2col<Real>::of_window(call.dy, {}, grid);
  const bool use_winograd = winograd::suits(call.window, grid, call.x.dim(3), dy.k_size);
  if (use_winograd) return winograd_weight_gradient(x, dy, call.dweight);
  directly(x, dy, call.dweight);
}

inline void compute(Target /*tag*/, const op::Conv2dWeightGradient& call) {
  weight_gradient(call, direct_weight_gradient<FloatArithmetic, read_patches, 1>);
}
