// cuBLASLt's descriptors are real. Its product is the literal one of its manual, over matrices stored by columns.
#include <array>
#include <cmath>
#include <cstring>
#include <list>

#include "cuda/hosted/machine.hpp"
#include "graphdepth/backend/kernels/convert.hpp"

struct cublasLtContext {
  int gpu;
};

namespace graphdepth::hosted {
namespace {

constexpr std::size_t workspace_wanted = 4096;

struct Cublas {
  std::list<cublasLtContext> handles;
  cuda::Entry<decltype(cublasLtMatmulDescGetAttribute)> of_operation{"cublasLtMatmulDescGetAttribute"};
  cuda::Entry<decltype(cublasLtMatrixLayoutGetAttribute)> of_layout{"cublasLtMatrixLayoutGetAttribute"};
  cuda::Entry<decltype(cublasLtMatmulPreferenceGetAttribute)> of_preference{"cublasLtMatmulPreferenceGetAttribute"};
};
Cublas* cublas;

cublasStatus_t cublas_call(const std::function<void()>& body) { return enforce(CUBLAS_STATUS_INVALID_VALUE, body); }

template <class T>
T attribute(const auto& getter, auto descriptor, auto name) {
  T value{};
  std::size_t written = 0;
  getter(descriptor, name, &value, sizeof value, &written);
  return value;
}

/// A batch of matrices after their operation.
struct Matrix {
  void* data;
  DType type;
  Index batch, batch_stride, rows, columns, row_stride = 1, column_stride;

  Matrix(const void* address, cublasLtMatrixLayout_t layout, std::int32_t operation = CUBLAS_OP_N)
      : data(const_cast<void*>(address)),
        batch(attribute<std::int32_t>(cublas->of_layout, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)),
        batch_stride(attribute<Index>(cublas->of_layout, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)),
        rows(attribute<Index>(cublas->of_layout, layout, CUBLASLT_MATRIX_LAYOUT_ROWS)),
        columns(attribute<Index>(cublas->of_layout, layout, CUBLASLT_MATRIX_LAYOUT_COLS)),
        column_stride(attribute<Index>(cublas->of_layout, layout, CUBLASLT_MATRIX_LAYOUT_LD)) {
    const auto stored = attribute<cudaDataType>(cublas->of_layout, layout, CUBLASLT_MATRIX_LAYOUT_TYPE);
    require(stored == CUDA_R_32F || stored == CUDA_R_16F || stored == CUDA_R_16BF, "a matrix of type ", int(stored));
    type = stored == CUDA_R_32F ? DType::float32 : stored == CUDA_R_16F ? DType::float16 : DType::bfloat16;
    require(attribute<std::int32_t>(cublas->of_layout, layout, CUBLASLT_MATRIX_LAYOUT_ORDER) == CUBLASLT_ORDER_COL,
            "only matrices stored by columns are modelled");
    require(rows > 0 && columns > 0 && column_stride >= rows, "a leading dimension of ", column_stride, " for ", rows,
            " rows");
    if (operation == CUBLAS_OP_N) return;
    std::swap(rows, columns);
    std::swap(row_stride, column_stride);
  }

  Index offset(Index matrix, Index row, Index column) const {
    return matrix * batch_stride + row * row_stride + column * column_stride;
  }

  Extent extent(const char* name, Index alignment) const {
    require(batch == 1 || batch_stride * size_of(type) % alignment == 0, name, "'s later matrices are not aligned");
    return {name, data, (offset(batch - 1, rows - 1, columns - 1) + 1) * size_of(type), alignment};
  }

  float get(Index matrix, Index row, Index column) const {
    return with_element_type(type,
                             [&]<class T>(T) { return float(static_cast<T*>(data)[offset(matrix, row, column)]); });
  }

  void set(Index matrix, Index row, Index column, float value) const {
    with_element_type(
        type, [&]<class T>(T) { static_cast<T*>(data)[offset(matrix, row, column)] = kernels::convert<T>(value); });
  }
};

struct Product {
  Matrix a, b, c, d;
  float alpha, beta;
  bool tf32, relu;
  const void* bias;  ///< For each row of D, in its type.

  void check_shapes() const {
    require(
        a.columns == b.rows && a.rows == d.rows && b.columns == d.columns && c.rows == d.rows && c.columns == d.columns,
        "the sizes of a product's matrices do not fit");
    require(a.batch == d.batch && b.batch == d.batch && c.batch == d.batch, "a product's batch counts differ");
    require(a.type == b.type && c.type == d.type && (d.type == a.type || d.type == DType::float32),
            "cuBLASLt has no product of these types");
  }

