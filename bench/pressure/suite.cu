// The pressure solve in double from a guess of zero, and the example of a cavity beside host loops of the same kernels.
#include <cmath>
#include <random>

#include "../../examples/cavity_flow.cuh"
#include "support/programs.hpp"

namespace graphloop::bench::pressure {
namespace {

/// Gives k at a point of the unit square or cube.
using Material = double (*)(double z, double y, double x);

double uniform(double /*z*/, double /*y*/, double /*x*/) { return 1; }
double drop(double z, double y, double x) { return std::hypot(x - 0.5, y - 0.6, z - 0.5) < 0.2 ? 1e-3 : 1; }
double cylinders(double /*z*/, double y, double x) {
  return std::hypot(std::fmod(7 * x, 1) - 0.5, std::fmod(7 * y, 1) - 0.5) < 0.35 ? 0 : 1;
}
double baffles(double /*z*/, double y, double x) {
  return (std::abs(x - 0.31) < 0.002 && y < 0.8) || (std::abs(x - 0.67) < 0.002 && y > 0.2) ? 0 : 1;
}

/// f is uniform on [0, 1). The time includes building the levels from k.
template <int Rank>
Contender solving(const Shape<Rank>& shape, Wall walls, Material material) {
  const Context context(Backend::graph);
  const Array<double, Rank> k(context, shape), f(context, shape), u(context, shape);
  const Index width = shape[Rank - 1], height = shape[Rank - 2], depth = k.size() / width / height;
  const auto centre = [](Index index, Index extent) {
    return (static_cast<double>(index % extent) + 0.5) / static_cast<double>(extent);
  };
  std::vector<double> values;
  values.reserve(static_cast<std::size_t>(k.size()));
  for (Index cell = 0; cell < k.size(); ++cell)
    values.push_back(material(centre(cell / width / height, depth), centre(cell / width, height), centre(cell, width)));
  k.assign(values);
  std::minstd_rand random;
  for (double& value : values) value = static_cast<double>(random()) / std::minstd_rand::modulus;
  f.assign(values);

  const PressureSolver<double, Rank> solver(context, shape, {.walls = walls, .coefficient = k});
  const ProgramRun run(context, [&](Sequence& steps) { solver.append_to(steps, f, u); });
  const auto check = [run] {
    expect(run.report().success(), "the solve did not converge");
    return steps_taken(run.report().iterations);
  };
  const auto reset = [u] {
    u.fill(0);
    u.context().synchronize();
  };
  return {{run}, check, reset};
}

constexpr int cavity_side = 256;
constexpr int cavity_steps = 200;

/// Takes the first steps of the flow: in one launch, or if `each_step_alone` in a launch and a wait for each.
Contender flowing(Backend backend, bool each_step_alone, const std::vector<double>& expected) {
  const cavity::Flow flow(Context(backend), cavity_side, 100);
  const ProgramRun run(flow.f.context(), [&](Sequence& steps) {
    steps.repeat("time", each_step_alone ? 1 : cavity_steps, [&](Sequence& body) { flow.append_step(body); });
  });
  const auto all_steps = [=] {
    for (int launch = 0; launch < (each_step_alone ? cavity_steps : 1); ++launch) run();
  };
  const auto check = [flow, &expected] {
    expect(flow.u.to_host() == expected, "the flow differs from that of the stream back end");
    return steps_taken(cavity_steps);
  };
  const auto reset = [flow] {
    flow.reset();
    flow.f.context().synchronize();
  };
  return {{all_steps}, check, reset};
}

std::vector<double> flow_by_stream() {
  const cavity::Flow flow(Context(Backend::stream), cavity_side, 100);
  Program program(flow.f.context(), [&](Sequence& steps) {
    steps.repeat("time", cavity_steps, [&](Sequence& body) { flow.append_step(body); });
  });
  expect(program.run().success(), "a pressure solve failed");
  return flow.u.to_host();
}

template <int Rank>
void add(const Suite& suite, const std::string& name, const Shape<Rank>& shape, Wall walls, Material material) {
  suite.add_case(name, [=] { return solving(shape, walls, material); }).add("graphloop", [](const Contender& made) {
    return made;
  });
}

void describe(const Suite& suite) {
  add<2>(suite, "closed_256", {256, 256}, Wall::neumann, uniform);
  add<2>(suite, "closed_4096", {4096, 4096}, Wall::neumann, uniform);
  add<2>(suite, "closed_256x4096", {256, 4096}, Wall::neumann, uniform);
  add<2>(suite, "dirichlet_4095", {4095, 4095}, Wall::dirichlet, uniform);
  add<2>(suite, "periodic_2049", {2049, 2049}, Wall::periodic, uniform);
  add<2>(suite, "drop_1024", {1024, 1024}, Wall::neumann, drop);
  add<2>(suite, "cylinders_1024", {1024, 1024}, Wall::neumann, cylinders);
  add<2>(suite, "baffles_1024", {1024, 1024}, Wall::neumann, baffles);
  add<3>(suite, "periodic_3d_255", {255, 255, 255}, Wall::periodic, uniform);
  add<3>(suite, "drop_3d_256", {256, 256, 256}, Wall::neumann, drop);

  using Field = std::vector<double>;
  const Case flow = suite.add_case("cavity", flow_by_stream);
  flow.add("graphloop", [](const Field& expected) { return flowing(Backend::graph, false, expected); });
  flow.add("graph_a_step", [](const Field& expected) { return flowing(Backend::graph, true, expected); });
  flow.add("stream", [](const Field& expected) { return flowing(Backend::stream, false, expected); });
}

const Suite pressure_suite("pressure", describe);

}  // namespace
}  // namespace graphloop::bench::pressure
