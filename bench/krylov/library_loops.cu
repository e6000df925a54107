#include <array>
#include <cmath>
#include <utility>

#include "library.cuh"

namespace graphloop::bench::krylov {
namespace {

/// Takes iterations from the true residual r, whose squares are given, until those fall to `target` or `budget` is
/// spent. Returns how many it took.
using Cycle = std::function<int(double* r, double squares, double target, int budget)>;

struct SetAlpha {
  __host__ __device__ void operator()(Coefficients& c) const {
    c.alpha = c.rho / c.sigma;
    c.minus_alpha = -c.alpha;
    c.previous_rho = c.rho;
  }
};

struct SetCgBeta {
  bool is_preconditioned;

  __host__ __device__ void operator()(Coefficients& c) const {
    if (!is_preconditioned) c.rho = c.squares;
    c.beta = c.rho / c.previous_rho;
  }
};

struct SetOmega {
  __host__ __device__ void operator()(Coefficients& c) const {
    c.omega = c.t_t == 0 ? 0 : c.t_s / c.t_t;
    c.minus_omega = -c.omega;
  }
};

struct SetBicgstabBeta {
  __host__ __device__ void operator()(Coefficients& c) const { c.beta = c.rho / (c.sigma * c.omega); }
};

struct StartMinres {
  __host__ __device__ void operator()(Coefficients& c) const {
    c.phi = sqrt(c.squares);
    c.inverse_beta = 1 / c.phi;
    c.cosine = -1;
    c.sine = c.delta_bar = c.epsilon = c.minus_beta = 0;
  }
};

struct NegateAlpha {
  __host__ __device__ void operator()(Coefficients& c) const { c.minus_alpha = -c.alpha; }
};

struct Reflect {
  __host__ __device__ void operator()(Coefficients& c) const {
    const double beta = sqrt(c.squares), gamma_bar = c.sine * c.delta_bar - c.cosine * c.alpha;
    c.w_of_v = 1 / hypot(gamma_bar, beta);
    c.w_of_last = -(c.cosine * c.delta_bar + c.sine * c.alpha) * c.w_of_v;
    c.w_of_older = -c.epsilon * c.w_of_v;
    c.epsilon = c.sine * beta;
    c.delta_bar = -c.cosine * beta;
    c.cosine = gamma_bar * c.w_of_v;
    c.sine = beta * c.w_of_v;
    c.tau = c.cosine * c.phi;
    c.phi *= c.sine;
    c.inverse_beta = 1 / beta;
    c.minus_beta = -beta;
  }
};

/// It takes no preconditioner, so its recurrence gives the residual's norm with no further vector.
Cycle minres(Library& with) {
  return [&with, vectors = std::array{with.vector(), with.vector(), with.vector(), with.vector()}](
             double* v, double /*squares*/, double target, int budget) {
    Coefficients& c = with.scalars();
    auto [before, q, last_w, older_w] = vectors;
    for (double* const vector : {before, last_w, older_w}) with.clear(vector);
    with.derive(StartMinres{});
    for (int done = 1;; ++done) {
      with.scale(c.inverse_beta, v);
      with.multiply(v, q);
      with.add_to_scaled(q, c.minus_beta, before);
      with.dot(v, before, c.alpha);
      with.derive(NegateAlpha{});
      with.add(c.minus_alpha, v, before);
      with.dot(before, before, c.squares);
      with.derive(Reflect{});
      with.combine(c.w_of_older, older_w, c.w_of_last, last_w, older_w);
      with.add(c.w_of_v, v, older_w);
      with.add(c.tau, older_w, with.system().x);
      if (const double phi = with.read().phi; phi * phi <= target || done == budget) return done;
      std::swap(v, before);
      std::swap(last_w, older_w);
    }
  };
}

Cycle cg(Library& with) {
  return [&with, p = with.vector(), q = with.vector()](double* r, double /*squares*/, double target, int budget) {
    Coefficients& c = with.scalars();
    const double* z = with.precondition(r, q);
    with.copy(z, p);
    with.dot(r, z, c.rho);
    for (int done = 1;; ++done) {
      with.multiply(p, q);
      with.dot(p, q, c.sigma);
      with.derive(SetAlpha{});
      with.add(c.alpha, p, with.system().x);
      with.add(c.minus_alpha, q, r);
      with.dot(r, r, c.squares);
      if (with.read().squares <= target || done == budget) return done;
      z = with.precondition(r, q);
      if (z != r) with.dot(r, z, c.rho);
      with.derive(SetCgBeta{z != r});
      with.add_to_scaled(z, c.beta, p);
    }
  };
}

Cycle bicgstab(Library& with) {
  return [&with, shadow = with.vector(), p = with.vector(), v = with.vector(), t = with.vector(),
          scratch = with.vector()](double* r, double /*squares*/, double target, int budget) {
    Coefficients& c = with.scalars();
    with.copy(r, shadow);
    with.copy(r, p);
    with.dot(shadow, r, c.rho);
    for (int done = 1;; ++done) {
      const double* step = with.precondition(p, scratch);
      with.multiply(step, v);
      with.dot(shadow, v, c.sigma);
      with.derive(SetAlpha{});
      with.add(c.alpha, step, with.system().x);
      with.add(c.minus_alpha, v, r);
      step = with.precondition(r, scratch);
      with.multiply(step, t);
      with.dot(t, r, c.t_s);
      with.dot(t, t, c.t_t);
      with.derive(SetOmega{});
      with.add(c.omega, step, with.system().x);
      with.add(c.minus_omega, t, r);
      with.dot(r, r, c.squares);
      with.dot(shadow, r, c.rho);
      if (const Coefficients& now = with.read(); now.squares <= target || now.rho == 0 || done == budget) return done;
      with.derive(SetBicgstabBeta{});
      with.add(c.minus_omega, v, p);
      with.add_to_scaled(r, c.beta, p);
    }
  };
}

/// One pass of classical Gram-Schmidt, which is the cheapest choice, and one visit to the host for each iteration.
class GmresCycle {
 public:
  explicit GmresCycle(Library& with)
      : with_(with),
        n_(with.system().rows),
        basis_(with.allocate<double>(std::size_t{height} * static_cast<std::size_t>(n_))),
        scratch_(with.vector()),
        column_(with.allocate<double>(height)),
        hessenberg_(with.pinned<double>(std::size_t{height} * restart)) {}

