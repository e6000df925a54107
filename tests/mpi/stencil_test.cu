// Users' stencils on slabs, against a plain loop over the whole grid. All values are small whole numbers, so that one
// misplaced cell, index or step shows.
#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include <graphloop/kernels/slab_stencil.cuh>

#include "mpi/fixture.hpp"
#include "support/throws.hpp"

namespace graphloop::testing {
namespace {

template <class Real>
GRAPHLOOP_FUNCTION Real folded(Real value) {
  return static_cast<Real>(static_cast<int>(value) % 61);
}

struct TwoFields {
  GRAPHLOOP_FUNCTION cuda::std::array<float, 2> operator()(const BoxStencil<float, 2, 2>& u,
                                                           const StarStencil<float, 2>& v,
                                                           const StarStencil<std::uint8_t, 2>& mask, Index step) const {
    return {folded(u(-2, 1) + 2 * u(2, -2) + v(1, 0) + static_cast<float>(mask(-1, 0) + u.index(0))),
            folded(v(-1, 0) + 3 * u(1, 1) + static_cast<float>(step))};
  }
};

struct TwoLevels {
  GRAPHLOOP_FUNCTION double operator()(const StarStencil<double, 3, 4>& now, double before, double source) const {
    return folded(now(-4, 0, 0) + 2 * now(4, 0, 0) + now(0, 0, 1) + 3 * before + source + now.index(0));
  }
};

/// A whole grid whose other axes than the first are periodic. Past the ends of that one it is zero or periodic.
struct WholeGrid {
  WholeGrid(Index layer_count, Index row_length, bool wraps, int seed)
      : layers(layer_count), width(row_length), periodic(wraps) {
    cells.reserve(static_cast<std::size_t>(layers * width));
    for (Index cell = 0; cell < layers * width; ++cell)
      cells.push_back(static_cast<double>((cell * cell + seed * cell) % 59));
  }

  double operator()(Index layer, Index x) const {
    if (!periodic && (layer < 0 || layer >= layers)) return 0;
    return cells[static_cast<std::size_t>((layer + 4 * layers) % layers * width + (x + width) % width)];
  }

  template <class Cell>
  WholeGrid map(const Cell& cell) const {
    WholeGrid result = *this;
    for (Index place = 0; place < layers * width; ++place)
      result.cells[static_cast<std::size_t>(place)] = folded(cell(place / width, place % width));
    return result;
  }

  template <class Real>
  std::vector<Real> held_by(const Subdomain& part) const {
    return layers_of<Real>(cells, layers, part.begin - part.before, part.held());
  }

  Index layers;
  Index width;
  bool periodic;
  std::vector<double> cells;
};

class StencilsOnSlabs : public RanksTest {
 protected:
  /// Calls `test(part)` for thin and thick slabs of each kind, with and without overlap.
  template <class Test>
  void for_each_slab(int halo, const Test& test) {
    for (const Index layers : {5, 12 * halo + 1, 40 * halo}) {
      for (const bool periodic : {false, true}) {
        for (const bool overlap : {false, true}) {
          SCOPED_TRACE(::testing::Message() << layers << " layers, periodic " << periodic << ", overlap " << overlap);
          Subdomain part = mpi::slab(world_, layers, {halo, periodic});
          part.overlap = overlap;
          test(part);
        }
      }
    }
  }

  void run(const Sequence::Body& describe, Index count) {
    Program program(context(), describe);
    EXPECT_EQ(world_.run(program).iterations, count);
  }

