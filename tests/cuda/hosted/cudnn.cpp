// The real cuDNN plans, for a GPU's profile in place of a handle. Executing a plan follows cuDNN's own account of it,
// so sizes, strides, padding and wiring never come from the code under test.
#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <nlohmann/json.hpp>

#include "cuda/hosted/machine.hpp"
#include "graphdepth/backend/cpu/device.hpp"
#include "graphdepth/backend/cuda/cudnn_descriptor.hpp"

struct cudnnContext {
  int gpu;
  cudaStream_t stream = nullptr;
};

namespace graphdepth::hosted {
namespace {

using Json = nlohmann::json;
using Handle = cudnnBackendDescriptor_t;

Handle profile_of(const GpuProfile& gpu) {
  Json profile = Json::parse(R"({"driverVer": 13000, "cudaDeviceId": 0, "pciDeviceId": 0, "isTccDriver": 0,
    "supportCoopLaunch": 1, "warpSize": 32, "maxThreadsPerBlock": 1024, "regsPerBlock": 65536,
    "maxRegistersPerSM": 65536, "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535],
    "maxSharedMemoryPerBlock": 49152})");
  profile.update({{"deviceName", gpu.name},
                  {"deviceVer", gpu.architecture * 10},
                  {"multiProcessorCount", gpu.multiprocessors},
                  {"maxCtasPerSM", gpu.blocks_per_multiprocessor},
                  {"maxThreadsPerSM", gpu.threads_per_multiprocessor},
                  {"maxSharedMemoryPerBlockOptin", gpu.shared_kilobytes * 1024},
                  {"reservedSharedMemoryPerBlock", gpu.architecture >= 80 ? 1024 : 0},
                  {"totalGlobalMem", memory_bytes},
                  {"l2CacheSize", gpu.l2_kilobytes * 1024},
                  {"smClockRateKHz", gpu.megahertz * 1000},
                  {"memClockRateKHz", gpu.memory_megahertz * 1000},
                  {"memoryBusWidth", gpu.bus_bits}});
  const std::string json = profile.dump();
  Handle made = nullptr;
  cuda::api.cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &made);
  cuda::api.cudnnBackendSetAttribute(made, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                     std::ssize(json) + 1, json.c_str());
  cuda::api.cudnnBackendFinalize(made);
  return made;
}

/// What cannot be read back from a descriptor.
struct Notes {
  std::vector<Index> ids;
  std::vector<void*> pointers;
  void* workspace = nullptr;
  std::vector<cudnnBackendNumericalNote_t> numerics;
  bool fuses = false, offers_fusion = false;  ///< Of a graph, and of the heuristics for it.
  std::shared_ptr<const Json> graph;
};

struct Cudnn {
  cuda::Api real = cuda::api;
  std::array<Handle, profiles.size()> descriptors{};
  std::list<cudnnContext> handles;
  std::map<Handle, Notes> notes;
  bool fusing = true;
  int failures = 0;
};
Cudnn* cudnn;

cudnnStatus_t cudnn_call(const std::function<void()>& body) { return enforce(CUDNN_STATUS_BAD_PARAM, body); }

/// One execution of a plan's graph, on the CPU back end.
class Execution {
 public:
  Execution(std::shared_ptr<const Json> graph, const Notes& arguments, bool tensor_cores)
      : graph_(std::move(graph)), tensor_cores_(tensor_cores) {
    for (const Json& tensor : graph_->at("tensors")) {
      if (tensor.at("isVirtual")) continue;
      const std::string name = tensor.at("name");
      const auto given = std::find(arguments.ids.begin(), arguments.ids.end(), std::stol(name));
      require(given != arguments.ids.end(), "cuDNN is given no pointer for tensor ", name);
      const View view = view_of(tensor, arguments.pointers.at(given - arguments.ids.begin()));
      Index last = 0;
      for (int axis = 0; axis < view.rank(); ++axis) last += (view.dim(axis) - 1) * view.strides()[axis];
      extents_.push_back(
          {"a cuDNN tensor", view.data(), (last + 1) * size_of(view.dtype()), tensor.at("ptrAlignment")});
      operands_[name] = view;
    }
    require_no_overlap();
    require(operands_.size() == arguments.ids.size(), "cuDNN is given a pointer that its plan has no tensor for");
  }

  const std::vector<Extent>& extents() const { return extents_; }

  void operator()() const {
    std::map<std::string, View> values = operands_;
    for (const Json& node : graph_->at("nodes")) {
      require(node.at("mathPrec") == "CUDNN_DATA_FLOAT", "cuDNN is asked to compute in ", node.at("mathPrec").dump());
      const std::string output = output_of(node);
      const View result = dense(shape_of(output));
      const auto input = [&](const char* role) { return widened(values.at(node.at(role))); };
      node.contains("pointwiseMode") ? apply_pointwise(node, input, result) : convolve(node, input, result);
      if (node.value("beta", 0.0) != 0) {
        require(node.at("beta") == 1.0, "only a beta of 0 or 1 is modelled");
        run(op::Elementwise{.function = ElementwiseOp::add, .a = result, .b = widened(values.at(output)), .y = result});
      }
      if (const auto [stored, is_virtual] = values.emplace(output, result); !is_virtual)
        run(op::Copy{result, stored->second});
    }
  }

