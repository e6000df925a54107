// Time steps of heat with a source that varies, from a kernel that takes the step's number. Its host loop never waits.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "plain_cuda.cuh"

namespace graphloop::bench::ports {
namespace {

constexpr int plate_side = 256;
constexpr int plate_cells = plate_side * plate_side;
constexpr int time_steps = 2000;

/// The plate is periodic, and the source moves along its rows.
__host__ __device__ float heated_cell(const float* u, int cell, int step) {
  const auto at = [&](int offset) { return u[(cell + plate_cells + offset) % plate_cells]; };
  return 0.2f * (u[cell] + at(-1) + at(1) + at(-plate_side) + at(plate_side)) + (cell == 31 * step ? 1.0f : 0.0f);
}

__global__ void heat_plate(const float* from, float* to, int step) {
  to[thread_index()] = heated_cell(from, thread_index(), step);
}

/// The parameters of heat_plate, as they lie in memory.
struct [[gnu::packed]] StepParameters {
  float* from;
  float* to;
  int step;
};

__global__ void next_step(float* even, float* odd, int* step, cudaGraphDeviceNode_t heat,
                          cudaGraphConditionalHandle loop) {
  await_previous();
  const int number = (*step + 1) % time_steps;
  const bool is_odd = number % 2 != 0;
  *step = number;
  cudaGraphKernelNodeSetParam(heat, 0, StepParameters{is_odd ? odd : even, is_odd ? even : odd, number});
  cudaGraphSetConditional(loop, number != 0);
}

class Stepping final : public Port {
 public:
  Stepping() {
    std::vector<float> next(expected_.size());
    for (int step = 0; step < time_steps; ++step) {
      for (int cell = 0; float& value : next) value = heated_cell(expected_.data(), cell++, step);
      std::swap(expected_, next);
    }
  }

  void reset() const override {
    u_.fill(0);
    time_.set(0);
    context().synchronize();
  }

  void host_loop() const override {
    float* from = u_.current().data();
    float* to = u_.next().data();
    for (int step = 0; step < time_steps; ++step) {
      heat_plate<<<blocks_over(plate_cells), block_threads, 0, stream()>>>(from, to, step);
      std::swap(from, to);
    }
    require(cudaStreamSynchronize(stream()));
  }

  Work while_node() const override {
    float* even = u_.current().data();
    float* odd = u_.next().data();
    return while_node_of(stream(), [&](cudaGraphConditionalHandle loop) {
      cudaGraphDeviceNode_t heat = launch_updatable(heat_plate, blocks_over(plate_cells), stream(), even, odd, 0);
      launch(next_step, 1, 1, stream(), true, even, odd, step_.data(), heat, loop);
    });
  }

  void describe(Sequence& steps) const override {
    steps.repeat("time", time_steps, [&](Sequence& body) {
      body.launch("heat", heat_plate, {blocks_over(plate_cells), block_threads}, u_.current(), u_.next(), time_);
      body.increment(time_);
      body.swap(u_);
    });
  }

  Counters check() const override {
    const auto is_close = [](float actual, float expected) { return std::abs(actual - expected) < 1e-4f; };
    expect(std::ranges::equal(u_.to_host(), expected_, is_close), "the field differs from the CPU's");
    return steps_taken(time_steps);
  }

 private:
  std::vector<float> expected_ = std::vector<float>(plate_cells);
  DoubleBuffer<float> u_{context(), plate_cells};
  Scalar<Index> time_{context()};
  Scalar<int> step_{context()};
};

}  // namespace

std::shared_ptr<Port> make_stepping() { return std::make_shared<Stepping>(); }

}  // namespace graphloop::bench::ports
