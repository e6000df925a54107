// The least that an unmodified kernel can be: it updates a small field in place, and raises a max norm.
#include <algorithm>
#include <vector>

#include "plain_cuda.cuh"

namespace graphloop::bench::ports {
namespace {

constexpr int decay_cells = 256 * 256;
constexpr float decay_rate = 0.999f;

__global__ void decay(float4* field, float* change) {
  const float4 old = field[thread_index()];
  const float4 next{__fmul_rn(decay_rate, old.x), __fmul_rn(decay_rate, old.y), __fmul_rn(decay_rate, old.z),
                    __fmul_rn(decay_rate, old.w)};
  field[thread_index()] = next;
  raise_to_block_max(fmaxf(fmaxf(old.x - next.x, old.y - next.y), fmaxf(old.z - next.z, old.w - next.w)), change);
}

__global__ void test_decay(float* change, float tolerance, cudaGraphConditionalHandle loop) {
  await_previous();
  cudaGraphSetConditional(loop, *change > tolerance);
  *change = 0;
}

class Decay final : public Port {
 public:
  explicit Decay(int iterations) : iterations_(iterations) {
    for (int k = 0; k < iterations; ++k) {
      const float old = expected_;
      expected_ = decay_rate * old;
      tolerance_ = old - expected_;
    }
    tolerance_ *= 1.0005f;  // This is halfway to the change of the iteration before.
  }

  void reset() const override {
    field_.fill(1);
    change_.set(0);
    context().synchronize();
  }

  void host_loop() const override {
    do {
      require(cudaMemsetAsync(change_.data(), 0, sizeof(float), stream()));
      decay<<<blocks, block_threads, 0, stream()>>>(quads_.data(), change_.data());
    } while (read_(change_.data(), stream()) > tolerance_);
  }

  Work while_node() const override {
    return while_node_of(stream(), [&](cudaGraphConditionalHandle loop) {
      decay<<<blocks, block_threads, 0, stream()>>>(quads_.data(), change_.data());
      launch(test_decay, 1, 1, stream(), true, change_.data(), tolerance_, loop);
    });
  }

  void describe(Sequence& steps) const override { describe_on(steps, quads_); }

  void describe_on(Sequence& steps, const Array<float4>& field) const {
    steps.loop_until("decay", change_ <= tolerance_, {.max_iterations = 100'000}, [&](Sequence& body) {
      body.fill(change_, 0);
      body.launch("decay", decay, {blocks, block_threads}, field, out(change_));
    });
  }

  Counters check() const override {
    expect(field_.to_host() == std::vector(decay_cells, expected_), "the loop did not stop at the right iteration");
    return steps_taken(iterations_);
  }

  const Array<float4>& quads() const { return quads_; }

 private:
  static constexpr unsigned blocks = decay_cells / 4 / block_threads;

  int iterations_;
  float expected_ = 1;
  float tolerance_ = 0;
  Array<float> field_{context(), decay_cells};
  Array<float4> quads_ = field_.reinterpret<float4>();
  Scalar<float> change_{context()};
  Readback<float> read_;
};

}  // namespace

std::shared_ptr<Port> make_decay(int iterations) { return std::make_shared<Decay>(iterations); }

Contender rebinding_decay(const ProgramOptions& options) {
  const auto port = std::make_shared<Decay>(5);
  const Array<float4> own = port->quads();
  const Array<float4> other(port->context(), own.shape());
  const auto field = Array<float4>::wrap(port->context(), other.data(), own.shape());
  const auto program =
      std::make_shared<Program>(port->context(), options, [&](Sequence& steps) { port->describe_on(steps, field); });
  const auto check = [=] {
    program->rebind(field, own.data());
    port->reset();
    program->run();
    port->check();
    return Counters{};
  };
  return {{[=] { program->rebind(field, field.data() == own.data() ? other.data() : own.data()); }}, check};
}

}  // namespace graphloop::bench::ports