  static Boundary across(const Subdomain& part) { return part.periodic ? Boundary::periodic : Boundary::zero; }
};
GRAPHLOOP_TEST_ON_ALL_BACKENDS(StencilsOnSlabs);

TEST_P(StencilsOnSlabs, SeveralFieldsSeeTheWholeGridsCellsIndicesAndSteps) {
  constexpr Index width = 140, count = 11;
  for_each_slab(7, [&](const Subdomain& part) {
    WholeGrid u(part.extent, width, part.periodic, 1), v(part.extent, width, part.periodic, 2);
    const WholeGrid mask(part.extent, width, part.periodic, 3);
    const Shape<2> shape{part.held(), width};
    const DoubleBuffer<float, 2> u_slab(context(), shape), v_slab(context(), shape);
    assign_owned(u_slab.current(), part, u.cells);
    assign_owned(v_slab.current(), part, v.cells);
    std::vector<std::uint8_t> mask_without_halos = mask.held_by<std::uint8_t>(part);
    std::fill_n(mask_without_halos.begin(), part.before * width, 0);
    std::fill_n(mask_without_halos.rbegin(), part.after * width, 0);
    const Array<std::uint8_t, 2> mask_slab(context(), shape, mask_without_halos);
    run(
        [&](Sequence& steps) {
          repeat_stencil(steps, "two", count, part, fields(u_slab, v_slab),
                         {.boundary = {across(part), Boundary::periodic}}, TwoFields{}, mask_slab, step_number);
        },
        count);

    for (Index step = 0; step < count; ++step) {
      const WholeGrid next_u = u.map([&](Index y, Index x) {
        const double mirrored_mask = mask(y == 0 && !part.periodic ? 0 : y - 1, x);
        return u(y - 2, x + 1) + 2 * u(y + 2, x - 2) + v(y + 1, x) + mirrored_mask + static_cast<double>(y);
      });
      v = v.map([&](Index y, Index x) { return v(y - 1, x) + 3 * u(y + 1, x + 1) + static_cast<double>(step); });
      u = next_u;
    }
    EXPECT_TRUE(u_slab.to_host() == u.held_by<float>(part));
    EXPECT_TRUE(v_slab.to_host() == v.held_by<float>(part));
  });
}

TEST_P(StencilsOnSlabs, TimeLevelsOfRadiusFourEqualThePlainLoop) {
  constexpr Index width = 12, count = 7;
  for_each_slab(12, [&](const Subdomain& part) {
    WholeGrid now(part.extent, width, part.periodic, 1), before(part.extent, width, part.periodic, 2);
    const WholeGrid source(part.extent, width, part.periodic, 3);
    const Shape<3> shape{part.held(), 1, width};
    const Array<double, 3> now_slab(context(), shape), before_slab(context(), shape);
    assign_owned(now_slab, part, now.cells);
    assign_owned(before_slab, part, before.cells);
    const Array<const double, 3> source_slab(context(), shape, source.held_by<double>(part));
    run(
        [&](Sequence& steps) {
          repeat_stencil(steps, "wave", count, part, time_levels(now_slab, before_slab),
                         {.boundary = {across(part), Boundary::zero, Boundary::periodic}}, TwoLevels{}, source_slab);
        },
        count);

    for (Index step = 0; step < count; ++step) {
      before = std::exchange(now, now.map([&](Index z, Index x) {
        return now(z - 4, x) + 2 * now(z + 4, x) + now(z, x + 1) + 3 * before(z, x) + source(z, x) +
               static_cast<double>(z);
      }));
    }
    EXPECT_TRUE(now_slab.to_host() == now.held_by<double>(part));
    EXPECT_TRUE(before_slab.to_host() == before.held_by<double>(part));
  });
}

TEST_P(StencilsOnSlabs, RefuseASubdomainThatDoesNotSuit) {
  const auto on = [&](const Subdomain& part) {
    return [this, part] {
      const Array<double, 3> now(context(), {part.held(), 1, 4});
      const Array<const double, 3> source = Array<double, 3>::like(now);
      Program(context(), [&](Sequence& steps) {
        repeat_stencil(steps, "wave", 1, part, time_levels(now, Array<double, 3>::like(now)), {}, TwoLevels{}, source);
      });
    };
  };
  EXPECT_THAT(on(mpi::slab(world_, 30, {.halo = 3})), is_refused("radius of 4, but the halo is only 3"));
  EXPECT_THAT(on(mpi::slab(world_, 30, {.halo = 4, .periodic = true})), is_refused("the subdomain is periodic"));
  EXPECT_THAT(on(Subdomain{}), is_refused("mpi::slab"));
}

}  // namespace
}  // namespace graphloop::testing