 private:
  using Input = std::function<View(const char*)>;

  static std::string output_of(const Json& node) {
    return node.at(node.contains("dX") ? "dX" : node.contains("dW") ? "dW" : "Y");
  }

  void require_no_overlap() const {
    for (const Json& node : graph_->at("nodes")) {
      const auto written = operands_.find(output_of(node));
      if (written == operands_.end()) continue;
      const std::byte* start = written->second.data<std::byte>();
      for (const auto& [name, view] : operands_) {
        const std::byte* other = view.data<std::byte>();
        require(name == written->first || other + view.bytes() <= start || start + written->second.bytes() <= other,
                "cuDNN is asked to work in place");
      }
    }
  }

  static void run(const auto& operation) { run_on(cpu_device(), operation); }
  /// The CPU's float32 goes through Winograd's transforms, which round more than any engine that is accepted.
  View dense(const Shape& shape) const {
    return View::allocate(cpu_device(), tensor_cores_ ? DType::float32 : DType::float64, shape);
  }
  static Shape channels_last(const Json& axes) { return {axes.at(0), axes.at(2), axes.at(3), axes.at(1)}; }

  static View view_of(const Json& tensor, void* address) {
    static const std::map<std::string, DType> types = {{"CUDNN_DATA_FLOAT", DType::float32},
                                                       {"CUDNN_DATA_HALF", DType::float16},
                                                       {"CUDNN_DATA_BFLOAT16", DType::bfloat16}};
    const Shape shape = channels_last(tensor.at("dim"));
    return View::borrow(address, cpu_device(), types.at(tensor.at("dataType")), shape)
        .restrided(shape, channels_last(tensor.at("stride")));
  }

  View widened(const View& view) const {
    View copy = dense(view.shape());
    run(op::Copy{view, copy});
    return copy;
  }

  Shape shape_of(const std::string& name) const {
    const Json& tensors = graph_->at("tensors");
    return channels_last(std::find_if(tensors.begin(), tensors.end(), [&](const Json& one) {
                           return one.at("name") == name;
                         })->at("dim"));
  }

  static void apply_pointwise(const Json& node, const Input& input, const View& result) {
    require(node.at("alpha1") == 1.0 && node.at("alpha2") == 1.0, "only an alpha of 1 is modelled");
    if (node.at("pointwiseMode") == "CUDNN_POINTWISE_ADD") {
      return run(op::Elementwise{
          .function = ElementwiseOp::add, .a = input("X"), .b = input("B").broadcast(result.shape()), .y = result});
    }
    require(node.at("pointwiseMode") == "CUDNN_POINTWISE_RELU_FWD" && node.at("lowerClip") == 0.0 &&
                node.at("lowerClipSlope") == 0.0 && node.at("upperClip") > 1e38,
            "only a sum and a plain ReLU are modelled");
    // Nearly all of cuDNN's engines are free to lose a NaN here.
    const View x = input("X");
    run(op::Elementwise{.function = ElementwiseOp::equal, .a = x, .b = x, .y = result});
    run(op::Elementwise{ElementwiseOp::where, result, x, result, result});
    run(op::Elementwise{.function = ElementwiseOp::relu, .a = result, .y = result});
  }

  void convolve(const Json& node, const Input& input, const View& result) const {
    require(node.at("mode") == "CUDNN_CROSS_CORRELATION" && node.at("alpha") == 1.0, "not a plain cross-correlation");
    const Shape filter = shape_of(node.at(node.contains("dW") ? "dW" : "W"));
    const auto slide = [&](int axis) {
      return WindowAxis{filter[axis + 1], node.at("stride").at(axis), node.at("pad").at(axis),
                        node.at("dilation").at(axis)};
    };
    const Window window{slide(0), slide(1)};
    const auto factor = [&](const char* role) {
      View view = input(role);
      auto* values = view.data<float>();
      if (tensor_cores_) std::transform(values, values + view.size(), values, as_tf32);
      return view;
    };
    if (node.contains("dX")) return run(op::Conv2dInputGradient{factor("dY"), factor("W"), result, window});
    if (node.contains("dW")) return run(op::Conv2dWeightGradient{factor("X"), factor("dY"), result, window});
    run(op::Conv2d{.x = factor("X"), .weight = factor("W"), .y = result, .window = window});
  }

  std::shared_ptr<const Json> graph_;
  bool tensor_cores_;
  std::map<std::string, View> operands_;
  std::vector<Extent> extents_;
};

template <class T>
std::vector<T> read(Handle descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                    Index max_count) {
  std::vector<T> values(max_count);
  cudnn->real.cudnnBackendGetAttribute(descriptor, name, type, max_count, &max_count, values.data());
  values.resize(max_count);
  return values;
}

