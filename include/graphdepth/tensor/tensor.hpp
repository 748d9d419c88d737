#pragma once

#include <concepts>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "graphdepth/backend/cpu/device.hpp"
#include "graphdepth/backend/kernels/convert.hpp"
#include "graphdepth/core/random.hpp"
#include "graphdepth/tensor/tape.hpp"

namespace graphdepth {

template <class T>
concept Number = std::is_arithmetic_v<T>;

/// A tensor whose element type is known at run time. Copies share their values. Layers and operations take this or
/// a `Tensor<T>`, and give back the kind they got.
class AnyTensor {
 public:
  AnyTensor() = default;
  explicit AnyTensor(View view, std::shared_ptr<detail::Node> node = nullptr)
      : view_(std::move(view)), node_(std::move(node)) {}
  [[gnu::noinline]] AnyTensor(const AnyTensor&) = default;
  [[gnu::noinline]] AnyTensor& operator=(const AnyTensor&) & = default;
  AnyTensor(AnyTensor&&) noexcept = default;
  [[gnu::noinline]] AnyTensor& operator=(AnyTensor&&) & noexcept = default;
  [[gnu::noinline]] ~AnyTensor() = default;

  /// Assigning to a variable rebinds it. Assigning to a temporary view, as in `x[0] = y`, writes its values.
  AnyTensor& operator=(const AnyTensor& source) && {  // NOLINT(bugprone-unhandled-self-assignment): it may overlap
    copy_from(source);
    return *this;
  }
  AnyTensor& operator=(Number auto value) && {
    fill(value);
    return *this;
  }

  /// tensor/indexing.hpp defines the subscripts.
  template <class Self, class... Subscripts>
  decltype(auto) operator[](this const Self& self, const Subscripts&... subscripts) {
    return subscript(self, subscripts...);
  }

  static AnyTensor full(const Shape& shape, double value, const Device& device, DType type) {
    return AnyTensor(detail::filled(device, type, shape, value));
  }

  bool defined() const { return static_cast<bool>(view_); }
  const View& view() const { return view_; }
  const Shape& shape() const { return view_.shape(); }
  Index dim(Index axis) const { return view_.dim(axis); }
  int rank() const { return view_.rank(); }
  Index size() const { return view_.size(); }
  DType dtype() const { return view_.dtype(); }
  const Device& device() const { return view_.device(); }

  /// Overwrites the values, which every view of them sees. `source` broadcasts, and may have any type and device.
  [[gnu::noinline]] void copy_from(const AnyTensor& source) const {
    require(!(detail::takes_gradient(source.node_) && detail::thread_state.records_gradients),
            "copy_from: a gradient cannot flow through a write in place; detach() the source, or use concat or where");
    View from = source.view_;
    if (from.storage() == view_.storage()) from = detail::copied(from, from.dtype());
    from = moved(from, device()).broadcast(shape());
    detail::launch(op::Copy{from, written(from.storage()->is_symbolic)});
  }
  void fill(double value) const { copy_from(full({}, value, device(), dtype())); }
  /// Exact for integers that a double cannot hold, too.
  void fill(std::integral auto value) const {
    constexpr std::int64_t max_int64 = std::numeric_limits<std::int64_t>::max();
    constexpr std::int64_t max_exact = std::int64_t{1} << 53;
    const std::int64_t whole = std::cmp_less(+value, max_int64) ? static_cast<std::int64_t>(value) : max_int64;
    if (dtype() != DType::int64 || (whole >= -max_exact && whole <= max_exact)) return fill(static_cast<double>(value));
    copy_from(AnyTensor(detail::uploaded(device(), DType::int64, {}, &whole)));
  }

  bool tracks_gradient() const { return node_ != nullptr; }
  /// The same values, as an input whose gradient `backward` collects.
  AnyTensor with_gradient() const { return AnyTensor(view_, detail::make_node(view_)); }
  /// The same values, cut off from the tape.
  AnyTensor detach() const { return AnyTensor(view_); }

