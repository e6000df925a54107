// Conjugate gradients from textbook kernels, which take their coefficients by value.
#include <cmath>
#include <random>
#include <vector>

#include "plain_cuda.cuh"

namespace graphloop::bench::ports {
namespace {

constexpr double cg_tolerance = 1e-8;

__host__ __device__ double heat_row(int side, int row, const double* x) {
  const int column = row % side;
  return 4.01 * x[row] - (column > 0 ? x[row - 1] : 0) - (column + 1 < side ? x[row + 1] : 0) -
         (row >= side ? x[row - side] : 0) - (row + side < side * side ? x[row + side] : 0);
}

__global__ void multiply(int side, const double* x, double* y) {
  if (thread_index() < side * side) y[thread_index()] = heat_row(side, thread_index(), x);
}

__global__ void add_dot(int n, const double* x, const double* y, double* total) {
  __shared__ double warps[block_threads / 32];
  double sum = thread_index() < n ? x[thread_index()] * y[thread_index()] : 0;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned warp = 1; warp < block_threads / 32; ++warp) sum += warps[warp];
  atomicAdd(total, sum);
}

__global__ void axpy(double a, int n, const double* x, double* y) {
  if (thread_index() < n) y[thread_index()] += a * x[thread_index()];
}

__global__ void xpay(double a, int n, const double* x, double* y) {
  if (thread_index() < n) y[thread_index()] = x[thread_index()] + a * y[thread_index()];
}

/// What the WHILE node keeps on the device.
struct CgState {
  double rho;
  double curvature;
  double next_rho;
  int iterations;
};

__global__ void set_alpha(CgState* state, const cudaGraphDeviceNode_t* nodes) {
  await_previous();
  const double alpha = state->rho / state->curvature;
  cudaGraphKernelNodeSetParam(nodes[threadIdx.x], 0, threadIdx.x == 0 ? alpha : -alpha);
}

__global__ void set_beta(CgState* state, const cudaGraphDeviceNode_t* nodes, double threshold,
                         cudaGraphConditionalHandle loop) {
  await_previous();
  const CgState old = *state;
  *state = {old.next_rho, 0, 0, old.iterations + 1};
  cudaGraphKernelNodeSetParam(nodes[2], 0, old.next_rho / old.rho);
  cudaGraphSetConditional(loop, old.next_rho > threshold);
}

struct FindAlpha {
  GRAPHLOOP_FUNCTION void operator()(double rho, double curvature, double& alpha, double& minus_alpha) const {
    alpha = rho / curvature;
    minus_alpha = -alpha;
  }
};

struct FindBeta {
  GRAPHLOOP_FUNCTION void operator()(double next_rho, double& rho, double& beta) const {
    beta = next_rho / rho;
    rho = next_rho;
  }
};

class PlainCg final : public Port {
 public:
  explicit PlainCg(int side) : side_(side), b_(static_cast<std::size_t>(n_)) {
    std::minstd_rand random;
    for (double& value : b_) {
      value = std::uniform_real_distribution(-1.0, 1.0)(random);
      first_rho_ += value * value;
    }
  }

  void reset() const override {
    x_.fill(0);
    rho_.set(first_rho_);
    state_.set({first_rho_});
    r_.assign(b_);
    p_.assign(b_);
  }

  void host_loop() const override {
    const auto dot = [&](const Array<double>& x, const Array<double>& y) {
      require(cudaMemsetAsync(total_.data(), 0, sizeof(double), stream()));
      add_dot<<<blocks_, block_threads, 0, stream()>>>(n_, x.data(), y.data(), total_.data());
      return read_(total_.data(), stream());
    };
    for (double rho = first_rho_; rho > threshold();) {
      multiply<<<blocks_, block_threads, 0, stream()>>>(side_, p_.data(), q_.data());
      const double alpha = rho / dot(p_, q_);
      axpy<<<blocks_, block_threads, 0, stream()>>>(alpha, n_, p_.data(), x_.data());
      axpy<<<blocks_, block_threads, 0, stream()>>>(-alpha, n_, q_.data(), r_.data());
      const double next_rho = dot(r_, r_);
      xpay<<<blocks_, block_threads, 0, stream()>>>(next_rho / rho, n_, r_.data(), p_.data());
      rho = next_rho;
    }
    require(cudaStreamSynchronize(stream()));
  }