  int operator()(double* r, double squares, double target, int budget) const {
    const Coefficients& c = with_.scalars();
    double cosine[restart], sine[restart], side[height]{std::sqrt(squares)};
    with_.copy(r, basis_);
    int j = 0;
    for (double norm = side[0]; j < restart && j < budget && side[j] * side[j] > target; ++j) {
      double* const v = basis_ + std::ptrdiff_t{j} * n_;
      double* const w = v + n_;
      double* const h = hessenberg_ + std::ptrdiff_t{j} * height;
      const double inverse = 1 / norm;
      with_.set_blas_pointers(false);
      must(cublasDscal(with_.blas(), n_, &inverse, v, 1));
      with_.set_blas_pointers(true);
      with_.multiply(with_.precondition(v, scratch_), w);
      must(cublasDgemv(with_.blas(), CUBLAS_OP_T, n_, j + 1, &c.one, basis_, n_, w, 1, &c.zero, column_, 1));
      must(cublasDgemv(with_.blas(), CUBLAS_OP_N, n_, j + 1, &c.minus_one, basis_, n_, column_, 1, &c.one, w, 1));
      with_.dot(w, w, column_[j + 1]);
      must(cudaMemcpyAsync(h, column_, height * sizeof(double), cudaMemcpyDeviceToHost, with_.system().stream));
      with_.wait();

      norm = std::sqrt(h[j + 1]);
      for (int k = 0; k < j; ++k) {
        const double upper = h[k];
        h[k] = cosine[k] * upper + sine[k] * h[k + 1];
        h[k + 1] = cosine[k] * h[k + 1] - sine[k] * upper;
      }
      const double length = std::hypot(h[j], norm);
      cosine[j] = std::exchange(h[j], length) / length;
      sine[j] = norm / length;
      side[j + 1] = -sine[j] * side[j];
      side[j] *= cosine[j];
    }
    for (int k = j - 1; k >= 0; --k) {
      side[k] /= hessenberg_[k * height + k];
      for (int i = 0; i < k; ++i) side[i] -= hessenberg_[k * height + i] * side[k];
    }
    must(cudaMemcpyAsync(column_, side, sizeof(side), cudaMemcpyHostToDevice, with_.system().stream));
    must(cublasDgemv(with_.blas(), CUBLAS_OP_N, n_, j, &c.one, basis_, n_, column_, 1, &c.zero, r, 1));
    with_.add(c.one, with_.precondition(r, scratch_), with_.system().x);
    return j;
  }

 private:
  static constexpr int height = restart + 1;

  Library& with_;
  int n_;
  double* basis_;
  double* scratch_;
  double* column_;
  double* hessenberg_;
};

/// Like graphloop's solvers, it stops only once the true residual agrees.
Solve solver(Method method, const std::shared_ptr<Library>& with) {
  const Cycle cycle = method == Method::cg         ? cg(*with)
                      : method == Method::minres   ? minres(*with)
                      : method == Method::bicgstab ? bicgstab(*with)
                                                   : GmresCycle(*with);
  return [with, cycle, r = with->vector()] {
    const DeviceSystem& system = with->system();
    Coefficients& c = with->scalars();
    with->dot(system.b, system.b, c.squares);
    const double target = tolerance * tolerance * with->read().squares;
    for (int done = 0;;) {
      with->multiply(system.x, r);
      with->add_to_scaled(system.b, c.minus_one, r);
      with->dot(r, r, c.squares);
      const double squares = with->read().squares;
      if (!(squares > target) || done == max_iterations) return done;
      done += cycle(r, squares, target, max_iterations - done);
    }
  };
}

Solve multiplier(const std::shared_ptr<Library>& with) {
  return [with] {
    for (int done = 0; done < products; ++done) with->multiply(with->system().b, with->system().x);
    with->wait();
    return products;
  };
}

}  // namespace

std::vector<Solve> library_loops(Method method, const DeviceSystem& system) {
  std::vector<Solve> loops;
  for (const cusparseSpMVAlg_t algorithm : {CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2}) {
    for (const bool on_device : {true, false}) {
      if (!on_device && (method == Method::product || method == Method::gmres)) continue;
      const auto library = std::make_shared<Library>(system, on_device, algorithm);
      loops.push_back(method == Method::product ? multiplier(library) : solver(method, library));
    }
  }
  return loops;
}

}  // namespace graphloop::bench::krylov
