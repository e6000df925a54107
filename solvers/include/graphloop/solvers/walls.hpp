// The conditions on the sides of a grid of cells.
#pragma once

#include <initializer_list>
#include <utility>
#include <vector>

namespace graphloop {

enum class Wall {
  dirichlet,  ///< u has a given value on the wall, which is zero by default.
  neumann,    ///< Nothing flows through the wall.
  periodic,   ///< The grid wraps round. The opposite side must be periodic too.
};

/// A wall, and for a Dirichlet one its value: `Wall::neumann`, or `{Wall::dirichlet, 5}`.
struct WallSide {
  constexpr WallSide(Wall wall, double value_on_wall = 0) : kind(wall), value(value_on_wall) {}

  Wall kind;
  double value;
};

/// One wall for every side; or one for each side, slowest axis first, and each axis's low side before its high one.
struct Walls {
  Walls(Wall all) : sides{all} {}
  Walls(std::initializer_list<WallSide> each) : sides(each) {}
  explicit Walls(std::vector<WallSide> each) : sides(std::move(each)) {}

  std::vector<WallSide> sides;
};

}  // namespace graphloop