  void operator()() const {
    const Index depth = a.columns;
    std::vector<float> left(a.rows * depth);
    std::vector<float> right(depth);
    const auto factor = [&](float value) { return tf32 ? as_tf32(value) : value; };
    for (Index matrix = 0; matrix < d.batch; ++matrix) {
      for (Index i = 0; i < a.rows * depth; ++i) left[i] = factor(a.get(matrix, i / depth, i % depth));
      for (Index column = 0; column < d.columns; ++column) {
        for (Index i = 0; i < depth; ++i) right[i] = factor(b.get(matrix, i, column));
        for (Index row = 0; row < d.rows; ++row) {
          double sum = 0;  // cuBLASLt's order is unknown, so this adds no rounding of its own.
          for (Index i = 0; i < depth; ++i) sum += double(left[row * depth + i]) * right[i];
          float value = alpha * float(sum) + (beta != 0 ? beta * c.get(matrix, row, column) : 0);
          if (bias != nullptr)
            value += with_element_type(d.type, [&]<class T>(T) { return float(static_cast<const T*>(bias)[row]); });
          d.set(matrix, row, column, relu ? std::fmax(value, 0.0F) : value);
        }
      }
    }
  }
};

/// The algorithm that it gives needs workspace, and all the alignment that the caller promises.
void choose(cublasLtHandle_t handle, cublasLtMatmulDesc_t /*operation*/, cublasLtMatrixLayout_t /*a*/,
            cublasLtMatrixLayout_t /*b*/, cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
            cublasLtMatmulPreference_t preference, int wanted, cublasLtMatmulHeuristicResult_t* results, int* found) {
  require(handle->gpu == current_gpu(), "cuBLASLt plans while another GPU is current");
  const auto preferred = [&](auto name) { return attribute<std::uint32_t>(cublas->of_preference, preference, name); };
  require((preferred(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) == 0,
          "cuBLASLt is allowed to sum in low precision");
  const auto room =
      attribute<std::uint64_t>(cublas->of_preference, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
  results[0] = {};
  results[0].workspaceSize = std::min<std::size_t>(room, workspace_wanted);
  results[0].algo = {{preferred(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES),
                      preferred(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES),
                      preferred(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES),
                      preferred(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES), results[0].workspaceSize}};
  *found = std::min(wanted, 2);
  results[*found - 1] = results[0];
}

void multiply(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
              const void* c, cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
              const cublasLtMatmulAlgo_t* algorithm, void* workspace, std::size_t workspace_bytes,
              cudaStream_t stream) {
  const auto setting = [&](auto name) { return attribute<std::int32_t>(cublas->of_operation, operation, name); };
  const std::int32_t arithmetic = setting(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE);
  const std::int32_t epilogue = setting(CUBLASLT_MATMUL_DESC_EPILOGUE);
  const bool has_bias = (epilogue & CUBLASLT_EPILOGUE_BIAS) != 0;
  const auto& needs = algorithm->data;
  require(handle->gpu == current_gpu(), "a cuBLASLt handle is used while another GPU is current");
  require((arithmetic == CUBLAS_COMPUTE_32F || arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32) &&
              setting(CUBLASLT_MATMUL_DESC_SCALE_TYPE) == CUDA_R_32F && epilogue <= CUBLASLT_EPILOGUE_RELU_BIAS,
          "only float32 sums, a bias and a ReLU are modelled");
  require(workspace_bytes >= needs[4], "cuBLASLt is given less workspace than its algorithm needs");
  const Product product{
      {a, a_layout, setting(CUBLASLT_MATMUL_DESC_TRANSA)},
      {b, b_layout, setting(CUBLASLT_MATMUL_DESC_TRANSB)},
      {c, c_layout},
      {d, d_layout},
      *static_cast<const float*>(alpha),
      *static_cast<const float*>(beta),
      arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32,
      (epilogue & CUBLASLT_EPILOGUE_RELU) != 0,
      has_bias ? attribute<const void*>(cublas->of_operation, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER) : nullptr};
  product.check_shapes();
  enqueue(stream,
          {product.a.extent("matrix A", needs[0]),
           product.b.extent("matrix B", needs[1]),
           product.c.extent("matrix C", needs[2]),
           product.d.extent("matrix D", needs[3]),
           {"the bias", product.bias, has_bias ? product.d.rows * size_of(product.d.type) : 0, 16},
           {"cuBLASLt's workspace", workspace, Index(workspace_bytes), 256}},
          [=] {
            std::memset(workspace, 0xff, workspace_bytes);
            product();
          });
}

}  // namespace

void replace_cublas_calls() {
  cublas = new Cublas;
  const cuda::Library loaded = cuda::cublas_library();
  loaded.fill(cublas->of_operation);
  loaded.fill(cublas->of_layout);
  loaded.fill(cublas->of_preference);

  cuda::Api& api = cuda::api;
  api.cublasLtCreate.unchecked = [](cublasLtHandle_t* handle) {
    return cublas_call([&] { *handle = &cublas->handles.emplace_back(cublasLtContext{current_gpu()}); });
  };
  api.cublasLtMatmulAlgoGetHeuristic.unchecked = [](auto... arguments) {
    return cublas_call([&] { choose(arguments...); });
  };
  api.cublasLtMatmul.unchecked = [](auto... arguments) { return cublas_call([&] { multiply(arguments...); }); };
}

}  // namespace graphdepth::hosted
