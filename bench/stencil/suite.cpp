// Stencil sweeps beside a copy of their grid or a flat graph, checked against the same steps taken one at a time.
#include <map>

#include <graphloop/solvers/heat.hpp>
#include <graphloop/solvers/perona_malik.hpp>
#include <graphloop/solvers/poisson_jacobi.hpp>

#include "support/programs.hpp"
#include "sweeps.hpp"

namespace graphloop::bench::stencil {
namespace {

constexpr int usual_steps = 384;

using Plane = DoubleBuffer<float, 2>;

/// Both take the same steps.
struct Sweeps {
  Work blocked;
  Work stepwise;
  /// Restores the fields. If it is empty, there is only the grid, which is filled with noise.
  Work reset{};
  /// The least that a step reads and writes for each cell, if a pass takes only one. A copy moves two values.
  int values_moved = 2;
};

/// A grid of noise, and what single steps make of it.
template <class Real, int Rank>
class Field {
 public:
  using Grid = DoubleBuffer<Real, Rank>;
  using MakeSweeps = std::function<Sweeps(const Grid&, int count)>;

  Field(const Shape<Rank>& shape, int count, const MakeSweeps& make)
      : u_(Context(Backend::graph), shape), count_(count), sweeps_(make(u_, count)) {
    reset();
    sweeps_.stepwise();
    expected_ = u_.to_host();
  }

  Contender blocked() const { return stepping({sweeps_.blocked}); }
  Contender flat_graph() const { return stepping(flat_heat_graphs(u_, count_)); }

  Contender copies() const {
    static constexpr int count = 128;
    const auto copy = [this] {
      for (int step = 0; step < count; ++step) {
        cudaMemcpyAsync(u_.next().data(), u_.current().data(), static_cast<std::size_t>(u_.size()) * sizeof(Real),
                        cudaMemcpyDeviceToDevice, u_.context().stream());
      }
      u_.context().synchronize();
    };
    const auto check = [this] {
      expect(u_.next().to_host() == u_.to_host(), "the copy differs from the grid");
      return counters(count);
    };
    return {{copy}, check, [this] { reset(); }};
  }

 private:
  void reset() const {
    sweeps_.reset ? sweeps_.reset() : fill_with_noise(u_.context(), u_.current().data(), u_.size());
  }
  Counters counters(int steps) const {
    return {{"steps", steps}, {"cells", static_cast<double>(u_.size())}, {"values_moved", sweeps_.values_moved}};
  }

  Contender stepping(const std::vector<Work>& tunings) const {
    const auto check = [this] {
      expect(u_.to_host() == expected_, "the field differs from that of single steps");
      return counters(count_);
    };
    return {tunings, check, [this] { reset(); }};
  }

