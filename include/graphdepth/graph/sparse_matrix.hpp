#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "graphdepth/tensor/launch.hpp"
#include "graphdepth/util/lazy.hpp"

namespace graphdepth::detail {

/// Which rows of one tensor feed which rows of another: the pattern of a sparse matrix, on a device. Messages along
/// edges, a node's values on its edges and pooling are all products with one. It is made in COO or CSR form, and works
/// out on its device any other form that is asked for. Copies and transposes share those forms.
class SparseMatrix {
 public:
  /// The indices are int32 [entries]. Without `column_indices` only `row_incidence` may be used.
  [[gnu::noinline]] static SparseMatrix from_coo(Index rows, Index columns, const View& row_indices,
                                                 const View& column_indices) {
    SparseMatrix matrix(rows, columns, row_indices.size(), row_indices.device());
    matrix.state_->given = {row_indices, column_indices};
    return matrix;
  }

  /// Its entries are numbered in the order of the rows. Without `csr.columns` only `row_incidence` may be used.
  [[gnu::noinline]] static SparseMatrix from_csr(Index columns, const op::Csr& csr) {
    SparseMatrix matrix(csr.offsets.size() - 1, columns, csr.entries, csr.offsets.device());
    matrix.state_->given[by_column] = csr.columns;
    matrix.state_->offsets = csr.offsets;
    matrix.state_->max_row_entries = csr.max_row_entries;
    return matrix;
  }

  Index rows() const { return state_->counts[rows_]; }
  Index columns() const { return state_->counts[columns_]; }
  Index entries() const { return state_->counts[by_entry]; }
  const Device& device() const { return state_->device; }

  SparseMatrix transposed() const { return {state_, columns_, rows_}; }
  /// [rows, entries]: it sums a value for each entry into its row, and its transpose gives each entry its row's value.
  SparseMatrix row_incidence() const { return {state_, rows_, by_entry}; }
  SparseMatrix column_incidence() const { return {state_, columns_, by_entry}; }

  /// int32 [entries]
  const View& row_indices() const { return indices(rows_); }
  const View& column_indices() const { return indices(columns_); }

  [[gnu::noinline]] op::Csr csr() const {
    if (rows_ == by_entry) return {.entries = entries(), .columns = indices(columns_)};
    op::Csr form = sorted(rows_);
    if (columns_ == by_entry) form.columns = form.entry_ids;
    return form;
  }

 private:
  enum Axis : std::uint8_t { by_row, by_column, by_entry };

  struct State {
    std::array<Index, 3> counts;
    Device device;
    std::array<View, 2> given{};
    View offsets{};  ///< If it was made in CSR form.
    Index max_row_entries = 0;
    Lazy<View> expanded_rows{};
    std::array<Lazy<op::Csr>, 2> sorted{};
  };

  SparseMatrix(Index rows, Index columns, Index entries, const Device& device)
      : state_(std::make_shared<State>(std::array{rows, columns, entries}, device)) {}
  SparseMatrix(std::shared_ptr<State> state, Axis rows, Axis columns)
      : state_(std::move(state)), rows_(rows), columns_(columns) {}

  [[gnu::noinline]] View new_indices(Index count) const { return output(device(), DType::int32, {count}); }

  [[gnu::noinline]] const View& indices(Axis axis) const {
    if (axis == by_column || !state_->offsets) return state_->given[axis];
    return state_->expanded_rows.get([&] {
      View rows = new_indices(entries());
      launch(op::CsrToCoo{state_->offsets, rows});
      return rows;
    });
  }

  op::Csr sorted(Axis axis) const {
    if (axis == by_row && state_->offsets)
      return {entries(), state_->offsets, state_->given[by_column], {}, state_->max_row_entries};
    return state_->sorted[axis].get([&] {
      const View& others = indices(axis == by_row ? by_column : by_row);
      op::Csr form{entries(), new_indices(state_->counts[axis] + 1), others ? new_indices(entries()) : View(),
                   new_indices(entries())};
      launch(op::CooToCsr{indices(axis), others, form});
      return form;
    });
  }

  std::shared_ptr<State> state_;
  Axis rows_ = by_row, columns_ = by_column;
};

}  // namespace graphdepth::detail
