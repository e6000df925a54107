// One process's slab of a grid that several processes share, and stencil steps on it. graphloop::mpi::slab makes one.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <variant>

#include <graphloop/kernels/boundary.hpp>
#include <graphloop/sequence.hpp>

namespace graphloop {

/// How the values of several processes are combined into one. If any value is NaN, so is the result.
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
/// of halo, the layers that it owns, and `after` more of halo. A process that owns no layers has no halo either.
struct Subdomain {
  Index extent = 0;  ///< The number of layers in the whole grid.
  Index begin = 0;   ///< The first layer that this process owns.
  Index end = 0;     ///< One past the last layer that it owns.
  /// The layers of halo on each side. Each equals `halo`, or is less where a grid that is not periodic ends first.
  Index before = 0;
  Index after = 0;
  /// How many steps of radius 1 can follow an exchange before an owned cell is wrong. Divide it by a larger radius.
  int halo = 1;
  /// Whether the last layer is followed by the first.
  bool periodic = false;

  /// Appends steps that fill a field's halos from the layers' owners. Every process must run them.
  std::function<void(Sequence&, const AnyField&)> exchange = nullptr;
  /// Appends steps that replace a Scalar by the combination of every process's, with the same bits in each.
  std::function<void(Sequence&, Combination, const Scalar<double>&)> combine = nullptr;

  /// Whether a stencil exchanges halos while it takes its steps, at the price of stepping the layers near each cut
  /// twice. By default it does on the graph back end, if the slab is thick enough to gain. It changes speed only.
  /// Only the `exchange` that mpi::slab gives can overlap.
  std::optional<bool> overlap = std::nullopt;

  Index owned() const { return end - begin; }
  Index held() const { return before + owned() + after; }

  /// Returns the shape of this process's arrays, halos included, given the shape of the whole grid.
  template <int Rank>
  Shape<Rank> local_shape(const Shape<Rank>& whole) const {
    auto extents = whole.extents();
    extents[0] = held();
    return extents;
  }

  /// Lets a solver check the subdomain that it is given. Throws UsageError unless `exchange` and `combine` are set, and
  /// `periodic` agrees with `across`, the boundary of the slowest dimension.
  void check(Boundary across) const;
};

/// A function that appends `count` stencil steps, or iterations, to a Sequence.
using AppendCount = std::function<void(Sequence&, Index count)>;

/// Appends a loop that takes `count` steps of radius 1. It exchanges the halos of `field`, calls `append` for up to
/// `halo` steps, and repeats. `append` treats the slab as a whole grid with the true boundaries, which is wrong at a
/// cut, but the error gets no further than the halo. The loop's iterations count steps, and it leaves the halos stale.
/// Throws UsageError if the subdomain lacks `exchange` or `combine`. For a stencil, the repeat_stencil of
/// slab_stencil.cuh does more, and is faster.
Loop repeat_with_exchanges(Sequence& steps, std::string_view name, Index count, const Subdomain& subdomain,
                           const AnyField& field, const AppendCount& append);

/// Appends the body of a loop that has a fixed `cap` and LoopOptions::batch. Each run of the body takes `batch`
/// iterations, except that the last takes as many as are left. Throws UsageError if `batch` is below 1.
void append_batch(Sequence& body, Index cap, int batch, const AppendCount& append);

}  // namespace graphloop
