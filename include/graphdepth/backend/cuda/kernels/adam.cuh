#pragma once

#include "graphdepth/backend/cuda/kernels/column_reduce.cuh"
#include "graphdepth/backend/cuda/kernels/element.cuh"
#include "graphdepth/backend/cuda/kernels/search.cuh"

namespace graphdepth::cuda {

/// Some parameters, cut into chunks that a warp each takes. The table travels as a kernel's argument, which holds
/// 4 KB, because a replayed step cannot upload.
struct ParameterTable {
  static constexpr int capacity = 48, chunk_size = 2048, lanes = 4;
  struct Parameter {
    void *value, *ema;
    const void* gradient;
    float *master, *ema_master, *first_moment, *second_moment;
    std::int64_t* missed_steps;
    int size;
    float rate_scale, decay_scale;
    DType type;
    bool whole_packs;
  };
  Parameter parameters[capacity];
  int first_chunks[capacity];
  int count = 0, chunks = 0;

  void add(const op::AdamStep::Slot& slot) {
    const View& value = slot.value;
    bool whole_packs = value.size() % lanes == 0;
    for (const View* view :
         {&value, &slot.gradient, &slot.master, &slot.first_moment, &slot.second_moment, &slot.ema, &slot.ema_master}) {
      whole_packs &= starts_on_pack(*view, lanes);
    }
    const Index size = slot.gradient || slot.ema ? value.size() : 0;
    parameters[count] = {.value = value.data(),
                         .ema = slot.ema.data(),
                         .gradient = slot.gradient.data(),
                         .master = (slot.master ? slot.master : value).data<float>(),
                         .ema_master = (slot.ema_master ? slot.ema_master : slot.ema).data<float>(),
                         .first_moment = slot.first_moment.data<float>(),
                         .second_moment = slot.second_moment.data<float>(),
                         .missed_steps = slot.missed_steps.data<std::int64_t>(),
                         .size = int(size),
                         .rate_scale = float(slot.rate_scale),
                         .decay_scale = float(slot.decay_scale),
                         .type = value.dtype(),
                         .whole_packs = whole_packs};
    first_chunks[count++] = chunks;
    // An idle parameter still takes a chunk, whose warp counts the missed step.
    chunks += int(std::max<Index>(1, ceil_div(size, chunk_size)));
  }

  __device__ int parameter_of(int chunk) const { return range_holding(chunk, first_chunks, count); }

  /// Calls `visit(parameter, format, at)` for this thread's packs of a chunk.
  template <class Visitor>
  __device__ void for_each_pack(int which, int chunk, Visitor visit) const {
    const Parameter parameter = parameters[which];
    const int start = (chunk - first_chunks[which]) * chunk_size;
    const int length = parameter.size - start < chunk_size ? parameter.size - start : chunk_size;
    const auto walk = [&](auto format) {
      for (const int at : warp_range(format, length)) visit(parameter, format, start + at);
    };
    if (parameter.whole_packs) {
      walk(Untyped<lanes>{parameter.type});
    } else {
      walk(Untyped<1>{parameter.type});
    }
  }
};

struct SquareGradients {
  ParameterTable table;
  double* squares;  ///< For each chunk.

  __device__ void operator()(SingleFloats /*format*/, int chunk) const {
    double sum = 0;
    table.for_each_pack(table.parameter_of(chunk), chunk,
                        [&](const ParameterTable::Parameter& parameter, auto format, int at) {
                          if (parameter.gradient == nullptr) return;
                          for (const double value : format.load(parameter.gradient, at).lane) sum += value * value;
                        });
    sum = warp_sum(sum);
    if (warp_lane() == 0) squares[chunk] = sum;
  }
};

struct DecideStep : Sums<double, 1> {
  const double* squares;
  AdamSettings settings;
  AdamCounts* counts;
  float *loss_scale, *gradient_norm;
  kernels::AdamFactors<float>* factors;

