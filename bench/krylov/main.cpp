// Times graphloop's Krylov solvers and sparse product beside cuSPARSE and cuBLAS, and checks every answer on the host.
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <memory>
#include <random>

#include <graphloop/solvers/bicgstab.hpp>
#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/gmres.hpp>

#include "library_loops.hpp"
#include "problems.hpp"
#include "summary.hpp"

namespace graphloop::bench {
namespace {

constexpr int repetitions = 5;

struct Case {
  Method method;
  std::string matrix;
  bool uses_jacobi = false;
};

/// One matrix on the host and on the device. A solve has b = A times ones; a product multiplies noise.
class Arena {
 public:
  Arena(const std::string& name, bool is_product) : name_(name), is_product_(is_product), host_(make_matrix(name)) {
    std::vector<double> input(host_.offsets.size() - 1, 1.0);
    if (is_product) {
      std::ranges::generate(
          input, [random = std::minstd_rand()]() mutable { return std::generate_canonical<double, 30>(random); });
    }
    expected_ = host_.times(input);
    b_.assign(is_product ? input : expected_);
  }

  static const Arena& of(const Case& which) {
    static std::unique_ptr<Arena> arena;
    const bool is_product = which.method == Method::product;
    if (!arena || arena->name_ != which.matrix || arena->is_product_ != is_product) {
      arena = std::make_unique<Arena>(which.matrix, is_product);
    }
    return *arena;
  }

  Solve own_loop(const Case& which) const {
    const LinearOperator<double> a(matrix_);
    const auto inverse = which.uses_jacobi ? Preconditioner<double>::jacobi(a) : Preconditioner<double>::none();
    const KrylovOptions options{.relative_tolerance = tolerance, .max_iterations = max_iterations};
    const auto program = std::make_shared<Program>(context_, [&](Sequence& steps) {
      if (which.method == Method::product)
        steps.repeat("products", products, [&](Sequence& body) { a.apply(body, b_, x_); });
      if (which.method == Method::cg) Cg(a, inverse, options).append_to(steps, b_, x_);
      if (which.method == Method::bicgstab) Bicgstab(a, inverse, options).append_to(steps, b_, x_);
      if (which.method == Method::gmres) {
        Gmres(a, inverse, {.relative_tolerance = tolerance, .max_iterations = max_iterations, .restart = restart})
            .append_to(steps, b_, x_);
      }
    });
    return [program] { return static_cast<int>(program->run().iterations); };
  }

  Solve fastest_library_loop(const Case& which) const {
    if (which.uses_jacobi) invert_diagonal();
    const DeviceSystem system{host_.rows(),
                              static_cast<int>(matrix_.entries()),
                              matrix_.row_offsets().data(),
                              matrix_.column_indices().data(),
                              matrix_.values().data(),
                              which.uses_jacobi ? inverse_diagonal_.data() : nullptr,
                              b_.data(),
                              x_.data(),
                              context_.stream()};
    Solve fastest;
    double least = std::numeric_limits<double>::infinity();
    for (const Solve& loop : library_loops(which.method, system)) {
      // The first call of a library's kernel loads it, which matters only beside a short run.
      double seconds = time(loop).seconds;
      if (seconds < 0.2) seconds = std::min(seconds, time(loop).seconds);
      if (seconds >= least) continue;
      least = seconds;
      fastest = loop;
    }
    return fastest;
  }

  struct Timing {
    double seconds;
    int iterations;
  };

  Timing time(const Solve& solve) const {
    x_.fill(0);
    context_.synchronize();
    const auto start = std::chrono::steady_clock::now();
    const int iterations = solve();
    return {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), iterations};
  }

  /// The host rounds the residual in its own way, hence the one percent.
  bool holds_the_answer() const {
    const std::vector<double> x = x_.to_host();
    return relative_difference(is_product_ ? x : host_.times(x), expected_) <= (is_product_ ? 1e-12 : 1.01 * tolerance);
  }

 private:
  void invert_diagonal() const {
    std::vector<double> inverse(host_.offsets.size() - 1);
    for (std::size_t row = 0, entry = 0; row < inverse.size(); ++row) {
      for (; entry < static_cast<std::size_t>(host_.offsets[row + 1]); ++entry) {
        if (static_cast<std::size_t>(host_.columns[entry]) == row) inverse[row] = 1 / host_.values[entry];
      }
    }
    inverse_diagonal_.assign(inverse);
  }

  std::string name_;
  bool is_product_;
  HostMatrix host_;
  std::vector<double> expected_;
  Context context_{Backend::graph};
  CsrMatrix<double> matrix_{context_, {host_.rows(), host_.rows()}, host_.offsets, host_.columns, host_.values};
  Array<double> b_{context_, host_.rows()};
  Array<double> x_{context_, host_.rows()};
  Array<double> inverse_diagonal_{context_, host_.rows()};
};

void add(const std::string& group, const Case& which) {
  for (const bool is_own : {true, false}) {
    const auto measure = [=, solve = Solve(), remaining = repetitions](benchmark::State& state) mutable {
      const Arena& arena = Arena::of(which);
      if (!solve) solve = is_own ? arena.own_loop(which) : arena.fastest_library_loop(which);
      for ([[maybe_unused]] const auto pass : state) {
        const auto [seconds, iterations] = arena.time(solve);
        state.SetIterationTime(seconds);
        state.counters["steps"] = iterations;
      }
      if (!arena.holds_the_answer()) state.SetLabel("the answer is wrong");
      if (--remaining == 0) solve = {};
    };
    const std::string name =
        group + "/" + which.matrix + (which.uses_jacobi ? "+jacobi" : "") + (is_own ? "/graphloop" : "/library");
    benchmark::RegisterBenchmark(name.c_str(), measure)
        ->UseManualTime()
        ->Iterations(1)
        ->Repetitions(repetitions)
        ->Unit(benchmark::kMicrosecond);
  }
}

void add_public_matrices() {
  for (const std::string matrix : {"1138_bus", "Trefethen_2000", "ani4", "bcsstk13", "bcsstk15", "gr_30_30"}) {
    // Plain CG needs over 20,000 iterations for this one.
    if (matrix != "bcsstk13") add("cg", {Method::cg, matrix});
    add("cg", {Method::cg, matrix, true});
  }
  for (const auto& [group, method] : {std::pair{"bicgstab", Method::bicgstab}, {"gmres", Method::gmres}}) {
    for (const char* const matrix : {"add32", "jpwh_991", "orsirr_1"}) {
      for (const bool uses_jacobi : {false, true}) add(group, {method, matrix, uses_jacobi});
    }
  }
}

}  // namespace
}  // namespace graphloop::bench

int main(int argc, char** argv) try {
  using namespace graphloop::bench;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("device", graphloop::Context(graphloop::Backend::graph).device_name());
  if (std::getenv("GRAPHLOOP_TEST_DATA")) {
    add_public_matrices();
  } else {
    std::cerr << "GRAPHLOOP_TEST_DATA is not set, so the public matrices are left out\n";
  }
  add("cg_16k", {Method::cg, "poisson_128"});
  add("cg_262k", {Method::cg, "poisson_512"});
  add("cg_4m", {Method::cg, "poisson_2048"});
  add("gmres_16k", {Method::gmres, "poisson_128"});
  add("product_even", {Method::product, "poisson_2048"});
  for (const char* const matrix : {"power_law", "arrow"}) add("product_uneven", {Method::product, matrix});
  RatioReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  return reporter.failed() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 3;
}
