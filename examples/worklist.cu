// A worklist whose kernel is ordinary CUDA: it takes its count by value, and is launched with just enough blocks. The
// whole loop then becomes one part of the application's own graph.
#include <iostream>
#include <memory>
#include <stdexcept>

#include <graphloop/graphloop.cuh>

namespace gl = graphloop;

namespace {

constexpr int starts = 1000;
constexpr unsigned block_threads = 128;

// Takes one step of each Collatz sequence, and keeps those that have not yet come down to 1.
__global__ void collatz_step(const long long* from, int count, long long* to, int* next_count) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= count) return;
  const long long next = from[i] % 2 == 0 ? from[i] / 2 : 3 * from[i] + 1;
  if (next != 1) to[atomicAdd(next_count, 1)] = next;
}

__global__ void number_from_two(long long* items) { items[threadIdx.x] = threadIdx.x + 2; }

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

}  // namespace

int main() {
  if (gl::devices().empty()) {
    std::cout << "skipped: this example needs a GPU\n";
    return 77;
  }
  const gl::Context context;
  const gl::DoubleBuffer<long long> items(context, starts);
  const gl::Scalar<int> live(context);
  const gl::Scalar<int> next_live(context);

  gl::Program program(context, [&](gl::Sequence& steps) {
    steps.fill(live, starts);
    steps.loop_while("collatz", live > 0, {.max_iterations = 10'000}, [&](gl::Sequence& body) {
      body.fill(next_live, 0);
      body.launch("step", collatz_step, {gl::blocks_for(live, block_threads), block_threads}, items.current(), live,
                  items.next(), gl::out(next_live));
      body.swap(items);
      body.swap(live, next_live);
    });
  });

  cudaStream_t stream = context.stream();
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  number_from_two<<<1, starts, 0, stream>>>(items.current().data());
  program.launch();  // joins the capture
  check(cudaStreamEndCapture(stream, &graph));
  const std::shared_ptr<CUgraph_st> graph_owner(graph, cudaGraphDestroy);

  cudaGraphExec_t instance = nullptr;
  check(cudaGraphInstantiate(&instance, graph, 0));
  const std::shared_ptr<CUgraphExec_st> instance_owner(instance, cudaGraphExecDestroy);
  check(cudaGraphUpload(instance, stream));
  check(cudaGraphLaunch(instance, stream));

  const gl::Report report = program.wait();
  std::cout << report;
  // Of these starts, 871 takes the most steps.
  return report.success() && report.iterations == 178 ? 0 : 1;
}