  Grid u_;
  int count_;
  Sweeps sweeps_;
  std::vector<Real> expected_;
};

/// `append(steps, count)` is called with the whole count, and with 1 inside a loop.
Sweeps in_both_ways(const Context& context, int count, const std::function<void(Sequence&, Index)>& append) {
  const auto stepwise = [&](Sequence& steps) {
    steps.repeat("steps", count, [&](Sequence& body) { append(body, 1); });
  };
  return {ProgramRun(context, [&](Sequence& steps) { append(steps, count); }), ProgramRun(context, stepwise)};
}

template <class Grid>
auto sweeps_of(void (*append)(Sequence&, const Grid&, Index)) {
  return [append](const Grid& u, int count) {
    return in_both_ways(u.context(), count, [&](Sequence& steps, Index taken) { append(steps, u, taken); });
  };
}

template <int Rank>
void fill_up_to(const Array<float, Rank>& field, float limit) {
  fill_with_noise(field.context(), field.data(), field.size(), limit);
}

Sweeps gray_scott_sweeps(const Plane& u, int count) {
  const Plane v(u.context(), u.shape());
  Sweeps sweeps = in_both_ways(u.context(), count,
                               [&](Sequence& steps, Index taken) { append_gray_scott(steps, fields(u, v), taken); });
  sweeps.reset = [u, v] {
    fill_up_to(u.current(), 1);
    fill_up_to(v.current(), 0.4F);
  };
  sweeps.values_moved = 4;
  return sweeps;
}

/// The grid's two halves serve as the two time levels.
template <int Rank>
Sweeps wave_sweeps(const DoubleBuffer<float, Rank>& u, int count) {
  const TimeLevels levels = time_levels(u.current(), u.next());
  const Array<float, Rank> speeds(u.context(), u.shape());
  fill_up_to(speeds, 0.1F);
  Sweeps sweeps = in_both_ways(u.context(), count, [&](Sequence& steps, Index taken) {
    if constexpr (Rank == 2) append_wave(steps, levels, taken);
    if constexpr (Rank == 3) append_wave(steps, levels, speeds, taken);
  });
  sweeps.reset = [levels] {
    fill_up_to(levels.now, 1);
    fill_up_to(levels.before, 1);
  };
  sweeps.values_moved = Rank == 2 ? 3 : 4;
  return sweeps;
}

template <class Real, int Rank>
void append_heat(Sequence& steps, const DoubleBuffer<Real, Rank>& u, Index count) {
  Heat<Real, Rank>({.steps = count}).append_to(steps, u);
}

void append_heat_with_history(Sequence& steps, const Plane& u, Index count) {
  Heat<float, 2>({.steps = count, .history = History(u.context(), count)}).append_to(steps, u);
}

void append_perona_malik(Sequence& steps, const Plane& u, Index count) {
  PeronaMalik<float>({.iterations = count}).append_to(steps, u);
}

template <int CheckEvery>
Sweeps poisson_jacobi_sweeps(const Plane& u, int count) {
  const Array<float, 2> f(u.context(), u.shape());
  fill_with_noise(u.context(), f.data(), f.size());
  return in_both_ways(u.context(), count, [&](Sequence& steps, Index taken) {
    const PoissonJacobiOptions options{
        .relative_tolerance = 0, .max_iterations = taken, .check_every = CheckEvery, .cap_is_success = true};
    PoissonJacobi<float, 2>(u.context(), PoissonGrid<2>(u.shape()), options).append_to(steps, f, u.current());
  });
}

template <class Real, int Rank>
Case<Field<Real, Rank>> add_field(const Suite& suite, const std::string& name, const Shape<Rank>& shape, int count,
                                  const typename Field<Real, Rank>::MakeSweeps& make) {
  Case field = suite.add_case(name, [=] { return Field<Real, Rank>(shape, count, make); });
  field.add("graphloop", &Field<Real, Rank>::blocked);
  return field;
}

template <class Real, int Rank>
void add_against_copy(const Suite& suite, const std::string& name, const Shape<Rank>& shape,
                      const typename Field<Real, Rank>::MakeSweeps& make, int count = usual_steps) {
  add_field<Real, Rank>(suite, name, shape, count, make).add("copy", &Field<Real, Rank>::copies);
}

void describe(const Suite& suite) {
  add_against_copy<float, 2>(suite, "heat_8192", {8192, 8192}, sweeps_of(append_users_heat));
  add_against_copy<float, 2>(suite, "heat_8191", {8191, 8191}, sweeps_of(append_users_heat));
  add_against_copy<double, 2>(suite, "heat_double_8192", {8192, 8192}, sweeps_of(append_heat<double, 2>));
  add_against_copy<float, 3>(suite, "heat_3d_512", {512, 512, 512}, sweeps_of(append_heat<float, 3>));
  add_against_copy<float, 2>(suite, "box_8192", {8192, 8192}, sweeps_of(append_users_blur));
  add_against_copy<float, 2>(suite, "perona_malik_8192", {8192, 8192}, sweeps_of(append_perona_malik));
  // Enough iterations to hide the norms that a solve begins and ends with.
  add_against_copy<float, 2>(suite, "poisson_jacobi_8191", {8191, 8191}, poisson_jacobi_sweeps<32>, 1920);
  add_against_copy<float, 2>(suite, "poisson_jacobi_tested_8191", {8191, 8191}, poisson_jacobi_sweeps<1>, 960);
  add_against_copy<float, 2>(suite, "heat_history_8192", {8192, 8192}, sweeps_of(append_heat_with_history));
  add_against_copy<float, 2>(suite, "gray_scott_8192", {8192, 8192}, gray_scott_sweeps);
  add_against_copy<float, 2>(suite, "wave_8192", {8192, 8192}, wave_sweeps<2>);
  add_against_copy<float, 3>(suite, "wave_3d_512", {512, 512, 512}, wave_sweeps<3>, 64);
  const std::map<std::string, Shape<3>> shapes{{"cube", {311, 311, 311}},       {"along_z", {30'000'001, 1, 1}},
                                               {"along_y", {1, 30'000'001, 1}}, {"along_x", {1, 1, 30'000'001}},
                                               {"bar", {1'200'000, 5, 5}},      {"sheet", {5477, 5477, 1}}};
  for (const auto& [name, shape] : shapes)
    add_field<float, 3>(suite, "shape_" + name, shape, 48, sweeps_of(append_heat<float, 3>));
  for (const int side : {256, 1024}) {
    add_field<float, 2>(suite, "heat_" + std::to_string(side), {side, side}, 2048, sweeps_of(append_users_heat))
        .add("flat_graph", &Field<float, 2>::flat_graph);
  }
}

const Suite stencil_suite("stencil", describe);

}  // namespace
}  // namespace graphloop::bench::stencil
