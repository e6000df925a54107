// What a stencil's update sees of the grid, and what it hands back.
#pragma once

#include <cmath>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <cuda/std/array>
#include <cuda/std/limits>

#include <graphloop/kernels/precision.hpp>
#include <graphloop/types.hpp>

namespace graphloop {

/// Which of the cells within its radius an update can read.
enum class StencilShape {
  star,  ///< The cells along each axis.
  box,   ///< The diagonals too.
};

namespace detail {

/// Which cell is being updated. In a 2-D grid, z is 0.
struct GridCell {
  int frame;
  int z;
  int y;
  int x;
};

}  // namespace detail

/// One cell and those around it, as they were after the step before. Offsets should be constants, or the counters of
/// loops with constant bounds: the values are then registers, and those that go unused cost nothing.
template <class T, int Rank, StencilShape Form, int Radius>
class Neighbourhood {
  static_assert(Rank == 2 || Rank == 3, "graphloop: a stencil has two or three dimensions");
  static_assert(Radius >= 1 && Radius <= (Form == StencilShape::star ? 4 : 2),
                "graphloop: a star's radius is 1 to 4, and a box's is 1 or 2");
  static_assert(std::is_arithmetic_v<T>, "graphloop: a stencil holds numbers");

  using Limits = cuda::std::numeric_limits<T>;
  static constexpr T outside = Limits::has_quiet_NaN ? Limits::quiet_NaN() : Limits::max();
  static constexpr int side = 2 * Radius + 1;
  static constexpr int size = Form == StencilShape::star ? 2 * Radius * Rank + 1 : side * side * (Rank == 3 ? side : 1);

 public:
  using value_type = T;
  static constexpr int rank = Rank;
  static constexpr StencilShape shape = Form;
  static constexpr int radius = Radius;

  /// Only the library calls this constructor. `read(dz, dy, dx)` returns the value at each offset.
  /// For the largest box the compiler would not inline it unasked, and a call puts the values in memory.
  template <class Read>
  [[gnu::always_inline]] GRAPHLOOP_FUNCTION Neighbourhood(const detail::GridCell& cell, const Read& read)
      : Neighbourhood(cell, read, std::make_integer_sequence<int, size>{}) {}

  GRAPHLOOP_FUNCTION T centre() const { return at(0, 0, 0); }

  /// Returns the value at an offset from the centre. One outside the stencil's shape gives NaN, or the largest integer.
  GRAPHLOOP_FUNCTION T operator()(int dy, int dx) const
    requires(Rank == 2)
  {
    return at(0, dy, dx);
  }
  GRAPHLOOP_FUNCTION T operator()(int dz, int dy, int dx) const
    requires(Rank == 3)
  {
    return at(dz, dy, dx);
  }

  /// The value `offset` cells along one dimension, for an update that serves both ranks.
  GRAPHLOOP_FUNCTION T along(int dimension, int offset) const {
    return at(dimension == Rank - 3 ? offset : 0, dimension == Rank - 2 ? offset : 0,
              dimension == Rank - 1 ? offset : 0);
  }

  /// The centre's index in one dimension, which is always within the grid.
  GRAPHLOOP_FUNCTION int index(int dimension) const {
    return dimension == Rank - 1 ? cell_.x : dimension == Rank - 2 ? cell_.y : cell_.z;
  }
  /// Which grid of a batch the centre is in.
  GRAPHLOOP_FUNCTION int frame() const { return cell_.frame; }

 private:
  // `values_` holds a box row by row. For a star it holds the centre's row, then the arms along y, then those along z.
  template <int Axis>
  static constexpr int box_stride = Axis == 0   ? 1
                                    : Axis == 1 ? side
                                                : side * side;
  template <int Place, int Axis>
  static constexpr int box_offset = Axis < Rank ? Place / box_stride<Axis> % side - Radius : 0;
  template <int Arm>
  static constexpr int arm_offset = Arm < 0 || Arm >= 2 * Radius ? 0
                                    : Arm < Radius               ? Arm - Radius
                                                                 : Arm - Radius + 1;
  template <int Place, int Axis>
  static constexpr int star_offset = Axis > 0       ? arm_offset<Place - 1 - 2 * Radius * Axis>
                                     : Place < side ? Place - Radius
                                                    : 0;
  template <int Place, int Axis>
  static constexpr int offset_of = Form == StencilShape::star ? star_offset<Place, Axis> : box_offset<Place, Axis>;

  template <class Read, int... Places>
  [[gnu::always_inline]] GRAPHLOOP_FUNCTION Neighbourhood(const detail::GridCell& cell, const Read& read,
                                                          std::integer_sequence<int, Places...> /*places*/)
      : cell_(cell), values_{read(offset_of<Places, 2>, offset_of<Places, 1>, offset_of<Places, 0>)...} {}

  GRAPHLOOP_FUNCTION T at(int dz, int dy, int dx) const {
    const auto reaches = [](int offset) { return offset >= -Radius && offset <= Radius; };
    if (!reaches(dz) || !reaches(dy) || !reaches(dx)) return outside;
    if constexpr (Form == StencilShape::box) {
      return values_[((Rank == 3 ? dz + Radius : 0) * side + dy + Radius) * side + dx + Radius];
    } else {
      if (dz == 0 && dy == 0) return values_[dx + Radius];
      if (dz == 0 && dx == 0) return values_[3 * Radius + dy + (dy < 0)];
      if (dy == 0 && dx == 0) return values_[5 * Radius + dz + (dz < 0)];
      return outside;
    }
  }

  detail::GridCell cell_;
  T values_[static_cast<std::size_t>(size)];
};

/// The cells along each axis, up to a radius of 4. Radius 1 gives the five- and seven-point stencils.
template <class T, int Rank, int Radius = 1>
using StarStencil = Neighbourhood<T, Rank, StencilShape::star, Radius>;

/// A square or cube of cells, up to a radius of 2. Radius 1 gives the nine- and 27-point stencils.
template <class T, int Rank, int Radius = 1>
using BoxStencil = Neighbourhood<T, Rank, StencilShape::box, Radius>;

/// What an update returns if the sweep is to reduce something other than the size of the change: a residual, say.
/// Working out `measure` costs nothing in the steps that are not measured.
template <Precision Real, int Fields = 1>
struct Measured {
  std::conditional_t<Fields == 1, Real, cuda::std::array<Real, static_cast<std::size_t>(Fields)>> value;
  Real measure;
};

template <Precision Real>
Measured(Real, Real) -> Measured<Real>;

}  // namespace graphloop