void execute(cudnnHandle_t handle, Handle plan, Handle pack) {
  require(handle->gpu == current_gpu(), "a cuDNN handle is used while another GPU is current");
  if (cudnn->failures > 0) {
    --cudnn->failures;
    throw ExpectedFailure();
  }
  Notes& planned = cudnn->notes.at(plan);
  const Notes& arguments = cudnn->notes.at(pack);
  const auto has = [&](auto note) { return std::count(planned.numerics.begin(), planned.numerics.end(), note) > 0; };
  if (!planned.graph) {
    const auto json = read<char>(plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, 1 << 16);
    planned.graph = std::make_shared<Json>(
        Json::parse(std::string(json.data(), strnlen(json.data(), json.size()))).at("operationGraph"));
    ++counts().convolution_plans;
  }
  const Json& tensors = planned.graph->at("tensors");
  const auto in_packs = [](const Json& tensor) { return tensor.at("dim").at(1).get<Index>() % 8 == 0; };
  if (has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE)) {
    ++counts().on_tensor_cores;
  } else if (std::all_of(tensors.begin(), tensors.end(), in_packs)) {
    ++counts().off_tensor_cores;
  }
  require(!has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) && !has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION),
          "a cuDNN engine does not repeat its results, or sums in low precision");
  const Execution execution(planned.graph, arguments, has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE));
  const Index bytes = read<Index>(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0);
  std::vector<Extent> extents = execution.extents();
  extents.push_back({"cuDNN's workspace", arguments.workspace, bytes, 256});
  enqueue(handle->stream, extents, [execution, bytes, workspace = arguments.workspace] {
    std::memset(workspace, 0xff, bytes);
    execution();
  });
}

void take_note(Notes& notes, cudnnBackendAttributeName_t name, Index count, const void* values) {
  const auto* pointers = static_cast<void* const*>(values);
  if (name == CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS) {
    notes.ids.assign(static_cast<const Index*>(values), static_cast<const Index*>(values) + count);
  } else if (name == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS) {
    notes.pointers.assign(pointers, pointers + count);
  } else if (name == CUDNN_ATTR_VARIANT_PACK_WORKSPACE) {
    notes.workspace = pointers[0];
  } else if (name == CUDNN_ATTR_OPERATIONGRAPH_OPS) {
    notes.fuses = count > 1;
  } else if (name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH) {
    notes.offers_fusion = cudnn->notes.at(pointers[0]).fuses;
  } else if (name == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG) {
    const cuda::Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    Handle target = engine.get();
    cudnn->real.cudnnBackendGetAttribute(pointers[0], CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                         &count, &target);
    notes.numerics = engine.read<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE);
  }
}

void set_attribute(Handle descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, Index count,
                   const void* values) {
  const auto set_profile = [&](cudnnBackendAttributeName_t as) {
    cudnn->real.cudnnBackendSetAttribute(descriptor, as, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                         &cudnn->descriptors.at(current_gpu()));
  };
  if (type == CUDNN_TYPE_HANDLE) {
    require((*static_cast<const cudnnHandle_t*>(values))->gpu == current_gpu(),
            "cuDNN plans while another GPU is current");
    if (name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE) return set_profile(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
    return require(name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE, "a cuDNN handle is set where none is modelled");
  }
  cudnn->real.cudnnBackendSetAttribute(descriptor, name, type, count, values);
  if (name == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH) set_profile(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
  take_note(cudnn->notes[descriptor], name, count, values);
}

}  // namespace

void fail_cudnn_executions(int count) { cudnn->failures = count; }

NoFusedEngines::NoFusedEngines() { cudnn->fusing = false; }
NoFusedEngines::~NoFusedEngines() { cudnn->fusing = true; }

void replace_cudnn_calls() {
  cuda::Api& api = cuda::api;
  cudnn = new Cudnn;
  std::ranges::transform(profiles, cudnn->descriptors.begin(), profile_of);

  api.cudnnCreate.unchecked = [](cudnnHandle_t* handle) {
    return cudnn_call([&] { *handle = &cudnn->handles.emplace_back(cudnnContext{current_gpu()}); });
  };
  api.cudnnSetStream.unchecked = [](cudnnHandle_t handle, cudaStream_t stream) {
    return cudnn_call([&] { handle->stream = stream; });
  };
  api.cudnnBackendSetAttribute.unchecked = [](auto... arguments) {
    return cudnn_call([&] { set_attribute(arguments...); });
  };
  api.cudnnBackendExecute.unchecked = [](auto... arguments) { return cudnn_call([&] { execute(arguments...); }); };
  api.cudnnBackendFinalize.unchecked = [](Handle descriptor) {
    const std::lock_guard lock(machine_mutex());
    const bool refused = !cudnn->fusing && cudnn->notes[descriptor].offers_fusion;
    return refused ? CUDNN_STATUS_NOT_SUPPORTED : cudnn->real.cudnnBackendFinalize.unchecked(descriptor);
  };
  api.cudnnBackendDestroyDescriptor.unchecked = [](Handle descriptor) {
    return cudnn_call([&] {
      cudnn->notes.erase(descriptor);
      cudnn->real.cudnnBackendDestroyDescriptor(descriptor);
    });
  };
}

}  // namespace graphdepth::hosted