  __device__ void add(SingleFloats /*format*/, int /*column*/, Steps rows, Pack<Total, 1>& totals) const {
    for (const int chunk : rows) totals[0][0] += squares[chunk];
  }
  __device__ void finish(int /*column*/, const Total& total) const {
    *factors = kernels::begin_adam_step<float>(settings, total[0], *counts, loss_scale, *gradient_norm);
  }
};

struct UpdateWeights {
  ParameterTable table;
  const kernels::AdamFactors<float>* decided;

  __device__ void operator()(SingleFloats /*format*/, int chunk) const {
    if (!decided->apply) return;
    const int which = table.parameter_of(chunk);
    std::int64_t* const missed_steps = table.parameters[which].missed_steps;
    // A step either reads a parameter's count or advances it, so warps do not race.
    const bool has_gradient = table.parameters[which].gradient != nullptr;
    if (!has_gradient && missed_steps != nullptr && chunk == table.first_chunks[which] && warp_lane() == 0)
      ++*missed_steps;
    const kernels::AdamFactors<float> factors =
        decided->for_parameter(has_gradient ? missed_steps : nullptr, table.parameters[which].decay_scale);
    table.for_each_pack(which, chunk, [&](const ParameterTable::Parameter& parameter, auto format, int at) {
      constexpr int lanes = decltype(format)::lanes;
      auto weight = load_pack<lanes>(parameter.master + at);
      const auto store = [&](void* value, float* master, const auto& values) {
        store_pack(master + at, values);
        if (value != master) format.store(value, at, values);
      };
      if (parameter.gradient != nullptr) {
        const auto moment = [&](const float* values) {
          return values != nullptr ? load_pack<lanes>(values + at) : Pack<float, lanes>{};
        };
        auto first = moment(parameter.first_moment);
        auto second = moment(parameter.second_moment);
        const auto gradient = format.load(parameter.gradient, at);
        for (int i = 0; i < lanes; ++i)
          element::adam_update(factors, parameter.rate_scale, gradient[i], weight[i], first[i], second[i]);
        if (parameter.first_moment != nullptr) store_pack(parameter.first_moment + at, first);
        if (parameter.second_moment != nullptr) store_pack(parameter.second_moment + at, second);
        store(parameter.value, parameter.master, weight);
      }
      if (parameter.ema == nullptr) return;
      auto average = load_pack<lanes>(parameter.ema_master + at);
      for (int i = 0; i < lanes; ++i) average[i] = element::ema_update(factors, average[i], weight[i]);
      store(parameter.ema, parameter.ema_master, average);
    });
  }
};

static_assert(sizeof(WarpEach<UpdateWeights, SingleFloats>) <= 4096);

template <class Visitor>
void for_each_table(const op::AdamStep& call, const Visitor& visit) {
  for (auto slot = call.slots.begin(); slot != call.slots.end();) {
    ParameterTable table{};
    while (slot != call.slots.end() && table.count < ParameterTable::capacity) table.add(*slot++);
    visit(table);
  }
}

void run(Queue& queue, const op::AdamStep& call) {
  const Device& device = call.counts.device();
  Index chunks = 0;
  for_each_table(call, [&](const ParameterTable& table) { chunks += table.chunks; });
  const View squares = View::allocate(device, DType::float64, {chunks});
  const View decided = View::allocate(device, DType::uint8, {sizeof(kernels::AdamFactors<float>)});
  auto* factors = decided.data<kernels::AdamFactors<float>>();

  auto* next_squares = squares.data<double>();
  for_each_table(call, [&](const ParameterTable& table) {
    warp_each(queue, SingleFloats{}, table.chunks, SquareGradients{table, next_squares});
    next_squares += table.chunks;
  });
  reduce_columns(queue, device, SingleFloats{}, {1, chunks, 1},
                 DecideStep{{},
                            squares.data<double>(),
                            call.settings,
                            call.counts.data<AdamCounts>(),
                            call.loss_scale.data<float>(),
                            call.gradient_norm.data<float>(),
                            factors});
  for_each_table(call, [&](const ParameterTable& table) {
    warp_each(queue, SingleFloats{}, table.chunks, UpdateWeights{table, factors});
  });
}

}  // namespace graphdepth::cuda
