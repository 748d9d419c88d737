#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "graphdepth/backend/cuda/api.hpp"

namespace graphdepth::cuda {

/// The tag by which cuDNN knows an attribute's C++ type.
constexpr auto tag_of(std::int64_t /*value*/) { return CUDNN_TYPE_INT64; }
constexpr auto tag_of(bool /*value*/) { return CUDNN_TYPE_BOOLEAN; }
constexpr auto tag_of(float /*value*/) { return CUDNN_TYPE_FLOAT; }
constexpr auto tag_of(void* /*value*/) { return CUDNN_TYPE_VOID_PTR; }
constexpr auto tag_of(cudnnHandle_t /*value*/) { return CUDNN_TYPE_HANDLE; }
constexpr auto tag_of(cudnnDataType_t /*value*/) { return CUDNN_TYPE_DATA_TYPE; }
constexpr auto tag_of(cudnnConvolutionMode_t /*value*/) { return CUDNN_TYPE_CONVOLUTION_MODE; }
constexpr auto tag_of(cudnnPointwiseMode_t /*value*/) { return CUDNN_TYPE_POINTWISE_MODE; }
constexpr auto tag_of(cudnnBackendHeurMode_t /*value*/) { return CUDNN_TYPE_HEUR_MODE; }
constexpr auto tag_of(cudnnBackendNumericalNote_t /*value*/) { return CUDNN_TYPE_NUMERICAL_NOTE; }
constexpr auto tag_of(cudnnBackendBehaviorNote_t /*value*/) { return CUDNN_TYPE_BEHAVIOR_NOTE; }

/// A shared handle to an object of cuDNN's graph API. It keeps alive the objects that it was made from.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type) { api.cudnnBackendCreateDescriptor(type, &state_->handle); }

  cudnnBackendDescriptor_t get() const { return state_->handle; }

  template <class T>
  Descriptor& set(Name name, T value) {
    api.cudnnBackendSetAttribute(get(), name, tag_of(value), 1, &value);
    return *this;
  }

  template <class T>
  Descriptor& set_all(Name name, const std::vector<T>& values) {
    api.cudnnBackendSetAttribute(get(), name, tag_of(T{}), std::ssize(values), values.data());
    return *this;
  }

  Descriptor& link(Name name, const std::vector<Descriptor>& parts) {
    api.cudnnBackendSetAttribute(get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(parts), handles(parts).data());
    state_->parts.insert(state_->parts.end(), parts.begin(), parts.end());
    return *this;
  }

  Descriptor& finalize() {
    api.cudnnBackendFinalize(get());
    return *this;
  }
  bool try_finalize() const { return api.cudnnBackendFinalize.unchecked(get()) == CUDNN_STATUS_SUCCESS; }

  template <class T>
  std::vector<T> read(Name name, std::int64_t max_count = 32) const {
    std::vector<T> values(max_count);
    values.resize(fetch(name, tag_of(T{}), max_count, values.data()));
    return values;
  }

  /// cuDNN writes these into descriptors that the caller has made.
  std::vector<Descriptor> read_parts(Name name, cudnnBackendDescriptorType_t type, std::int64_t max_count) const {
    std::vector<Descriptor> parts;
    while (std::ssize(parts) < max_count) parts.emplace_back(type).state_->parts.push_back(*this);
    parts.erase(parts.begin() + fetch(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, max_count, handles(parts).data()),
                parts.end());
    return parts;
  }

 private:
  struct State {
    cudnnBackendDescriptor_t handle = nullptr;
    std::vector<Descriptor> parts;
    ~State() {
      if (handle != nullptr) api.cudnnBackendDestroyDescriptor.unchecked(handle);
    }
  };

  static std::vector<cudnnBackendDescriptor_t> handles(const std::vector<Descriptor>& descriptors) {
    std::vector<cudnnBackendDescriptor_t> all(descriptors.size());
    std::transform(descriptors.begin(), descriptors.end(), all.begin(),
                   [](const Descriptor& one) { return one.get(); });
    return all;
  }

  std::int64_t fetch(Name name, cudnnBackendAttributeType_t tag, std::int64_t max_count, void* values) const {
    std::int64_t count = 0;
    api.cudnnBackendGetAttribute(get(), name, tag, max_count, &count, values);
    return std::min(count, max_count);
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace graphdepth::cuda
