// Incompressible flow in a unit square whose lid slides to the right at a speed of 1, by Chorin's projection.
//
// The grid is staggered: u lies on the faces across x, v on those across y, and the pressure in the cells.
#pragma once

#include <cmath>

#include <graphloop/graphloop.cuh>
#include <graphloop/solvers/pressure.hpp>

namespace cavity {

namespace gl = graphloop;
using In = gl::View<const double, 2>;
using Out = gl::View<double, 2>;

/// Moves the velocity on by advection and viscosity, on the faces before cell (y, x).
struct Advect {
  double viscosity;

  /// `own(i, j)` is one component, where j runs along its direction. `other` is the other one, indexed likewise.
  template <class Own, class Other>
  GRAPHLOOP_FUNCTION double rate(int i, int j, int n, double lid, const Own& own, const Other& other) const {
    const double centre = own(i, j), back = own(i, j - 1), ahead = own(i, j + 1);
    const double below = i > 0 ? own(i - 1, j) : -centre, above = i < n - 1 ? own(i + 1, j) : 2 * lid - centre;
    const double along = (ahead + centre) * (ahead + centre) - (back + centre) * (back + centre);
    const double across =
        (above + centre) * (other(i + 1, j - 1) + other(i + 1, j)) - (below + centre) * (other(i, j - 1) + other(i, j));
    return viscosity * n * n * (back + ahead + below + above - 4 * centre) - 0.25 * n * (along + across);
  }

  GRAPHLOOP_FUNCTION void operator()(int y, int x, double dt, In u, In v, Out next_u, Out next_v) const {
    const auto n = static_cast<int>(u.extent(0));
    const auto turned_u = [&](int i, int j) { return u(j, i); };
    const auto turned_v = [&](int i, int j) { return v(j, i); };
    if (x > 0) next_u(y, x) = u(y, x) + dt * rate(y, x, n, 1, u, v);
    if (y > 0) next_v(y, x) = v(y, x) + dt * rate(x, y, n, 0, turned_v, turned_u);
  }
};

struct Compress {
  GRAPHLOOP_FUNCTION void operator()(int y, int x, double dt, In u, In v, Out f) const {
    f(y, x) = (u(y, x) - u(y, x + 1) + v(y, x) - v(y + 1, x)) * static_cast<double>(f.extent(0)) / dt;
  }
};

/// Subtracts the gradient of the pressure, and returns a speed.
struct Project {
  GRAPHLOOP_FUNCTION double operator()(int y, int x, double dt, In pressure, Out u, Out v) const {
    const double step = dt * static_cast<double>(pressure.extent(0));
    if (x > 0) u(y, x) -= step * (pressure(y, x) - pressure(y, x - 1));
    if (y > 0) v(y, x) -= step * (pressure(y, x) - pressure(y - 1, x));
    return fabs(u(y, x)) + fabs(v(y, x));
  }
};

/// Central differences with explicit steps are stable if dt is below both h² / (4 viscosity) and 2 viscosity / speed².
struct ChooseStep {
  double viscosity, spacing;

  GRAPHLOOP_FUNCTION void operator()(double speed, double& time, double& dt) const {
    time += dt;
    dt = 0.9 * fmin(spacing * spacing / (4 * viscosity), 2 * viscosity / (speed * speed));
  }
};

struct Flow {
  Flow(const gl::Context& context, int side, double reynolds)
      : viscosity(1 / reynolds),
        u(context, {side, side + 1}),
        v(context, {side + 1, side}),
        pressure(context, {side, side}),
        f(context, {side, side}),
        solver(context, {side, side}, {.walls = gl::Wall::neumann, .relative_tolerance = 1e-6}) {
    reset();
  }

  void reset() const {
    u.fill(0);
    v.fill(0);
    pressure.fill(0);
    time.set(0);
    dt.set(1e-5);
  }

  /// Appends one time step. The pressure of the last step is the guess for this one.
  void append_step(gl::Sequence& body) const {
    body.for_each("advect", gl::all(f), Advect{viscosity}, dt, u.current(), v.current(), u.next(), v.next());
    body.swap(u);
    body.swap(v);
    body.for_each("compress", gl::all(f), Compress{}, dt, u.current(), v.current(), f);
    body.break_if(!solver.append_to(body, f, pressure).converged(), gl::StopReason::breakdown);
    body.reduce("project", gl::all(f), gl::max_into(speed), Project{}, dt, pressure, u.current(), v.current());
    body.compute("choose_step", ChooseStep{viscosity, 1 / static_cast<double>(f.extent(0))}, speed, gl::out(time),
                 gl::out(dt));
  }

  double viscosity;
  gl::DoubleBuffer<double, 2> u, v;
  gl::Array<double, 2> pressure, f;
  gl::PressureSolver<double> solver;
  gl::Scalar<double> time{f.context()}, dt{f.context()}, speed{f.context()};
};

}  // namespace cavity
