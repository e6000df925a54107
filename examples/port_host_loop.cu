// Ports a host loop: the same kernel, pointers and stream, first driven by the host and then as one graph.
#include <iostream>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include <graphloop/graphloop.cuh>

namespace gl = graphloop;

namespace {

constexpr int n = 128;
constexpr std::size_t rod_bytes = n * sizeof(float);
constexpr unsigned block_threads = 64;
constexpr unsigned blocks = n / block_threads;
constexpr int max_iterations = 100'000;

// Relaxes the temperatures along a rod, and counts the cells that still move.
__global__ void relax(const float* from, float* to, int* moving) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i == 0 || i >= n - 1) return;
  to[i] = 0.5f * (from[i - 1] + from[i + 1]);
  if (fabsf(to[i] - from[i]) > 1e-3f) atomicAdd(moving, 1);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// Before: the host waits for the GPU in every iteration. Returns the iteration count, and leaves the result in `rod`.
gl::Index before(cudaStream_t stream, float* rod, float* spare, int* counter) {
  float* from = rod;
  float* to = spare;
  int iterations = 0;
  int moving = 0;
  do {
    check(cudaMemsetAsync(counter, 0, sizeof(int), stream));
    relax<<<blocks, block_threads, 0, stream>>>(from, to, counter);
    check(cudaGetLastError());
    std::swap(from, to);
    check(cudaMemcpyAsync(&moving, counter, sizeof(int), cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
  } while (++iterations < max_iterations && moving != 0);
  if (from != rod) check(cudaMemcpyAsync(rod, from, rod_bytes, cudaMemcpyDeviceToDevice, stream));
  return iterations;
}

// After: the same contract, and the host waits once.
gl::Index after(cudaStream_t stream, float* rod, float* spare, int* counter) {
  const gl::Context context({.stream = stream});
  const auto u = gl::DoubleBuffer<float>::wrap(context, rod, spare, n);
  const auto moving = gl::Scalar<int>::wrap(context, counter);

  gl::Program program(context, [&](gl::Sequence& steps) {
    steps.loop_until("rod", moving == 0, {.max_iterations = max_iterations}, [&](gl::Sequence& body) {
      body.fill(moving, 0);
      body.launch("relax", relax, {blocks, block_threads}, u.current(), u.next(), gl::out(moving));
      body.swap(u);
    });
  });
  return program.run().iterations;
}

template <class T>
std::shared_ptr<T> allocate(std::size_t bytes) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

// Runs one of the two on a rod with a hot end, and returns the iteration count and the temperatures.
std::pair<gl::Index, std::vector<float>> solve_with(decltype(before)& loop) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const std::shared_ptr<CUstream_st> stream_owner(stream, cudaStreamDestroy);
  const auto rod = allocate<float>(rod_bytes);
  const auto spare = allocate<float>(rod_bytes);
  const auto counter = allocate<int>(sizeof(int));

  std::vector<float> temperatures(n, 0.0f);
  temperatures.front() = 100;
  for (float* half : {rod.get(), spare.get()}) {
    check(cudaMemcpyAsync(half, temperatures.data(), rod_bytes, cudaMemcpyHostToDevice, stream));
  }
  const gl::Index iterations = loop(stream, rod.get(), spare.get(), counter.get());
  check(cudaMemcpyAsync(temperatures.data(), rod.get(), rod_bytes, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  return {iterations, temperatures};
}

}  // namespace

int main() {
  if (gl::devices().empty()) {
    std::cout << "skipped: this example needs a GPU\n";
    return 77;
  }
  const auto [old_iterations, old_rod] = solve_with(before);
  const auto [new_iterations, new_rod] = solve_with(after);
  std::cout << "before: " << old_iterations << " iterations\nafter:  " << new_iterations << " iterations\n"
            << "the temperatures " << (old_rod == new_rod ? "are identical" : "differ") << '\n';
  return old_iterations == new_iterations && old_rod == new_rod ? 0 : 1;
}
