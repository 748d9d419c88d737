#pragma once

#include <array>
#include <bit>
#include <vector>

#include "graphdepth/backend/cuda/autotuner.hpp"
#include "graphdepth/backend/cuda/plan_cache.hpp"

namespace graphdepth::cuda {

/// y = relu?(product + addend? + bias?)
struct Epilogue {
  View addend{};  ///< Laid out as y is, and may be y itself.
  View bias{};    ///< For each column. It starts on 16 bytes.
  bool relu = false;
};

/// Matrix products through cuBLASLt. It reads memory by columns, and so sees our y = a b as yT = bT aT.
class Gemm {
 public:
  Gemm(Gpu& gpu, Autotuner& autotuner, bool tf32) : gpu_(gpu), autotuner_(autotuner), tf32_(tf32) {
    api.cublasLtCreate(&handle_);
  }

  bool uses_tf32(DType type) const { return tf32_ && type == DType::float32; }

  /// An op::Matmul, except that y may be float32 beside 16-bit factors.
  void multiply(const View& a, const View& b, const View& y, const Epilogue& epilogue = {}) {
    const View& addend = epilogue.addend ? epilogue.addend : y;
    const Problem problem{{Matrix::of(b), Matrix::of(a), Matrix::of(addend), Matrix::of(y)}, code_of(epilogue)};
    const float alpha = 1;
    const float beta = epilogue.addend ? 1 : 0;
    Plan& plan = plans_.find_or_make(problem, [&] { return make_plan(problem); });
    if (epilogue.bias)
      set(api.cublasLtMatmulDescSetAttribute, plan.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, epilogue.bias.data());
    const auto launch = [&](int candidate) {
      const auto& [left, right, result] = plan.layouts;
      const cublasLtMatmulHeuristicResult_t& choice = plan.candidates[candidate];
      const auto workspace = gpu_.allocate(Index(choice.workspaceSize));
      api.cublasLtMatmul(handle_, plan.operation.get(), &alpha, b.data(), left.get(), a.data(), right.get(), &beta,
                         addend.data(), result.get(), y.data(), result.get(), &choice.algo, workspace.get(),
                         choice.workspaceSize, gpu_.stream());
    };
    if (plan.candidates.size() > 1)
      plan.candidates = {plan.candidates[autotuner_.choose(key_of(problem), int(plan.candidates.size()), y, launch)]};
    launch(0);
  }

 private:
  using Operation = Owned<cublasLtMatmulDesc_t, &Api::cublasLtMatmulDescDestroy>;
  using Layout = Owned<cublasLtMatrixLayout_t, &Api::cublasLtMatrixLayoutDestroy>;
  using Preference = Owned<cublasLtMatmulPreference_t, &Api::cublasLtMatmulPreferenceDestroy>;

  /// A batch of matrices as it is stored: `lines` runs of `length` elements each.
  struct Matrix {
    DType type;
    Index batch, batch_stride, lines, length;
    bool by_rows;
    std::uint32_t alignment;

    static Matrix of(const View& view) {
      const Index rows = view.dim(1);
      const Index columns = view.dim(2);
      const bool by_rows = rows == 1 || columns == 1 || view.strides()[2] == 1;
      const Index batch_stride = view.dim(0) > 1 ? view.strides()[0] : 0;
      const auto starts = reinterpret_cast<std::uintptr_t>(view.data()) | batch_stride * size_of(view.dtype());
      return {view.dtype(),
              view.dim(0),
              batch_stride,
              by_rows ? rows : columns,
              by_rows ? columns : rows,
              by_rows,
              1U << std::countr_zero(starts | 16)};
    }
    bool operator==(const Matrix&) const = default;
  };
  struct Problem {
    std::array<Matrix, 4> matrices;  ///< A, B, C and D.
    cublasLtEpilogue_t epilogue;
    bool operator==(const Problem&) const = default;
  };

