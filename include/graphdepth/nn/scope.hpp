#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graphdepth/tensor/autograd.hpp"

namespace graphdepth {

/// A named tensor of a module: a weight to train, or a buffer such as a running mean.
struct Parameter {
  std::string name;
  AnyTensor value;              ///< What the layer computes with. A weight tracks its gradient.
  AnyTensor master{};           ///< Beside a 16-bit value: the float32 weights that it is rounded from.
  bool is_conv_weight = false;  ///< [outputs, rows, columns, inputs] here, and in PyTorch's order in files.
  AnyTensor fallback{};         ///< If defined, a file may lack this tensor, which then takes these values.

  AnyTensor full_precision() const { return master.defined() ? master : value.detach(); }

  [[gnu::noinline]] void assign(const AnyTensor& values) const {
    require(values.shape() == value.shape(), name, " has shape ", value.shape(), " but got ", values.shape());
    full_precision().copy_from(values.detach());
    if (master.defined()) value.copy_from(master);
  }
};

struct ModuleOptions {
  Device device = cpu_device();
  DType type = DType::float32;  ///< Of activations and most weights. Norms and master weights are at least float32.
  std::uint64_t seed = 0;
  bool random_weights = true;  ///< Turn it off to save time when every weight is about to be loaded.
  bool masters = true;    ///< Turn it off to save two thirds of the memory of a 16-bit module that will not be trained.
  bool deferred = false;  ///< For `Predictor`: a layer's matrix gets no memory until a program loads it.
};

namespace detail {

/// What the copies of a module, and its scopes, share.
struct ModuleState {
  struct FreezeRule {
    std::string prefix;
    bool frozen;
  };

  ModuleOptions options;
  std::vector<Parameter> tensors{}, generators{};  ///< Those of the submodules too.
  bool training = false, norms_frozen = false;
  std::vector<FreezeRule> freeze_rules{};  ///< The last one that matches a name decides.
  std::weak_ptr<ModuleState> parent{};
  std::string prefix_in_parent{};
  std::vector<std::shared_ptr<ModuleState>> children{};

  bool is_frozen(std::string_view prefix) const {
    bool frozen = false;
    for (const FreezeRule& rule : freeze_rules) frozen = prefix.starts_with(rule.prefix) ? rule.frozen : frozen;
    return frozen;
  }

  void set_frozen(const std::string& prefix, bool frozen) {
    std::erase_if(freeze_rules, [&](const FreezeRule& rule) { return rule.prefix.starts_with(prefix); });
    freeze_rules.push_back({prefix, frozen});
    for (const auto& child : children) {
      if (child->prefix_in_parent.starts_with(prefix)) {
        child->set_frozen("", frozen);
      } else if (prefix.starts_with(child->prefix_in_parent)) {
        child->set_frozen(prefix.substr(child->prefix_in_parent.size()), frozen);
      }
    }
  }

  void set_flag(bool ModuleState::* flag, bool on) {
    this->*flag = on;
    for (const auto& child : children) child->set_flag(flag, on);
  }

  /// Adds the tensor to one list of this module, and of each module above it under its longer name.
  [[gnu::noinline]] void add(std::vector<Parameter> ModuleState::* list, Parameter tensor) {
    for (const Parameter& other : this->*list) {
      require(other.name != tensor.name, "a module has two tensors named ", other.name);
    }
    (this->*list).push_back(tensor);
    tensor.name.insert(0, prefix_in_parent);
    if (const auto above = parent.lock()) above->add(list, std::move(tensor));
  }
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
  /// Whether the module is in training mode, whatever is frozen. Dropout follows this.
  bool in_training_mode() const { return module_->training; }
  /// Whether a norm here uses and tracks each batch's statistics.
  bool updates_statistics() const { return in_training_mode() && !module_->norms_frozen && !frozen(); }

  const Device& device() const { return module_->options.device; }

  /// Random numbers that depend on the module's seed and on this place alone.
  Random generator() const {
    Random random(module_->options.seed);
    for (const unsigned char letter : prefix_) random = random.fork(letter);
    return random;
  }

  /// The state of `generator()` on the device, as an int64 scalar that `Module::generators` lists.
  AnyTensor generator_state() const {
    const auto start = Tensor<std::int64_t>::from({}, {std::int64_t(generator().bits())}, device());
    const AnyTensor state(detail::copied(start.view(), DType::int64));
    const std::string name = text(prefix_, "generator", module_->generators.size());
    module_->add(&detail::ModuleState::generators, {.name = name, .value = state, .fallback = start});
    return state;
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

  /// A weight that starts with the values of a tensor on any device.
  AnyTensor parameter(std::string_view name, const AnyTensor& values) const {
    return add(name, detail::copied(AnyTensor::moved(values.view(), device()), acc_type(type_)), false);
  }

  /// A buffer: a tensor of at least float32 that is saved with the weights but not trained.
  [[gnu::noinline]] AnyTensor statistic(std::string_view name, const Shape& shape, double value) const {
    return add({text(prefix_, name), AnyTensor::full(shape, value, device(), acc_type(type_))});
  }

 private:
  friend class Module;

  /// The state of a module that lives at this place, and starts in its parent's mode.
  std::shared_ptr<detail::ModuleState> add_submodule() const {
    const auto child = std::make_shared<detail::ModuleState>(detail::ModuleState{.options = module_->options,
                                                                                 .training = module_->training,
                                                                                 .norms_frozen = module_->norms_frozen,
                                                                                 .parent = module_,
                                                                                 .prefix_in_parent = prefix_});
    child->options.type = type_;
    child->options.seed = generator().fork(module_->children.size()).bits();
    return module_->children.emplace_back(child);
  }

  [[gnu::noinline]] AnyTensor add(std::string_view name, const View& full_precision, bool is_conv_weight) const {
    const bool rounds = type_ != full_precision.dtype();
    return add({text(prefix_, name),
                AnyTensor(rounds ? detail::copied(full_precision, type_) : full_precision).with_gradient(),
                rounds && module_->options.masters ? AnyTensor(full_precision) : AnyTensor(), is_conv_weight});
  }

  [[gnu::noinline]] AnyTensor add(const Parameter& parameter) const {
    module_->add(&detail::ModuleState::tensors, parameter);
    return parameter.value;
  }

  std::shared_ptr<detail::ModuleState> module_;
  std::string prefix_;
  DType type_;
};

}  // namespace graphdepth
