// The optimizer: one pass over the gradients for their norm, and one over everything for the update.

inline void compute(Target /*tag*/, const op::AdamStep& call) {
  struct Piece {
    const op::AdamStep::Slot* slot;
    Index begin, size;
    double sum_of_squares;
  };
  constexpr Index piece_size = 1 << 15;
  std::vector<Piece> pieces;
  for (const auto& slot : call.slots) {
    require(slot.value.dtype() == dtype_of<Real>, "optimizer: on the CPU all parameters must be ", dtype_of<Real>,
            " like the first, but one is ", slot.value.dtype());
    if (!slot.gradient && !slot.ema) continue;
    for (Index begin = 0; begin < slot.value.size(); begin += piece_size) {
      pieces.push_back({&slot, begin, std::min(piece_size, slot.value.size() - begin), 0});
    }
  }

  thread_pool().run(std::ssize(pieces), [&](Index i) {
    Piece& piece = pieces[i];
    if (!piece.slot->gradient) return;
    const Real* gradient = piece.slot->gradient.data<Real>() + piece.begin;
    Value squares{};
    for (Index at = 0; at < piece.size; at += lanes) {
      const Value v = load(gradient + at, piece.size - at);
      squares += v * v;
    }
    for (Index lane = 0; lane < lanes; ++lane) piece.sum_of_squares += squares[lane];
  });
  double sum_of_squares = 0;
  for (const Piece& piece : pieces) sum_of_squares += piece.sum_of_squares;

  AdamCounts counts;
  std::memcpy(static_cast<void*>(&counts), call.counts.data(), sizeof counts);
  const auto decided = kernels::begin_adam_step<Real>(call.settings, sum_of_squares, counts,
                                                      call.loss_scale.data<float>(), *call.gradient_norm.data<float>());
  std::memcpy(call.counts.data(), &counts, sizeof counts);
  if (!decided.apply) return;
  for (const auto& slot : call.slots) {
    if (!slot.gradient && slot.missed_steps) ++*slot.missed_steps.data<std::int64_t>();
  }

  thread_pool().run(std::ssize(pieces), [&](Index i) {
    const auto [slot, begin, size, unused] = pieces[i];
    const auto factors = slot->gradient
                             ? decided.for_parameter(slot->missed_steps.data<std::int64_t>(), Real(slot->decay_scale))
                             : decided;
    auto* const weights = slot->value.data<Real>();
    const auto* const gradients = slot->gradient.data<Real>();
    auto* const firsts = slot->first_moment.data<Real>();
    auto* const seconds = slot->second_moment.data<Real>();
    auto* const averages = slot->ema.data<Real>();
    const auto rate_scale = Real(slot->rate_scale);
    for (Index at = begin; at < begin + size; at += lanes) {
      const Index n = begin + size - at;
      Value weight = load(weights + at, n);
      if (gradients != nullptr) {
        Value first = firsts != nullptr ? load(firsts + at, n) : Value{};
        Value second = seconds != nullptr ? load(seconds + at, n) : Value{};
        adam_update(factors, rate_scale, load(gradients + at, n), weight, first, second);
        store(weights + at, weight, n);
        if (firsts != nullptr) store(firsts + at, first, n);
        if (seconds != nullptr) store(seconds + at, second, n);
      }
      if (averages != nullptr) store(averages + at, ema_update(factors, load(averages + at, n), weight), n);
    }
  });
}
