// How a block of GMRES's kernels reads the basis and the small matrices, with all its loads in flight at once.
#pragma once

#include <cstddef>

#include "team_kernel.cuh"

namespace graphloop::detail {

/// A cycle of up to this length, which the default is, has all it needs in registers and shared memory.
inline constexpr int held_vectors = 32;

/// Shares out rows among blocks. Any further block has none.
struct RowShares {
  /// Whole warps keep the accesses aligned.
  RowShares(Index all_rows, int block_count) : rows(all_rows), blocks(block_count) {
    constexpr Index warp_lanes = 32;
    length = (rows + warp_lanes * blocks - 1) / (warp_lanes * blocks) * warp_lanes;
  }

  GRAPHLOOP_FUNCTION Index first(const Team& team) const { return team.block() * length + team.rank(); }
  GRAPHLOOP_FUNCTION Index end(const Team& team) const {
    const Index next = (team.block() + 1) * length;
    return next < rows ? next : rows;
  }

  Index rows;
  int blocks;
  Index length;
};

/// One row of the first `count` vectors of the basis.
template <class Real>
class BasisRow {
 public:
  template <class Basis>
  GRAPHLOOP_FUNCTION void load(const Basis& basis, Index row, int count) {
    const Real* element = basis.data_handle() + row;
    GRAPHLOOP_UNROLL(held_vectors)
    for (int k = 0; k < held_vectors; ++k) {
      if (k < count) held_[k] = *element;
      element += k + 1 < count ? basis.stride(0) : 0;
    }
  }

  template <class Basis>
  GRAPHLOOP_FUNCTION double combine(const Basis& basis, Index row, int count, const double* weights) const {
    double chains[4]{};
    GRAPHLOOP_UNROLL(held_vectors)
    for (int k = 0; k < held_vectors; ++k) {
      if (k < count) chains[k % 4] += weights[k] * held_[k];
    }
    double sum = (chains[0] + chains[1]) + (chains[2] + chains[3]);
    GRAPHLOOP_UNROLL(8)
    for (int k = held_vectors; k < count; ++k) sum += weights[k] * basis(k, row);
    return sum;
  }

 private:
  Real held_[held_vectors]{};
};

/// The leading `size` x `size` of a matrix: a copy at the start of shared memory if it fits, or else the matrix itself.
class Corner {
 public:
  static constexpr std::size_t doubles = std::size_t{held_vectors} * held_vectors;

  /// Starts the loads.
  template <class Matrix>
  GRAPHLOOP_FUNCTION Corner(const Team& team, const Matrix& matrix, int size)
      : fits_(size <= held_vectors && team.size() == Team::device_threads),
        data_(fits_ ? team.shared() : matrix.data_handle()),
        stride_(fits_ ? held_vectors : matrix.stride(0)) {
    for (int i = 0; i < per_thread; ++i) {
      const int y = place(team, i) / held_vectors;
      const int x = place(team, i) % held_vectors;
      loaded_[i] = fits_ && y < size && x < size ? matrix.data_handle()[y * matrix.stride(0) + x] : 0;
    }
  }

  /// Call it, and sync, before reading.
  GRAPHLOOP_FUNCTION void share(const Team& team) const {
    if (!fits_) return;
    for (int i = 0; i < per_thread; ++i) team.shared()[place(team, i)] = loaded_[i];
  }

  GRAPHLOOP_FUNCTION double operator()(int y, int x) const { return data_[y * stride_ + x]; }

  /// The dot of the first `size` entries of column x with `vector`.
  GRAPHLOOP_FUNCTION double dot(const Team& team, int x, const double* vector, int size) const {
    double chains[4]{};
    if (fits_) {
      GRAPHLOOP_UNROLL(held_vectors)
      for (int y = 0; y < held_vectors; ++y) {
        if (y < size) chains[y % 4] += team.shared()[y * held_vectors + x] * vector[y];
      }
    } else {
      for (int y = 0; y < size; ++y) chains[0] += (*this)(y, x) * vector[y];
    }
    return (chains[0] + chains[1]) + (chains[2] + chains[3]);
  }

 private:
  static constexpr int per_thread = held_vectors * held_vectors / Team::device_threads;

  GRAPHLOOP_FUNCTION static int place(const Team& team, int i) { return i * Team::device_threads + team.rank(); }

  bool fits_;
  const double* data_;
  Index stride_;
  double loaded_[per_thread];
};

}  // namespace graphloop::detail
