#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graphdepth/tensor/autograd.hpp"

namespace graphdepth {

/// A named tensor of a module: a weight to train, or a statistic such as a running mean.
struct Parameter {
  std::string name;
  AnyTensor value;              ///< What the layer computes with. A weight tracks its gradient.
  AnyTensor master{};           ///< Beside a 16-bit value: the float32 weights that it is rounded from.
  bool is_conv_weight = false;  ///< [outputs, rows, columns, inputs] here, and in PyTorch's order in files.

  /// The values at full precision.
  AnyTensor full_precision() const { return master.defined() ? master : value.detach(); }

  [[gnu::noinline]] void assign(const AnyTensor& values) const {
    require(values.shape() == value.shape(), name, " has shape ", value.shape(), " but got ", values.shape());
    full_precision().copy_from(values.detach());
    if (master.defined()) value.copy_from(master);
  }
};

struct ModuleOptions {
  Device device = cpu_device();
  DType type = DType::float32;  ///< Of activations and most weights. Norms and masters stay wide.
  std::uint64_t seed = 0;
  bool random_weights = true;  ///< Turn it off to save time when every weight is about to be loaded.
  bool masters = true;    ///< Turn it off to save two thirds of the memory of a 16-bit module that will not be trained.
  bool deferred = false;  ///< For `Predictor`: a layer's matrix gets no memory until a program loads it.
};

namespace detail {

struct ModuleState {
  ModuleOptions options;
  std::vector<Parameter> tensors{};
  bool training = false, norms_frozen = false;
  std::string frozen{};  ///< How the names of the frozen tensors start; empty for none.

  bool is_frozen(const std::string& name) const { return !frozen.empty() && name.starts_with(frozen); }
};

}  // namespace detail

/// A place in a module's tree of names. A layer takes one, and makes its tensors and its sublayers' scopes from it.
class Scope {
 public:
  Scope(std::shared_ptr<detail::ModuleState> module, std::string prefix, DType type)
      : module_(std::move(module)), prefix_(std::move(prefix)), type_(type) {}
  [[gnu::noinline]] Scope(const Scope&) = default;
  Scope& operator=(const Scope&) = default;
  [[gnu::noinline]] ~Scope() = default;

  [[gnu::noinline]] Scope operator/(std::string_view name) const { return {module_, text(prefix_, name, "."), type_}; }
  Scope operator/(Index number) const { return *this / text(number); }
  /// The same place, for tensors that must not be 16-bit.
  Scope widened() const { return {module_, prefix_, acc_type(type_)}; }

  bool frozen() const { return module_->is_frozen(prefix_); }
  /// Whether a norm here uses and tracks each batch's statistics.
  bool training() const { return module_->training && !module_->norms_frozen && !frozen(); }

  const Device& device() const { return module_->options.device; }

  /// Random numbers that depend on the module's seed and on this place alone.
  Random generator() const {
    Random random(module_->options.seed);
    for (const unsigned char letter : prefix_) random = random.fork(letter);
    return random;
  }

  /// A weight that starts at `value`.
  AnyTensor constant(std::string_view name, const Shape& shape, double value) const {
    return add(name, detail::filled(device(), acc_type(type_), shape, value), false);
  }

  /// A weight that starts uniform within 1 / sqrt(fan_in) of zero, as PyTorch's layers do.
  [[gnu::noinline]] AnyTensor random(std::string_view name, const Shape& shape, Index fan_in,
                                     bool is_conv_weight = false) const {
    if (module_->options.deferred && shape.rank() > 1)
      return add(
          {text(prefix_, name), AnyTensor(detail::output(device(), type_, shape)).with_gradient(), {}, is_conv_weight});
    if (!module_->options.random_weights)
      return add(name, View::allocate(device(), acc_type(type_), shape), is_conv_weight);
    Random generator = Random(module_->options.seed).fork(module_->tensors.size());
    const double bound = 1 / std::sqrt(double(fan_in));
    const View values = Tensor<float>::uniform(shape, generator, -bound, bound, device()).view();
    return add(name, type_ == DType::float64 ? detail::copied(values, type_) : values, is_conv_weight);
  }

  /// A wide tensor that is saved with the weights but not trained.
  [[gnu::noinline]] AnyTensor statistic(std::string_view name, const Shape& shape, double value) const {
    return add({text(prefix_, name), AnyTensor::full(shape, value, device(), acc_type(type_))});
  }

 private:
  [[gnu::noinline]] AnyTensor add(std::string_view name, const View& exact, bool is_conv_weight) const {
    const bool narrow = type_ != exact.dtype();
    return add({text(prefix_, name), AnyTensor(narrow ? detail::copied(exact, type_) : exact).with_gradient(),
                narrow && module_->options.masters ? AnyTensor(exact) : AnyTensor(), is_conv_weight});
  }

  [[gnu::noinline]] AnyTensor add(Parameter parameter) const {
    for (const Parameter& other : module_->tensors) {
      require(other.name != parameter.name, "a module has two tensors named ", other.name);
    }
    return module_->tensors.emplace_back(std::move(parameter)).value;
  }

  std::shared_ptr<detail::ModuleState> module_;
  std::string prefix_;
  DType type_;
};

/// The base of a network. It owns the tensors of the layers made from its scopes; copies share them.
class Module {
 public:
  explicit Module(const ModuleOptions& options = {})
      : module_(std::make_shared<detail::ModuleState>(detail::ModuleState{options})) {
    require(is_floating(options.type), "a module needs a floating type, not ", options.type);
  }

  Scope scope() const { return {module_, "", dtype()}; }
  Scope scope(std::string_view name) const { return scope() / name; }

  const Device& device() const { return module_->options.device; }
  DType dtype() const { return module_->options.type; }

  /// In training, batch norm uses and tracks each batch's statistics. A new module is in evaluation mode.
  void train(bool on = true) { module_->training = on; }
  void eval() { train(false); }
  bool training() const { return module_->training; }

  /// Batch norms keep to their running statistics in training too. Their scales and shifts still learn.
  void freeze_norms(bool on = true) { module_->norms_frozen = on; }
  /// Leaves one part, such as "encoder", out of `parameters()`, and keeps its statistics. It replaces any earlier one.
  void freeze(std::string_view part) {
    const std::string prefix = text(part, ".");
    bool found = false;
    for (const Parameter& tensor : state()) found = found || tensor.name.starts_with(prefix);
    require(found, "freeze: the module has no part named '", part, "'");
    module_->frozen = prefix;
  }

  /// Weights and statistics, in the order they were made.
  const std::vector<Parameter>& state() const { return module_->tensors; }

  /// The weights to train.
  std::vector<Parameter> parameters() const {
    std::vector<Parameter> weights = state();
    std::erase_if(weights, [&](const Parameter& tensor) {
      return !tensor.value.tracks_gradient() || module_->is_frozen(tensor.name);
    });
    return weights;
  }

  /// Frozen weights count too.
  Index parameter_count() const {
    Index count = 0;
    for (const Parameter& tensor : state()) count += tensor.value.tracks_gradient() ? tensor.value.size() : 0;
    return count;
  }

 private:
  std::shared_ptr<detail::ModuleState> module_;
};

}  // namespace graphdepth
