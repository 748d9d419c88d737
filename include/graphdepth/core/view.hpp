#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "graphdepth/core/scalar.hpp"
#include "graphdepth/core/shape.hpp"
#include "graphdepth/core/storage.hpp"

namespace graphdepth {

/// A typed, strided window on storage: what back ends compute on. A default view stands for an absent operand.
// The members stay out of line because every operation copies views, and inlining that doubles a program's size.
class View {
 public:
  View() = default;
  /// `strides` and `offset` count elements.
  [[gnu::noinline]] View(std::shared_ptr<Storage> storage, DType type, const Shape& shape, const Shape& strides,
                         Index offset)
      : layout_(std::make_shared<Layout>(Layout{std::move(storage), type, shape, strides, offset, shape.elements()})) {}
  [[gnu::noinline]] View(const View&) = default;
  [[gnu::noinline]] View& operator=(const View&) = default;
  View(View&&) noexcept = default;
  [[gnu::noinline]] View& operator=(View&&) noexcept = default;
  [[gnu::noinline]] ~View() = default;

  /// Contiguous, over `memory` if there is any yet.
  [[gnu::noinline]] static View over(std::shared_ptr<void> memory, const Device& device, DType type,
                                     const Shape& shape) {
    auto storage = std::make_shared<Storage>(Storage{device, shape.elements() * size_of(type), std::move(memory)});
    return {std::move(storage), type, shape, shape.packed_strides(), 0};
  }
  /// Contiguous and uninitialised.
  static View allocate(const Device& device, DType type, const Shape& shape) {
    return over(device.memory().allocate(shape.elements() * size_of(type)), device, type, shape);
  }
  /// Contiguous, over device memory that the caller owns and keeps alive.
  static View borrow(const void* data, const Device& device, DType type, const Shape& shape) {
    return over({std::shared_ptr<void>(), const_cast<void*>(data)}, device, type, shape);
  }

  explicit operator bool() const { return layout_ != nullptr; }
  const std::shared_ptr<Storage>& storage() const { return layout().storage; }
  const Device& device() const { return storage()->device; }
  DType dtype() const { return layout().type; }
  const Shape& shape() const { return layout().shape; }
  const Shape& strides() const { return layout().strides; }
  Index offset() const { return layout().offset; }
  Index size() const { return layout().size; }
  Index bytes() const { return size() * size_of(dtype()); }
  int rank() const { return shape().rank(); }
  Index dim(Index axis) const { return shape()[axis]; }
  /// The size of all axes but the last: pixels of a feature map, nodes of a graph.
  Index rows() const { return shape().elements(0, rank() - 1); }

  /// The first element, in the device's memory; null for an absent view.
  template <class T = void>
  T* data() const {
    return static_cast<T*>(address());
  }

  [[gnu::noinline]] bool is_contiguous() const {
    for (int axis = 0; axis < rank() && size() > 0; ++axis) {
      if (dim(axis) != 1 && strides()[axis] != shape().elements(axis + 1)) return false;
    }
    return true;
  }

  /// Whether no other view sees this storage, so that it may be overwritten.
  bool is_sole_owner() const { return layout_.use_count() == 1 && storage().use_count() == 1; }
  /// This handle's fraction of the storage. The fractions of all handles to one storage add up to 1.
  double ownership() const { return 1 / (double(layout_.use_count()) * double(storage().use_count())); }

  /// Other elements of the same storage, starting `skip` elements after this view's first.
  View restrided(const Shape& shape, const Shape& strides, Index skip = 0) const {
    return {storage(), dtype(), shape, strides, offset() + skip};
  }

  [[gnu::noinline]] View reshaped(const Shape& to) const {
    require(to.elements() == size() && is_contiguous(), "reshape: cannot see ", shape(), " as ", to);
    return restrided(to, to.packed_strides());
  }

  [[gnu::noinline]] View sliced(Index axis, Index begin, Index end, Index step = 1) const {
    require(0 <= begin && begin <= end && end <= dim(axis) && step > 0, "slice: ", begin, " to ", end, " in steps of ",
            step, " does not fit axis ", axis, " of ", shape());
    const Index stride = strides()[axis];
    return restrided(shape().with(axis, ceil_div(end - begin, step)), strides().with(axis, stride * step),
                     begin < end ? begin * stride : 0);
  }

  [[gnu::noinline]] View permuted(const Shape& axes) const {
    Shape sizes;
    Shape steps;
    unsigned seen = 0;
    for (const Index axis : axes) {
      seen |= 1U << shape().axis(axis);
      sizes.push_back(dim(axis));
      steps.push_back(strides()[axis]);
    }
    require(axes.rank() == rank() && seen + 1 == 1U << rank(), "permute: ", axes, " is not an order of the axes of ",
            shape());
    return restrided(sizes, steps);
  }

  /// Repeats axes of size one, and adds leading axes, with a stride of zero.
  [[gnu::noinline]] View broadcast(const Shape& to) const {
    if (to == shape()) return *this;
    require(to.rank() >= rank(), "cannot broadcast ", shape(), " to ", to);
    Shape steps;
    for (int axis = -to.rank(); axis < 0; ++axis) {
      const bool repeats = axis < -rank() || dim(axis) == 1;
      require(repeats || dim(axis) == to[axis], "cannot broadcast ", shape(), " to ", to);
      steps.push_back(repeats ? 0 : strides()[axis]);
    }
    return restrided(to, steps);
  }

 private:
  struct Layout {
    std::shared_ptr<Storage> storage;
    DType type;
    Shape shape, strides;
    Index offset, size;
  };

  const Layout& layout() const {
    if (!layout_) throw_absent();
    return *layout_;
  }
  [[noreturn, gnu::noinline]] static void throw_absent() { fail("this tensor is undefined: it holds no values"); }

  [[gnu::noinline]] void* address() const {
    if (!layout_ || !storage()->memory) return nullptr;
    return static_cast<std::byte*>(storage()->memory.get()) + offset() * size_of(dtype());
  }

  std::shared_ptr<const Layout> layout_;
};

}  // namespace graphdepth
