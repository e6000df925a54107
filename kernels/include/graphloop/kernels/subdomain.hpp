// One process's slab of a grid that several share, and stencil steps on it. graphloop::mpi::slab makes one.
#pragma once

#include <functional>
#include <string_view>
#include <variant>

#include <graphloop/kernels/boundary.hpp>
#include <graphloop/sequence.hpp>

namespace graphloop {

/// How the values of several processes become one. One NaN makes any of them NaN.
enum class Combination {
  sum,
  norm,  ///< The square root of the sum of their squares.
  max,
  min,
};

/// An Array of any type and rank whose halos can be exchanged.
using AnyField = std::variant<Array<float, 1>, Array<float, 2>, Array<float, 3>, Array<double, 1>, Array<double, 2>,
                              Array<double, 3>>;

/// A grid is cut across its slowest dimension, whose indices are called layers. A process's arrays hold `before` layers
/// of halo, the layers that it owns, and `after` more of halo. It may own none, and then holds none.
struct Subdomain {
  Index extent = 0;  ///< The layers of the whole grid.
  Index begin = 0;   ///< The first that this process owns.
  Index end = 0;     ///< One past the last.
  /// Each is `halo`, or less where the grid ends first and is not periodic.
  Index before = 0;
  Index after = 0;
  /// How many steps of radius 1 can follow an exchange before an owned cell is wrong.
  int halo = 1;
  /// Whether the last layer is followed by the first.
  bool periodic = false;

  /// Appends steps that fill a field's halos from the layers' owners. Every process must run them.
  std::function<void(Sequence&, const AnyField&)> exchange = nullptr;
  /// Appends steps that replace a Scalar by the combination of every process's, with the same bits in each.
  std::function<void(Sequence&, Combination, const Scalar<double>&)> combine = nullptr;

  Index owned() const { return end - begin; }
  Index held() const { return before + owned() + after; }

  /// The shape of this process's arrays.
  template <int Rank>
  Shape<Rank> local_shape(const Shape<Rank>& whole) const {
    auto extents = whole.extents();
    extents[0] = held();
    return extents;
  }

  /// For a solver that takes one. Throws UsageError unless both functions are set, and the subdomain is periodic if and
  /// only if `across`, the boundary of the slowest dimension, is.
  void check(Boundary across) const;
};

/// Appends that many steps, or iterations.
using AppendCount = std::function<void(Sequence&, Index count)>;

/// Appends a loop of `count` steps of radius 1: it exchanges the halos of `field`, calls `append` for up to `halo`
/// steps, and so on. `append` sees the field as a whole grid, with the true boundaries. Where that is wrong, at a cut,
/// the error gets no further than the halo. The loop counts steps, and leaves the halos stale. Throws
/// UsageError if the subdomain lacks its functions.
Loop repeat_with_exchanges(Sequence& steps, std::string_view name, Index count, const Subdomain& subdomain,
                           const AnyField& field, const AppendCount& append);

/// For the body of a loop with a fixed cap and LoopOptions::batch: appends `batch` iterations, or in the last run as
/// many as are left. Throws UsageError if `batch` is below 1.
void append_batch(Sequence& body, Index cap, int batch, const AppendCount& append);

}  // namespace graphloop
