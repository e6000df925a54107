#include <numeric>

#include "mpi/fixture.hpp"

namespace graphloop::testing {
namespace {

using Slabs = RanksTest;
GRAPHLOOP_TEST_ON_ALL_BACKENDS(Slabs);

TEST_P(Slabs, CoverTheGridInOrderAndEvenly) {
  for (const Index extent : {0, 1, 2, 7, 12}) {
    const Subdomain part = mpi::slab(world_, extent);
    std::vector<Index> begins(static_cast<std::size_t>(world_.size()) + 1);
    begins[static_cast<std::size_t>(world_.rank()) + 1] = part.end;
    world_.combine<Index>(Combination::sum, begins);
    EXPECT_EQ(part.begin, begins[static_cast<std::size_t>(world_.rank())]);
    EXPECT_EQ(begins.back(), extent);
    EXPECT_NEAR(static_cast<double>(part.owned()), static_cast<double>(extent) / world_.size(), 0.999);
  }
}

template <class Real, int Rank>
void expect_filled_halos(const Context& context, const Subdomain& part, const Shape<Rank>& shape, Index padding) {
  std::vector<double> whole(static_cast<std::size_t>(
      std::reduce(shape.extents().begin(), shape.extents().end(), Index{1}, std::multiplies{})));
  std::iota(whole.begin(), whole.end(), 1);
  const Array<Real> memory(context, (part.held() + 1) * std::ssize(whole) * (1 + padding));
  const PitchBytes pitch{padding == 0 ? 0 : static_cast<std::size_t>(shape[Rank - 1] + padding) * sizeof(Real)};
  const auto field = Array<Real, Rank>::wrap(context, memory.data(), part.local_shape(shape), pitch);
  assign_owned(field, part, whole);
  Program(context, [&](Sequence& steps) { part.exchange(steps, field); }).run();
  EXPECT_EQ(field.to_host(), layers_of<Real>(whole, part.extent, part.begin - part.before, part.held()));
}

TEST_P(Slabs, ExchangeFillsHalosOfAnyDepthFromSlabsOfAnyThickness) {
  for (const Index extent : {1, 2, 5, 17}) {
    for (const int halo : {1, 3, 12}) {
      for (const bool periodic : {false, true}) {
        SCOPED_TRACE(::testing::Message() << extent << " layers, halo " << halo << (periodic ? ", periodic" : ""));
        const Subdomain part = mpi::slab(world_, extent, {halo, periodic});
        if (part.owned() > 0) {
          EXPECT_EQ(part.before, periodic ? halo : std::min<Index>(halo, part.begin));
          EXPECT_EQ(part.after, periodic ? halo : std::min<Index>(halo, extent - part.end));
        }
        expect_filled_halos<double, 1>(context(), part, extent, 0);
        expect_filled_halos<float, 2>(context(), part, {extent, 5}, 3);
        expect_filled_halos<double, 3>(context(), part, {extent, 2, 3}, 1);
      }
    }
  }
}

TEST_P(Slabs, RefuseBadOptionsAndFieldsByName) {
  EXPECT_THAT([&] { return mpi::slab(world_, 9, {.halo = 0}); }, is_refused("halo is 0"));
  EXPECT_THAT([&] { return mpi::slab(world_, -1); }, is_refused("-1 layers"));
  const Array<float, 2> field(context(), {20, 2});
  EXPECT_THAT([&] { Program(context(), [&](Sequence& steps) { mpi::slab(world_, 9).exchange(steps, field); }); },
              is_refused("a field of 20 layers"));
}

}  // namespace
}  // namespace graphloop::testing
