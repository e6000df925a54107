// Breadth-first search, a level at a time, with a kernel that takes the level by value.
#include <algorithm>
#include <queue>
#include <random>
#include <vector>

#include "plain_cuda.cuh"

namespace graphloop::bench::ports {
namespace {

constexpr int unseen = -1;
constexpr int degree = 4;

__global__ void visit_level(int level, int nodes, const int* neighbours, int* levels, int* found) {
  const int node = thread_index();
  if (node >= nodes || levels[node] != level) return;
  for (int edge = node * degree; edge < (node + 1) * degree; ++edge) {
    if (levels[neighbours[edge]] != unseen) continue;
    levels[neighbours[edge]] = level + 1;
    *found = 1;
  }
}

__global__ void next_level(int* level, int* found, cudaGraphDeviceNode_t visit, cudaGraphConditionalHandle loop) {
  await_previous();
  const bool goes_on = *found != 0;
  const int next = goes_on ? *level + 1 : 0;
  *level = next;
  *found = 0;
  cudaGraphKernelNodeSetParam(visit, 0, next);
  cudaGraphSetConditional(loop, goes_on);
}

std::vector<int> neighbours_in(int side, bool is_random) {
  std::minstd_rand random;
  std::vector<int> neighbours;
  for (int node = 0; node < side * side; ++node) {
    const int x = node % side;
    for (const int next : {node - side, node + side, x > 0 ? node - 1 : node, x + 1 < side ? node + 1 : node}) {
      const int on_mesh = next >= 0 && next < side * side ? next : node;
      neighbours.push_back(is_random ? std::uniform_int_distribution(0, side * side - 1)(random) : on_mesh);
    }
  }
  return neighbours;
}

std::vector<int> levels_by_queue(const std::vector<int>& neighbours) {
  std::vector<int> levels(neighbours.size() / degree, unseen);
  levels.front() = 0;
  std::queue<std::size_t> waiting;
  for (waiting.push(0); !waiting.empty(); waiting.pop()) {
    for (const int neighbour : std::span(neighbours).subspan(waiting.front() * degree, degree)) {
      const auto next = static_cast<std::size_t>(neighbour);
      if (levels[next] != unseen) continue;
      levels[next] = levels[waiting.front()] + 1;
      waiting.push(next);
    }
  }
  return levels;
}

class Search final : public Port {
 public:
  explicit Search(const std::vector<int>& neighbours)
      : expected_(levels_by_queue(neighbours)), neighbours_(context(), neighbours.size(), neighbours) {}

  void reset() const override {
    levels_.fill(unseen);
    require(cudaMemsetAsync(levels_.data(), 0, sizeof(int), stream()));
    context().synchronize();
  }

  void host_loop() const override {
    int level = 0;
    do {
      require(cudaMemsetAsync(found_.data(), 0, sizeof(int), stream()));
      visit_level<<<blocks_over(nodes_), block_threads, 0, stream()>>>(level++, nodes_, neighbours_.data(),
                                                                       levels_.data(), found_.data());
    } while (read_(found_.data(), stream()) != 0);
  }

  Work while_node() const override {
    return while_node_of(stream(), [&](cudaGraphConditionalHandle loop) {
      cudaGraphDeviceNode_t visit = launch_updatable(visit_level, blocks_over(nodes_), stream(), 0, nodes_,
                                                     neighbours_.data(), levels_.data(), found_.data());
      launch(next_level, 1, 1, stream(), true, level_.data(), found_.data(), visit, loop);
    });
  }

  void describe(Sequence& steps) const override {
    steps.loop_until("search", found_ == 0, {.max_iterations = nodes_}, [&](Sequence& body) {
      body.fill(found_, 0);
      body.launch("visit", visit_level, {blocks_over(nodes_), block_threads}, body.iteration(), nodes_, neighbours_,
                  levels_, out(found_));
    });
  }

  Counters check() const override {
    expect(levels_.to_host() == expected_, "the levels differ from those of a search with a queue");
    return steps_taken(std::ranges::max(expected_) + 1);
  }

 private:
  std::vector<int> expected_;
  int nodes_ = static_cast<int>(expected_.size());
  Array<int> neighbours_;
  Array<int> levels_{context(), nodes_};
  Scalar<int> found_{context()};
  Scalar<int> level_{context()};
  Readback<int> read_;
};

}  // namespace

std::shared_ptr<Port> make_search(int side, bool is_random) {
  return std::make_shared<Search>(neighbours_in(side, is_random));
}

}  // namespace graphloop::bench::ports
