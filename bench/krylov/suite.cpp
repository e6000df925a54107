// graphloop's Krylov solvers and sparse product beside cuSPARSE and cuBLAS. Every answer is checked on the host.
#include <algorithm>
#include <random>

#include <graphloop/solvers/bicgstab.hpp>
#include <graphloop/solvers/cg.hpp>
#include <graphloop/solvers/gmres.hpp>
#include <graphloop/solvers/minres.hpp>

#include "library_loops.hpp"
#include "problems.hpp"
#include "support/programs.hpp"

namespace graphloop::bench::krylov {
namespace {

/// The host rounds the residual in its own way, hence the one percent.
constexpr double accepted_residual = 1.01 * tolerance;
constexpr double accepted_product_error = 1e-12;

struct Task {
  Method method;
  std::string matrix;
  bool uses_jacobi = false;

  std::string name() const {
    const std::map<Method, std::string> names{{Method::product, "product"},
                                              {Method::cg, "cg"},
                                              {Method::minres, "minres"},
                                              {Method::bicgstab, "bicgstab"},
                                              {Method::gmres, "gmres"}};
    return names.at(method) + "_" + matrix + (uses_jacobi ? "+jacobi" : "");
  }
};

/// One matrix on the host and on the device. A solve has b = A times ones; a product multiplies noise.
class System {
 public:
  System(const Suite& suite, const Task& task, const std::string& data_folder)
      : task_(task), host_(make_matrix(task.matrix, data_folder)) {
    std::vector<double> input(host_.offsets.size() - 1, 1.0);
    if (is_product()) {
      std::ranges::generate(
          input, [random = std::minstd_rand()]() mutable { return std::generate_canonical<double, 30>(random); });
    }
    expected_ = host_.times(input);
    b_.assign(is_product() ? input : expected_);
    if (task.uses_jacobi) invert_diagonal();
    if (task.method == Method::cg && task.matrix.starts_with("poisson_")) share_with_peers(suite);
  }

  Contender own_loop() const {
    const LinearOperator<double> a(matrix_);
    const auto inverse = task_.uses_jacobi ? Preconditioner<double>::jacobi(a) : Preconditioner<double>::none();
    const KrylovOptions options{.relative_tolerance = tolerance, .max_iterations = max_iterations};
    const ProgramRun run(context_, [&](Sequence& steps) {
      if (is_product()) steps.repeat("products", products, [&](Sequence& body) { a.apply(body, b_, x_); });
      if (task_.method == Method::cg) Cg(a, inverse, options).append_to(steps, b_, x_);
      if (task_.method == Method::minres) Minres(a, inverse, options).append_to(steps, b_, x_);
      if (task_.method == Method::bicgstab) Bicgstab(a, inverse, options).append_to(steps, b_, x_);
      if (task_.method == Method::gmres) {
        Gmres(a, inverse, {.relative_tolerance = tolerance, .max_iterations = max_iterations, .restart = restart})
            .append_to(steps, b_, x_);
      }
    });
    return contender({run}, [run] { return run.report().iterations; });
  }

  Contender library_loop() const {
    const DeviceSystem system{host_.rows(),
                              static_cast<int>(matrix_.entries()),
                              matrix_.row_offsets().data(),
                              matrix_.column_indices().data(),
                              matrix_.values().data(),
                              task_.uses_jacobi ? inverse_diagonal_.data() : nullptr,
                              b_.data(),
                              x_.data(),
                              context_.stream()};
    const auto iterations = std::make_shared<Index>();
    std::vector<Work> tunings;
    for (const Solve& loop : library_loops(task_.method, system)) tunings.emplace_back([=] { *iterations = loop(); });
    return contender(tunings, [iterations] { return *iterations; });
  }

 private:
  bool is_product() const { return task_.method == Method::product; }

  Contender contender(const std::vector<Work>& tunings, const std::function<Index()>& iterations) const {
    const auto check = [this, iterations] {
      const std::vector<double> x = x_.to_host();
      if (is_product()) {
        expect(relative_difference(x, expected_) <= accepted_product_error, "the product differs from the host's");
      } else {
        expect(relative_difference(host_.times(x), expected_) <= accepted_residual, "the residual is too large");
      }
      return steps_taken(iterations());
    };
    const auto reset = [this] {
      x_.fill(0);
      context_.synchronize();
    };
    return {tunings, check, reset};
  }

  void share_with_peers(const Suite& suite) const {
    suite.share(task_.name(), "offsets", host_.offsets);
    suite.share(task_.name(), "columns", host_.columns);
    suite.share(task_.name(), "values", host_.values);
    suite.share(task_.name(), "b", expected_);
    suite.share(task_.name(), "limits", std::vector<double>{tolerance, accepted_residual, max_iterations});
  }

  void invert_diagonal() const {
    std::vector<double> inverse(host_.offsets.size() - 1);
    for (std::size_t row = 0, entry = 0; row < inverse.size(); ++row) {
      for (; entry < static_cast<std::size_t>(host_.offsets[row + 1]); ++entry) {
        if (static_cast<std::size_t>(host_.columns[entry]) == row) inverse[row] = 1 / host_.values[entry];
      }
    }
    inverse_diagonal_.assign(inverse);
  }

  Task task_;
  HostMatrix host_;
  std::vector<double> expected_;
  Context context_{Backend::graph};
  CsrMatrix<double> matrix_{context_, {host_.rows(), host_.rows()}, host_.offsets, host_.columns, host_.values};
  Array<double> b_{context_, host_.rows()};
  Array<double> x_{context_, host_.rows()};
  Array<double> inverse_diagonal_{context_, host_.rows()};
};

std::vector<Task> public_tasks() {
  std::vector<Task> tasks;
  for (const std::string matrix : {"1138_bus", "Trefethen_2000", "ani4", "bcsstk13", "bcsstk15", "gr_30_30"}) {
    // Plain CG needs over 20,000 iterations for this one.
    if (matrix != "bcsstk13") tasks.push_back({Method::cg, matrix});
    tasks.push_back({Method::cg, matrix, true});
  }
  for (const char* const matrix : {"1138_bus", "Trefethen_2000", "ani4"}) tasks.push_back({Method::minres, matrix});
  for (const Method method : {Method::bicgstab, Method::gmres}) {
    for (const char* const matrix : {"add32", "jpwh_991", "orsirr_1"}) {
      for (const bool uses_jacobi : {false, true}) tasks.push_back({method, matrix, uses_jacobi});
    }
  }
  return tasks;
}

void describe(const Suite& suite) {
  const std::optional<std::string> folder = suite.public_data("The public matrices");
  const auto add = [&](const Task& task, Repetitions repetitions = Repetitions::usual) {
    const Case system = suite.add_case(task.name(), [=, &suite] { return System(suite, task, folder.value_or("")); });
    system.add("graphloop", &System::own_loop, repetitions);
    system.add("library", &System::library_loop, repetitions);
  };
  if (folder) std::ranges::for_each(public_tasks(), add);
  add({Method::cg, "poisson_128"});
  add({Method::cg, "poisson_512"});
  add({Method::cg, "poisson_2048"}, Repetitions::few);
  add({Method::gmres, "poisson_128"});
  for (const char* const matrix : {"helmholtz_32", "helmholtz_128", "helmholtz_512"}) add({Method::minres, matrix});
  for (const char* const matrix : {"poisson_2048", "power_law", "arrow"}) add({Method::product, matrix});
}

const Suite krylov_suite("krylov", describe);

}  // namespace
}  // namespace graphloop::bench::krylov
