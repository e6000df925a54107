// Algebraic multigrid beside our best other preconditioner, in double, to 1e-8 from zero, with a random b.
#include <algorithm>
#include <random>

#include <graphloop/memory_resource.hpp>
#include <graphloop/solvers/amg.hpp>
#include <graphloop/solvers/bicgstab.hpp>
#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/gmres.hpp>

#include "krylov/problems.hpp"
#include "support/programs.hpp"

namespace graphloop::bench::amg {
namespace {

/// Keeps the most bytes that were in use at once.
class CountingPool : public MemoryResource {
 public:
  void* allocate(std::size_t bytes, cudaStream_t stream) override {
    void* memory = nullptr;
    peak_ = std::max(peak_, used_ += bytes);
    return cudaMallocAsync(&memory, bytes, stream) == cudaSuccess ? memory : nullptr;
  }
  void deallocate(void* memory, std::size_t bytes, cudaStream_t stream) noexcept override {
    used_ -= bytes;
    cudaFreeAsync(memory, stream);
  }

  double peak() const { return static_cast<double>(peak_); }

 private:
  std::size_t used_ = 0;
  std::size_t peak_ = 0;
};

class Problem {
 public:
  explicit Problem(const std::string& name)
      : host_(krylov::make_matrix(name, "")),
        is_symmetric_(!name.starts_with("wind") && !name.starts_with("recirculation")),
        is_windy_(name.starts_with("wind")),
        is_elastic_(name.starts_with("elasticity")) {
    std::minstd_rand random;
    for (double& value : host_b_) value = static_cast<double>(random()) / std::minstd_rand::modulus - 0.5;
    b_.assign(host_b_);
  }

  Contender solve(bool in_float) const {
    return solving({with(Preconditioner<double>::amg(matrix_, options(context_, in_float)))});
  }

  Contender best_other() const {
    const Preconditioner<double> jacobi = Preconditioner<double>::jacobi(matrix_),
                                 chebyshev = Preconditioner<double>::chebyshev(matrix_);
    if (is_symmetric_) return solving({with(jacobi), with(chebyshev)});
    // With these preconditioners BiCGSTAB diverges in a steady wind, and GMRES stalls in a vortex.
    if (is_windy_) return solving({Gmres(matrix_, jacobi), Gmres(matrix_, chebyshev)});
    return solving({with(jacobi)});
  }

  Contender set_up() const {
    const AmgOptions chosen = options(context_, false);
    const auto check = [this, chosen] {
      const Amg made(matrix_, chosen);
      expect_solution(with(made.preconditioner()));
      return Counters{{"levels", made.levels().size()},
                      {"operator_complexity", made.operator_complexity()},
                      {"memory", peak_over_matrix()}};
    };
    return {{[this, chosen] { const Amg made(matrix_, chosen); }}, check};
  }

  Contender refresh() const {
    const Amg made(matrix_, options(context_, false));
    const auto check = [this, made] {
      expect_solution(with(made.preconditioner()));
      return Counters{};
    };
    return {{ProgramRun(context_, [&](Sequence& steps) { made.refresh(steps); })}, check};
  }

 private:
  CsrMatrix<double> upload(const Context& context) const {
    return {context, {host_.rows(), host_.rows()}, host_.offsets, host_.columns, host_.values};
  }

  AmgOptions options(const Context& context, bool in_float) const {
    if (!is_elastic_) return {.in_float = in_float};
    return {2, Array<double, 2>(context, {3, host_.rows()}, krylov::rigid_motions(host_.rows())), in_float};
  }

  KrylovSolver<double> with(const Preconditioner<double>& inverse) const {
    if (is_symmetric_) return Cg(matrix_, inverse);
    return Bicgstab(matrix_, inverse);
  }

  /// The peak of a set-up and a solve, with the matrix, b and x.
  double peak_over_matrix() const {
    const auto pool = std::make_shared<CountingPool>();
    const Context context({.backend = Backend::graph, .memory_resource = pool});
    const CsrMatrix<double> matrix = upload(context);
    const double matrix_bytes = pool->peak();
    const Array<double> b(context, host_.rows(), host_b_), x(context, host_.rows(), host_b_);
    Bicgstab(matrix, Preconditioner<double>::amg(matrix, options(context, false)), {.max_iterations = 1}).solve(b, x);
    return pool->peak() / matrix_bytes;
  }

  void reset() const {
    x_.fill(0);
    context_.synchronize();
  }
  void check_x() const {
    expect(krylov::relative_difference(host_.times(x_.to_host()), host_b_) <= 1.01e-8, "the residual is too large");
  }
  void expect_solution(const KrylovSolver<double>& solver) const {
    reset();
    expect(solver.solve(b_, x_).success(), "the solve did not converge");
  }

  Contender solving(const std::vector<KrylovSolver<double>>& solvers) const {
    const auto iterations = std::make_shared<Index>();
    std::vector<Work> tunings;
    for (const KrylovSolver<double>& solver : solvers) {
      const ProgramRun run(context_, [&](Sequence& steps) { solver.append_to(steps, b_, x_); });
      tunings.emplace_back([run, iterations] {
        run();
        *iterations = run.report().iterations;
      });
    }
    const auto check = [this, iterations] {
      check_x();
      return steps_taken(*iterations);
    };
    return {tunings, check, [this] { reset(); }};
  }

  krylov::HostMatrix host_;
  bool is_symmetric_;
  bool is_windy_;
  bool is_elastic_;
  std::vector<double> host_b_ = std::vector<double>(host_.offsets.size() - 1);
  Context context_{Backend::graph};
  CsrMatrix<double> matrix_ = upload(context_);
  Array<double> b_{context_, host_.rows()}, x_{context_, host_.rows()};
};

void describe(const Suite& suite) {
  for (const std::string name : {"poisson3d_64", "poisson3d_128", "poisson3d_256", "poisson_2048", "anisotropic_1024",
                                 "jumps_128", "elasticity_512", "wind_1024", "recirculation_1024"}) {
    const Case problem = suite.add_case(name, [=] { return Problem(name); });
    problem.add("graphloop", [](const Problem& made) { return made.solve(false); }, Repetitions::few);
    if (!name.starts_with("wind") && !name.starts_with("recirculation"))
      problem.add("in_float", [](const Problem& made) { return made.solve(true); }, Repetitions::few);
    problem.add("set_up", &Problem::set_up, Repetitions::few);
    problem.add("refresh", &Problem::refresh, Repetitions::few);
    problem.add("best_other", &Problem::best_other, Repetitions::few);
  }
}

const Suite amg_suite("amg", describe);

}  // namespace
}  // namespace graphloop::bench::amg