  struct Plan {
    Operation operation;
    std::array<Layout, 3> layouts;
    std::vector<cublasLtMatmulHeuristicResult_t> candidates{};  ///< One, once the choice is made.
  };

  std::string key_of(const Problem& problem) const {
    std::string key = text("matmul, epilogue ", int(problem.epilogue), tf32_ ? ", TF32" : "");
    for (const Matrix& each : problem.matrices) {
      key += text(", ", each.type, Shape{each.batch, each.lines, each.length}, each.by_rows ? "N" : "T", each.alignment,
                  "+", each.batch_stride);
    }
    return key;
  }

  static void set(const auto& entry, const auto& owner, auto name, auto value) {
    entry(owner.get(), name, &value, sizeof value);
  }

  static cublasLtEpilogue_t code_of(const Epilogue& epilogue) {
    if (epilogue.bias) return epilogue.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
    return epilogue.relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
  }

  static Layout describe(const Matrix& matrix) {
    const cudaDataType type = matrix.type == DType::float32   ? CUDA_R_32F
                              : matrix.type == DType::float16 ? CUDA_R_16F
                                                              : CUDA_R_16BF;
    auto layout = create<Layout>(api.cublasLtMatrixLayoutCreate, type, matrix.length, matrix.lines, matrix.length);
    set(api.cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, std::int32_t(matrix.batch));
    set(api.cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
    return layout;
  }

  static Preference preference_for(const Problem& problem) {
    auto preference = create<Preference>(api.cublasLtMatmulPreferenceCreate);
    const auto prefer = [&](auto name, auto value) {
      set(api.cublasLtMatmulPreferenceSetAttribute, preference, name, value);
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{32} << 20);
    // The other ways to split a sum round its parts to the result's type.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, problem.matrices[0].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, problem.matrices[1].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, problem.matrices[2].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, problem.matrices[3].alignment);
    return preference;
  }

  Plan make_plan(const Problem& problem) const {
    const auto& [left, right, addend, result] = problem.matrices;
    const auto arithmetic = uses_tf32(left.type) ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    Plan plan{create<Operation>(api.cublasLtMatmulDescCreate, arithmetic, CUDA_R_32F),
              {describe(left), describe(right), describe(result)}};
    const auto lock = [](const Matrix& matrix) { return matrix.by_rows ? CUBLAS_OP_N : CUBLAS_OP_T; };
    set(api.cublasLtMatmulDescSetAttribute, plan.operation, CUBLASLT_MATMUL_DESC_TRANSA, lock(left));
    set(api.cublasLtMatmulDescSetAttribute, plan.operation, CUBLASLT_MATMUL_DESC_TRANSB, lock(right));
    set(api.cublasLtMatmulDescSetAttribute, plan.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, problem.epilogue);
    int found = autotuner_.is_enabled() ? Autotuner::max_candidates : 1;
    plan.candidates.resize(found);
    api.cublasLtMatmulAlgoGetHeuristic(handle_, plan.operation.get(), plan.layouts[0].get(), plan.layouts[1].get(),
                                       plan.layouts[2].get(), plan.layouts[2].get(), preference_for(problem).get(),
                                       found, plan.candidates.data(), &found);
    plan.candidates.resize(found);
    require(found > 0 && plan.candidates[0].state == CUBLAS_STATUS_SUCCESS, "matmul: cuBLASLt has no ", left.type,
            " product of ", result.lines, " rows and ", result.length, " columns on this GPU");
    return plan;
  }

  Gpu& gpu_;
  Autotuner& autotuner_;
  bool tf32_;
  cublasLtHandle_t handle_ = nullptr;
  PlanCache<Problem, Plan> plans_;
};

/// The rows of a contiguous view, as a batch of one matrix.
inline View as_matrix(const View& view) { return view.reshaped({1, view.rows(), view.dim(-1)}); }
inline View transposed(const View& matrices) { return matrices.permuted({0, 2, 1}); }

}  // namespace graphdepth::cuda
