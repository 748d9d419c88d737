#pragma once

#include <functional>
#include <list>
#include <memory>
#include <tuple>
#include <typeindex>
#include <utility>
#include <vector>

#include "graphdepth/compile/autocast.hpp"
#include "graphdepth/compile/leaves.hpp"
#include "graphdepth/compile/program_cache.hpp"

namespace graphdepth {

struct CompileOptions {
  Precision precision = Precision::float32;  ///< Of the float32 layers. Those of another type keep it.
  Index cache_size = 8;                      ///< How many programs are kept, each for one set of shapes.
};

namespace detail {

/// A program copies an argument that it writes, so it would miss a second path to the same values.
inline void check_aliases(const Program& program, const std::vector<AnyTensor>& arguments, std::size_t number) {
  const View& argument = arguments[number].view();
  const auto is_same = [&](const AnyTensor& other) { return other.view().storage() == argument.storage(); };
  const bool is_shared = program.writes_input(number)
                             ? program.captures(argument) || std::ranges::count_if(arguments, is_same) > 1
                             : program.has_as_state(argument);
  require(!is_shared, "compile: the function writes in place to a tensor of shape ", argument.shape(),
          " that it also gets as another argument or a capture; clone() one of them");
}

/// Runs a program as a function, whose results are the caller's own.
[[gnu::noinline]] inline std::vector<AnyTensor> call_program(Program& program,
                                                             const std::vector<AnyTensor>& arguments) {
  std::list<ScopedValue<std::shared_ptr<void>>> borrowed;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    check_aliases(program, arguments, i);
    const View& input = program.input(i).view();
    // A CUDA graph holds addresses, but the CPU can read an argument where it lies.
    if (input.device().memory().is_host() && !program.writes_input(i)) {
      const View values = readable(arguments[i].view());
      borrowed.emplace_back(input.storage()->memory, std::shared_ptr<void>(values.storage()->memory, values.data()));
    } else {
      launch(op::Copy{arguments[i].view(), input});
    }
  }
  std::vector<AnyTensor> results;
  for (const AnyTensor& result : program.run()) results.emplace_back(copied(result.view(), result.dtype()));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (program.writes_input(i)) arguments[i].copy_from(program.input(i));
  }
  return results;
}

/// A function's result with its tensors taken out.
template <class Result>
struct ResultStructure {
  Result blank;
  std::vector<bool> is_defined{};

  std::vector<AnyTensor> take_tensors() {
    std::vector<AnyTensor> tensors;
    for_each_tensor(blank, [&](AnyTensor& tensor) {
      is_defined.push_back(tensor.defined());
      if (tensor.defined()) tensors.push_back(std::exchange(tensor, AnyTensor()));
    });
    return tensors;
  }

  Result filled_with(const std::vector<AnyTensor>& tensors) const {
    Result result = blank;
    auto next = tensors.begin();
    auto defined = is_defined.begin();
    for_each_tensor(result, [&](AnyTensor& tensor) { tensor = *defined++ ? *next++ : AnyTensor(); });
    return result;
  }
};

}  // namespace detail

/// What `compile` gives. Copies share their programs, and any number of threads may call at once.
template <class Function>
class Compiled {
 public:
  explicit Compiled(Function function, const CompileOptions& options = {})
      : function_(std::make_shared<Function>(std::move(function))),
        programs_(std::make_shared<detail::ProgramCache>(detail::Lowering{options.precision, &detail::Autocast::apply},
                                                         options.cache_size, false)) {
    require(options.cache_size > 0, "compile: CompileOptions::cache_size must be at least 1, not ", options.cache_size);
  }

  /// The tensors among the arguments are the program's inputs. It is traced for their shapes and types, and for the
  /// values of all other arguments, such as a `Graph`.
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    using namespace detail;
    using Result = std::decay_t<std::invoke_result_t<const Function&, const Arguments&...>>;
    using Structure = ResultStructure<Result>;
    static_assert(!std::is_void_v<Result>, "compile: the function must return its results");
    if (thread_state.trace != nullptr) return Result(std::invoke(*function_, arguments...));

    std::tuple<std::decay_t<const Arguments>...> nested(arguments...);
    std::vector<AnyTensor> tensors;
    std::vector<StaticArgument> statics;
    statics.push_back(StaticArgument::of(std::type_index(typeid(nested))));
    for_each_leaf(
        nested,
        [&](const AnyTensor& tensor) {
          if (tensor.defined()) return tensors.push_back(tensor);
          statics.push_back(StaticArgument::of(std::pair(tensors.size(), nullptr)));
        },
        [&](const auto& other) { statics.push_back(StaticArgument::of(other)); });

    std::shared_ptr<Structure> traced;
    const auto forward = [&](const std::vector<AnyTensor>& inputs) {
      auto symbolic = nested;
      auto next = inputs.begin();
      for_each_tensor(symbolic, [&](AnyTensor& tensor) { tensor = tensor.defined() ? *next++ : AnyTensor(); });
      traced = std::make_shared<Structure>(std::apply(*function_, std::as_const(symbolic)));
      return traced->take_tensors();
    };
    ProgramCache::Lease lease = programs_->acquire(forward, signature_of(tensors, std::move(statics)));
    if (traced) lease->structure = traced;
    return static_cast<const Structure*>(lease->structure.get())->filled_with(call_program(lease->program, tensors));
  }

  /// Traces afresh from now on, after a change that it cannot see, such as to a captured number.
  void reset() const { programs_->clear(); }

  /// How many times it has been traced.
  Index traces() const { return programs_->traces(); }

 private:
  static detail::CallSignature signature_of(const std::vector<AnyTensor>& tensors,
                                            std::vector<detail::StaticArgument> statics) {
    require(!tensors.empty(), "compile: the function needs a tensor among its arguments");
    detail::CallSignature signature{.device = tensors[0].device(), .statics = std::move(statics)};
    for (const AnyTensor& tensor : tensors) {
      require(tensor.device() == signature.device, "compile: got arguments on both ", signature.device, " and ",
              tensor.device(), "; move them together with to_device");
      signature.inputs.push_back({tensor.shape(), tensor.dtype()});
    }
    return signature;
  }

  std::shared_ptr<const Function> function_;
  std::shared_ptr<detail::ProgramCache> programs_;
};

/// A function or module for inference, with its layers fused, its memory planned and, on a GPU, its launches in a CUDA
/// graph. It is traced when it is first called, and again for new shapes and after its weights change.
template <class Function>
Compiled<Function> compile(Function function, const CompileOptions& options = {}) {
  return Compiled<Function>(std::move(function), options);
}

}  // namespace graphdepth