  /// Adds this scalar's gradient to each input made by `with_gradient`, releasing the tape as it goes.
  void backward() const {
    require(size() == 1, "backward: wants one value, or a seed, but got shape ", shape());
    detail::backward(node_, detail::filled(device(), dtype(), shape(), 1));
  }
  void backward(const AnyTensor& seed) const { detail::backward(node_, detail::copied(seed.view_, seed.dtype())); }

  /// Undefined until `backward` has reached this input.
  AnyTensor gradient() const {
    require(node_ && node_->is_leaf, "gradient: only a tensor made by with_gradient() collects one");
    return AnyTensor(node_->gradient);
  }
  void clear_gradient() const {
    if (node_) node_->gradient = {};
  }

  const std::shared_ptr<detail::Node>& node() const { return node_; }

  /// The values of `view` on `device`: itself if it is there already.
  [[gnu::noinline]] static View moved(const View& view, const Device& device) {
    if (view.device() == device) return view;
    if (view.device().memory().is_host()) {
      return detail::uploaded(device, view.dtype(), view.shape(), detail::readable(view).data());
    }
    std::vector<std::byte> bytes(view.bytes());
    detail::download(bytes.data(), view);
    return detail::uploaded(device, view.dtype(), view.shape(), bytes.data());
  }

  /// The view, for a write in place.
  const View& written(bool source_is_symbolic = false) const {
    for (int axis = 0; axis < rank(); ++axis) {
      require(view_.strides()[axis] != 0 || dim(axis) <= 1 || size() == 0,
              "cannot write into a broadcast tensor, whose elements overlap; clone() it first");
    }
    if (auto* const observer = detail::thread_state.trace_observer) observer->on_write(view_, source_is_symbolic);
    if (!view_.storage()->is_symbolic) view_.storage()->version = next_version();
    return view_;
  }

 private:
  View view_;
  std::shared_ptr<detail::Node> node_;
};

/// A tensor of `T`: a thin, checked handle.
template <Element T>
class Tensor : public AnyTensor {
 public:
  using value_type = T;

  Tensor() = default;
  explicit Tensor(AnyTensor tensor) : AnyTensor(std::move(tensor)) {
    if (defined()) require(dtype() == dtype_of<T>, "wanted a tensor of ", dtype_of<T>, " but got ", dtype());
  }
  explicit Tensor(View values) : Tensor(AnyTensor(std::move(values))) {}
  /// Implicit from an `AnyTensor` alone, so that mixing two known types still does not compile.
  template <std::same_as<AnyTensor> Any>
  Tensor(const Any& tensor) : Tensor(AnyTensor(tensor)) {}
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;
  ~Tensor() = default;

  Tensor& operator=(const AnyTensor& source) && {
    copy_from(source);
    return *this;
  }
  Tensor& operator=(Number auto value) && {
    fill(value);
    return *this;
  }

  /// Uninitialised.
  static Tensor empty(const Shape& shape, const Device& device = cpu_device()) {
    return Tensor(View::allocate(device, dtype_of<T>, shape));
  }
  static Tensor full(const Shape& shape, T value, const Device& device = cpu_device()) {
    if constexpr (Floating<T>) return Tensor(AnyTensor::full(shape, AccType<T>(value), device, dtype_of<T>));
    return Tensor(detail::copied(from({}, {value}, device).view().broadcast(shape), dtype_of<T>));
  }
  static Tensor zeros(const Shape& shape, const Device& device = cpu_device()) { return full(shape, T(0), device); }
  static Tensor ones(const Shape& shape, const Device& device = cpu_device()) { return full(shape, T(1), device); }

  /// A copy of `values`, in row-major order.
  static Tensor from(const Shape& shape, std::span<const T> values, const Device& device = cpu_device()) {
    Tensor tensor = empty(shape, device);
    tensor.copy_from(values);
    return tensor;
  }
  static Tensor from(const Shape& shape, std::initializer_list<T> values, const Device& device = cpu_device()) {
    return from(shape, std::span<const T>(values), device);
  }

