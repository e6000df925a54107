// A worklist: each round reads the live items, and appends those that live on to a second list.
#include <algorithm>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include "plain_cuda.cuh"

namespace graphloop::bench::ports {
namespace {

/// An item is the number of rounds that it has left. `ended` counts the items that end in each round.
__global__ void age_items(const int* from, int* to, int count, int round, int* survivors, int* ended) {
  __shared__ int in_block;
  __shared__ int first_place;
  if (threadIdx.x == 0) in_block = 0;
  const int left = thread_index() < count ? from[thread_index()] - 1 : -1;
  const int ending = __syncthreads_count(left == 0);
  const int place = left > 0 ? atomicAdd(&in_block, 1) : 0;
  __syncthreads();
  if (threadIdx.x == 0) first_place = atomicAdd(survivors, in_block);
  if (threadIdx.x == 0 && ending > 0) atomicAdd(ended + round, ending);
  __syncthreads();
  if (left > 0) to[first_place + place] = left;
}

/// The first parameters of age_items, as they lie in memory.
struct RoundParameters {
  int* from;
  int* to;
  int count;
  int round;
};

__global__ void next_round(RoundParameters first, int* round, int* survivors, cudaGraphDeviceNode_t age,
                           cudaGraphConditionalHandle loop) {
  await_previous();
  const int count = *survivors;
  const int number = count > 0 ? *round + 1 : 0;
  const bool is_odd = number % 2 != 0;
  const RoundParameters next{is_odd ? first.to : first.from, is_odd ? first.from : first.to,
                             count > 0 ? count : first.count, number};
  *round = number;
  *survivors = 0;
  cudaGraphKernelNodeSetParam(age, 0, next);
  cudaGraphKernelNodeSetGridDim(age, blocks_over(next.count));
  cudaGraphSetConditional(loop, count > 0);
}

class Worklist final : public Port {
 public:
  Worklist(int items, int room, int rounds)
      : items_(items), expected_(static_cast<std::size_t>(rounds)), lists_(context(), room) {
    std::minstd_rand random;
    std::vector<int> lives(static_cast<std::size_t>(items));
    std::ranges::generate(lives, [&] { return std::uniform_int_distribution(rounds / 2, rounds)(random); });
    lives.front() = rounds;
    for (const int life : lives) ++expected_[static_cast<std::size_t>(life - 1)];
    start_.assign(lives);
  }

  void reset() const override {
    require(cudaMemcpyAsync(lists_.current().data(), start_.data(), static_cast<std::size_t>(items_) * sizeof(int),
                            cudaMemcpyDeviceToDevice, stream()));
    ended_.fill(0);
    live_.set(items_);
    survivors_.set(0);
    context().synchronize();
  }

  void host_loop() const override {
    int* from = lists_.current().data();
    int* to = lists_.next().data();
    for (int count = items_, round = 0; count > 0; count = read_(survivors_.data(), stream()), ++round) {
      require(cudaMemsetAsync(survivors_.data(), 0, sizeof(int), stream()));
      age_items<<<blocks_over(count), block_threads, 0, stream()>>>(from, to, count, round, survivors_.data(),
                                                                    ended_.data());
      std::swap(from, to);
    }
  }

  Work while_node() const override {
    const RoundParameters first{lists_.current().data(), lists_.next().data(), items_, 0};
    return while_node_of(stream(), [&](cudaGraphConditionalHandle loop) {
      cudaGraphDeviceNode_t age = launch_updatable(age_items, blocks_over(items_), stream(), first.from, first.to,
                                                   items_, 0, survivors_.data(), ended_.data());
      launch(next_round, 1, 1, stream(), true, first, round_.data(), survivors_.data(), age, loop);
    });
  }

  void describe(Sequence& steps) const override {
    steps.loop_while("rounds", live_ > 0, {.max_iterations = 100'000}, [&](Sequence& body) {
      body.fill(survivors_, 0);
      body.launch("age", age_items, {blocks_for(live_, block_threads), block_threads}, lists_.current(), lists_.next(),
                  live_, body.iteration(), out(survivors_), ended_);
      body.swap(lists_);
      body.swap(live_, survivors_);
    });
  }

  Counters check() const override {
    expect(ended_.to_host() == expected_, "some items ended in the wrong round");
    return steps_taken(ended_.size());
  }

 private:
  int items_;
  std::vector<int> expected_;
  DoubleBuffer<int> lists_;
  Array<int> start_{context(), items_};
  Array<int> ended_{context(), expected_.size()};
  Scalar<int> live_{context()};
  Scalar<int> survivors_{context()};
  Scalar<int> round_{context()};
  Readback<int> read_;
};

}  // namespace

std::shared_ptr<Port> make_worklist(int items, int room, int rounds) {
  return std::make_shared<Worklist>(items, room, rounds);
}

}  // namespace graphloop::bench::ports
