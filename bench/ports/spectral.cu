// Diffusion on a periodic square, by cuFFT's in-place real transforms.
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <vector>

#include <cufft.h>

#include "plain_cuda.cuh"

namespace graphloop::bench::ports {
namespace {

// The start is one wave, whose peak passes below a half in the middle of this step.
constexpr int spectral_steps = 101;
constexpr float spectral_rate = std::numbers::ln2_v<float> / (spectral_steps - 0.5f);

__global__ void damp(int side, cufftComplex* modes) {
  const int columns = side / 2 + 1;
  if (thread_index() >= side * columns) return;
  const int row = thread_index() / columns;
  const auto ky = static_cast<float>(min(row, side - row));
  const auto kx = static_cast<float>(thread_index() % columns);
  const float factor = expf(-spectral_rate * (kx * kx + ky * ky)) / static_cast<float>(side * side);
  modes[thread_index()] = {factor * modes[thread_index()].x, factor * modes[thread_index()].y};
}

/// Each row has two floats of padding.
__global__ void find_peak(int side, const float* field, float* peak) {
  raise_to_block_max(fabsf(field[thread_index() + thread_index() / side * 2]), peak);
}

__global__ void test_peak(float* peak, cudaGraphConditionalHandle loop) {
  await_previous();
  cudaGraphSetConditional(loop, *peak > 0.5f);
  *peak = 0;
}

void require_fft(cufftResult status) {
  if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT failed");
}

class Spectral final : public Port {
 public:
  explicit Spectral(int side) : side_(side) {
    require_fft(cufftPlan2d(&forward_, side, side, CUFFT_R2C));
    require_fft(cufftPlan2d(&inverse_, side, side, CUFFT_C2R));
    for (int cell = 0; cell < side * (side + 2); ++cell)
      start_.push_back(static_cast<float>(std::cos(2 * std::numbers::pi * (cell % (side + 2)) / side)));
  }
  ~Spectral() override {
    cufftDestroy(forward_);
    cufftDestroy(inverse_);
  }

  void reset() const override {
    peak_.set(0);
    field_.assign(start_);
  }

  void host_loop() const override {
    do {
      require(cudaMemsetAsync(peak_.data(), 0, sizeof(float), stream()));
      enqueue_step(stream(), field_.data(), modes_.data(), peak_.data());
    } while (read_(peak_.data(), stream()) > 0.5f);
  }

  Work while_node() const override {
    return while_node_of(stream(), [&](cudaGraphConditionalHandle loop) {
      enqueue_step(stream(), field_.data(), modes_.data(), peak_.data());
      launch(test_peak, 1, 1, stream(), true, peak_.data(), loop);
    });
  }

  void describe(Sequence& steps) const override {
    const auto step = [this](cudaStream_t on, float* field, cufftComplex* modes, float* peak) {
      enqueue_step(on, field, modes, peak);
    };
    steps.loop_until("diffusion", peak_ <= 0.5f, {.max_iterations = 100'000}, [&](Sequence& body) {
      body.fill(peak_, 0);
      body.capture("step", step, field_, modes_, out(peak_));
    });
  }

  Counters check() const override {
    const float first = field_.to_host().front();
    expect(std::abs(first - std::exp(-spectral_rate * spectral_steps)) < 1e-4f, "the wave has the wrong height");
    return steps_taken(spectral_steps);
  }

 private:
  void enqueue_step(cudaStream_t on, float* field, cufftComplex* modes, float* peak) const {
    require_fft(cufftSetStream(forward_, on));
    require_fft(cufftSetStream(inverse_, on));
    require_fft(cufftExecR2C(forward_, field, modes));
    damp<<<blocks_over(side_ * (side_ / 2 + 1)), block_threads, 0, on>>>(side_, modes);
    require_fft(cufftExecC2R(inverse_, modes, field));
    find_peak<<<blocks_over(side_ * side_), block_threads, 0, on>>>(side_, field, peak);
  }

  int side_;
  cufftHandle forward_ = 0;
  cufftHandle inverse_ = 0;
  std::vector<float> start_;
  Array<float, 2> field_{context(), {side_, side_ + 2}};
  Array<cufftComplex, 2> modes_ = field_.reinterpret<cufftComplex>();
  Scalar<float> peak_{context()};
  Readback<float> read_;
};

}  // namespace

std::shared_ptr<Port> make_spectral(int side) { return std::make_shared<Spectral>(side); }

}  // namespace graphloop::bench::ports