  /// Element i, in row-major order, is `value_at(i)`.
  template <std::invocable<Index> Generator>
  static Tensor generate(const Shape& shape, Generator value_at, const Device& device = cpu_device()) {
    const Index count = shape.elements();
    const auto write = [&](T* values) {
      for (Index i = 0; i < count; ++i) values[i] = static_cast<T>(value_at(i));
    };
    if (!device.memory().is_host()) {
      const auto values = std::make_unique_for_overwrite<T[]>(count);
      write(values.get());
      return from(shape, std::span<const T>(values.get(), count), device);
    }
    Tensor tensor = empty(shape, device);
    write(tensor.view().template data<T>());
    return tensor;
  }
  /// The same on every device.
  static Tensor uniform(const Shape& shape, Random& random, double low = 0, double high = 1,
                        const Device& device = cpu_device()) {
    const auto draw = [&](Index) { return kernels::convert<T>(random.uniform(low, high)); };
    return generate(shape, draw, device);
  }
  /// The same on every device, to within rounding.
  static Tensor normal(const Shape& shape, Random& random, const Device& device = cpu_device()) {
    if (std::same_as<T, double> || !device.can_train()) {
      return generate(shape, [&](Index) { return kernels::convert<T>(random.normal()); }, device);
    }
    const std::uint64_t seed = random.state();
    const View y = detail::output(device, DType::float32, shape);
    detail::launch(op::RandomNormal{detail::uploaded(device, DType::int64, {}, &seed), y});
    random.discard(2 * y.size());
    return Tensor(std::same_as<T, float> ? y : detail::copied(y, dtype_of<T>));
  }

  using AnyTensor::copy_from;
  void copy_from(std::span<const T> values) const {
    require(std::ssize(values) == size(), "shape ", shape(), " holds ", size(), " values, not ", values.size());
    if (detail::thread_state.trace == nullptr) return detail::upload(written(), values.data());
    copy_from(AnyTensor(detail::uploaded(device(), dtype(), shape(), values.data())));  // A trace records no upload.
  }

  /// The values in row-major order.
  std::vector<T> to_vector() const {
    std::vector<std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>> values(size());
    detail::download(values.data(), view());
    if constexpr (std::same_as<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }
  T item() const {
    require(size() == 1, "item: wants one value but got shape ", shape());
    return to_vector()[0];
  }
  T at(const Shape& position) const {
    require(position.rank() == rank(), "at: position ", position, " does not fit shape ", shape());
    View element = view();
    for (int axis = 0; axis < rank(); ++axis) element = element.sliced(axis, position[axis], position[axis] + 1);
    return Tensor(element).item();
  }

  Tensor with_gradient() const { return Tensor(AnyTensor::with_gradient()); }
  Tensor detach() const { return Tensor(AnyTensor::detach()); }
  Tensor gradient() const { return Tensor(AnyTensor::gradient()); }
};

/// `AnyTensor` or a `Tensor<T>`.
template <class X>
concept TensorLike = std::derived_from<X, AnyTensor>;

template <class X>
concept IntegralTensor = TensorLike<X> && std::integral<typename X::value_type>;

/// `Tensor<T>` if X is known to hold bools or integers, else X.
template <class X, class T>
using FloatingOr = std::conditional_t<IntegralTensor<X>, Tensor<T>, X>;

template <TensorLike X>
X full_like(const X& x, double value) {
  return X(AnyTensor::full(x.shape(), value, x.device(), x.dtype()));
}

namespace detail {

/// Checks that an operation's operands hold one floating type. An undefined `other` is an absent operand.
[[gnu::noinline]] inline void check_types(const char* name, const AnyTensor& x, const AnyTensor& other = {}) {
  require(is_floating(x.dtype()), name, ": wants floating values but got ", x.dtype(), "; cast them first");
  if (!other.defined()) return;
  require(other.dtype() == x.dtype(), name, ": got both ", x.dtype(), " and ", other.dtype(), "; cast one of them");
}

}  // namespace detail
}  // namespace graphdepth