  Work while_node() const override {
    std::vector<cudaGraphDeviceNode_t> nodes;
    const Array<cudaGraphDeviceNode_t> table(context(), 3);
    CgState* state = state_.data();
    const Work work = while_node_of(stream(), [&](cudaGraphConditionalHandle loop) {
      multiply<<<blocks_, block_threads, 0, stream()>>>(side_, p_.data(), q_.data());
      add_dot<<<blocks_, block_threads, 0, stream()>>>(n_, p_.data(), q_.data(), &state->curvature);
      launch(set_alpha, 1, 2, stream(), true, state, table.data());
      nodes.push_back(launch_updatable(axpy, blocks_, stream(), 0.0, n_, p_.data(), x_.data()));
      nodes.push_back(launch_updatable(axpy, blocks_, stream(), 0.0, n_, q_.data(), r_.data()));
      add_dot<<<blocks_, block_threads, 0, stream()>>>(n_, r_.data(), r_.data(), &state->next_rho);
      launch(set_beta, 1, 1, stream(), true, state, table.data(), threshold(), loop);
      nodes.push_back(launch_updatable(xpay, blocks_, stream(), 0.0, n_, r_.data(), p_.data()));
    });
    table.assign(nodes);
    return [work, table] { work(); };
  }

  void describe(Sequence& steps) const override {
    const Scalar<double> curvature(context()), next_rho(context());
    const Scalar<double> alpha(context()), minus_alpha(context()), beta(context());
    const LaunchShape shape{blocks_, block_threads};
    steps.loop_while("cg", rho_ > threshold(), {.max_iterations = n_}, [&](Sequence& body) {
      body.launch("multiply", multiply, shape, side_, p_, q_);
      body.fill(curvature, 0);
      body.launch("p.q", add_dot, shape, n_, p_, q_, out(curvature));
      body.compute("alpha", FindAlpha{}, rho_, curvature, out(alpha), out(minus_alpha));
      body.launch("x", axpy, shape, alpha, n_, p_, x_);
      body.launch("r", axpy, shape, minus_alpha, n_, q_, r_);
      body.fill(next_rho, 0);
      body.launch("r.r", add_dot, shape, n_, r_, r_, out(next_rho));
      body.compute("beta", FindBeta{}, next_rho, out(rho_), out(beta));
      body.launch("p", xpay, shape, beta, n_, r_, p_);
    });
  }

  Counters check() const override {
    const std::vector<double> x = x_.to_host();
    double squares = 0;
    for (int row = 0; const double value : b_) squares += std::pow(value - heat_row(side_, row++, x.data()), 2);
    expect(squares <= 1.01 * threshold(), "the true residual is too large");
    return steps_taken(iterations_of_while_node());
  }

 private:
  double threshold() const { return cg_tolerance * cg_tolerance * first_rho_; }

  /// The order of the atomic sums changes the bits, but not the count for so well conditioned a matrix.
  int iterations_of_while_node() const {
    reset();
    while_node()();
    return state_.to_host().iterations;
  }

  int side_;
  int n_ = side_ * side_;
  unsigned blocks_ = blocks_over(n_);
  std::vector<double> b_;
  double first_rho_ = 0;
  Array<double> x_{context(), n_};
  Array<double> r_{context(), n_};
  Array<double> p_{context(), n_};
  Array<double> q_{context(), n_};
  Scalar<double> rho_{context()};
  Scalar<double> total_{context()};
  Scalar<CgState> state_{context()};
  Readback<double> read_;
};

}  // namespace

std::shared_ptr<Port> make_cg(int side) { return std::make_shared<PlainCg>(side); }

}  // namespace graphloop::bench::ports
