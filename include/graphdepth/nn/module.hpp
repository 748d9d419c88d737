#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "graphdepth/nn/module_registry.hpp"
#include "graphdepth/nn/scope.hpp"

namespace graphdepth {

/// The base of a network. It owns the tensors of the layers and submodules made from its scopes; copies share them.
class Module {
 public:
  explicit Module(const ModuleOptions& options = {})
      : module_(std::make_shared<detail::ModuleState>(detail::ModuleState{options})) {
    require(is_floating(options.type), "a module needs a floating type, not ", options.type);
  }
  /// A submodule, which follows its parent's mode and lists its tensors there too. It is implicit so that a network
  /// with no constructor of its own can be made as `Inner inner{scope("inner")}`.
  Module(const Scope& place) : module_(place.add_submodule()) {}
  Module(const Module& other) : module_(other.module_) { registry().add_copy(module_, other.module_); }
  Module& operator=(const Module&) = default;
  ~Module() { registry().remove(module_); }

  Scope scope(this const auto& self) {
    const Module& module = located(self);
    return {module.module_, "", module.dtype()};
  }
  Scope scope(this const auto& self, std::string_view name) { return located(self).scope() / name; }

  const Device& device() const { return module_->options.device; }
  DType dtype() const { return module_->options.type; }

  /// In training, dropout is on, and batch norm uses and tracks each batch's statistics. A new module is in evaluation
  /// mode.
  void train(this auto& self, bool on = true) { checked(self).set_flag(&detail::ModuleState::training, on); }
  void eval(this auto& self) { checked(self).set_flag(&detail::ModuleState::training, false); }
  bool training() const { return module_->training; }

  /// Batch norms keep to their running statistics in training too. Their scales and shifts still learn.
  void freeze_norms(bool on = true) { module_->set_flag(&detail::ModuleState::norms_frozen, on); }
  /// The weights of a part, such as "encoder" or "head.bias", lose their gradients, get no more and are left out of
  /// `parameters()`. Its norms keep their statistics. Other parts stay as they are.
  void freeze(std::string_view part) { set_frozen(part, true); }
  void unfreeze(std::string_view part) { set_frozen(part, false); }

  /// Weights and buffers, in the order they were made.
  const std::vector<Parameter>& state(this const auto& self) { return checked(self).tensors; }
  /// The states of the dropout layers' random generators, which a checkpoint needs and a weight file does not.
  const std::vector<Parameter>& generators(this const auto& self) { return checked(self).generators; }

  /// The weights to train.
  std::vector<Parameter> parameters(this const auto& self) {
    std::vector<Parameter> weights = checked(self).tensors;
    std::erase_if(weights, [](const Parameter& tensor) { return !detail::takes_gradient(tensor.value.node()); });
    return weights;
  }

  /// Those of a part, such as "encoder" or "head.bias", under their full names.
  std::vector<Parameter> parameters(this const auto& self, std::string_view part) {
    const auto is_elsewhere = [&](const Parameter& tensor) { return !is_in_part(tensor.name, part); };
    require(!std::ranges::all_of(checked(self).tensors, is_elsewhere), "parameters: the module has no part named '",
            part, "'");
    std::vector<Parameter> weights = located(self).parameters();
    std::erase_if(weights, is_elsewhere);
    return weights;
  }

  /// Frozen weights count too.
  Index parameter_count(this const auto& self) {
    Index count = 0;
    for (const Parameter& tensor : checked(self).tensors)
      count += tensor.value.tracks_gradient() ? tensor.value.size() : 0;
    return count;
  }

 private:
  static detail::ModuleRegistry& registry() { return detail::ModuleRegistry::instance(); }

  /// Only the caller's type tells how far a network extends. A plain `Module` is a bag of weights, not a network.
  template <class Self>
  static const Module& located(const Self& self) {
    const auto& module = (const Module&)self;  // Unlike static_cast, this reaches a private base.
    if constexpr (!std::is_same_v<Self, Module>) registry().add(module.module_, std::addressof(self), sizeof self);
    return module;
  }

  static detail::ModuleState& checked(const auto& self) {
    const Module& module = located(self);
    registry().check_members(module.module_);
    return *module.module_;
  }

  static bool is_in_part(std::string_view name, std::string_view part) {
    return name.starts_with(part) && (name.size() == part.size() || name[part.size()] == '.');
  }

  void set_frozen(std::string_view part, bool frozen) {
    bool found = false;
    for (const Parameter& tensor : checked(*this).tensors) {
      if (!is_in_part(tensor.name, part)) continue;
      found = true;
      if (!tensor.value.tracks_gradient()) continue;
      tensor.value.node()->is_frozen = frozen;
      if (frozen) tensor.value.clear_gradient();
    }
    require(found, frozen ? "freeze" : "unfreeze", ": the module has no part named '", part, "'");
    module_->set_frozen(text(part, "."), frozen);
  }

  std::shared_ptr<detail::ModuleState> module_;
};

}  // namespace graphdepth
