#include <algorithm>
#include <numeric>

#include "model.hpp"

namespace graphloop::model {
namespace {

using Kind = Statement::Kind;

/// What a part of the program may use.
struct Reach {
  std::vector<int> arrays;
  std::vector<int> integers;
  std::vector<int> reals;
  std::vector<int> finished_loops;  ///< Those that are described before this point, whether or not they run.
  int depth = 0;
  int iterations = 1;  ///< The most times that this point can be reached.
  bool in_loop = false;
  bool can_break = false;
  bool can_record = true;
  bool in_fork = false;
};

std::vector<int> up_to(int count) {
  std::vector<int> values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), 0);
  return values;
}

std::vector<int> half_of(const std::vector<int>& values, bool second) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  return second ? std::vector(middle, values.end()) : std::vector(values.begin(), middle);
}

class Generator {
 public:
  Generator(const Draw& draw, const Scale& scale) : draw_(draw), scale_(scale) {}

  Model model() {
    // One block, a few, and more partial results than one warp finishes.
    Model result{.size = one_of<Index>({1, 700, 700, 700, 70'000})};
    using enum Model::Launching;
    result.launching = one_of<Model::Launching>({alone, alone, alone, alone, in_capture, in_graph});
    result.lasting_swaps = result.launching == alone && below(3) == 0;
    result.switches_kernels = below(4) != 0;
    if (result.launching == alone) users_steps_.push_back(Kind::mix_on_host);
    users_weight_ = one_of<int>({1, 1, 4});
    const int head_start = result.size > 1000 ? 50 : 1;
    result.root = block({.arrays = up_to(array_count),
                         .integers = up_to(integer_count),
                         .reals = up_to(real_count),
                         .iterations = head_start});
    result.loop_count = loop_count_;
    return result;
  }

 private:
  int below(int end) const { return draw_(end); }

  template <class T>
  T one_of(const std::vector<T>& choices) const {
    return choices[static_cast<std::size_t>(below(static_cast<int>(choices.size())))];
  }

  int other_than(int taken, std::vector<int> choices) const {
    std::erase(choices, taken);
    return one_of(choices);
  }

  Block block(Reach reach) {
    Block statements;
    for (int count = reach.depth == 0 ? 1 + below(scale_.statements) : below(6); count > 0; --count)
      statements.push_back(statement(reach));
    return statements;
  }

  Source index_source(const Reach& reach) const {
    if (!reach.finished_loops.empty() && below(3) == 0)
      return {Source::Kind::loop_iterations, one_of(reach.finished_loops)};
    if (reach.in_loop && below(4) == 0) return {Source::Kind::iteration};
    if (below(5) == 0) return {Source::Kind::clock};
    return {Source::Kind::integer, one_of(reach.integers)};
  }

  Source any_source(const Reach& reach) const {
    if (below(10) == 0) return {Source::Kind::wide};
    return below(3) == 0 ? Source{Source::Kind::real, one_of(reach.reals)} : index_source(reach);
  }

  Test test(const Reach& reach, int depth = 0) const {
    if (depth < 3 && below(5) == 0) {
      const auto kind = one_of<Test::Kind>({Test::Kind::negation, Test::Kind::both, Test::Kind::either});
      Test result{.kind = kind, .parts = {test(reach, depth + 1)}};
      if (kind != Test::Kind::negation) result.parts.push_back(test(reach, depth + 1));
      return result;
    }
    if (!reach.finished_loops.empty() && below(6) == 0)
      return {Test::Kind::converged, {.index = one_of(reach.finished_loops)}};
    return {static_cast<Test::Kind>(below(6)), any_source(reach),
            below(3) == 0 ? any_source(reach) : Source{.index = below(8)}};
  }

  Statement statement(Reach& reach) {
    std::vector<Kind> kinds{Kind::mix,
                            Kind::mix,
                            Kind::summarize,
                            Kind::summarize,
                            Kind::summarize,
                            Kind::step,
                            one_of<Kind>({Kind::copy, Kind::copy_as_bytes}),
                            Kind::swap_arrays,
                            Kind::swap_arrays,
                            Kind::fill_integer,
                            Kind::swap_integers};
    for (int weight = users_weight_; weight > 0; --weight) kinds.push_back(one_of(users_steps_));
    if (!reach.in_fork) kinds.insert(kinds.end(), {Kind::fill_wide, Kind::tick, Kind::tick});
    if (reach.can_record) kinds.push_back(Kind::record);
    if (reach.can_break) kinds.push_back(Kind::break_if);
    for (int weight = reach.depth == 0 ? 4 : reach.depth < scale_.depth ? 1 : 0; weight > 0; --weight) {
      kinds.insert(kinds.end(), {Kind::repeat, one_of<Kind>({Kind::loop_until, Kind::loop_while}),
                                 one_of<Kind>({Kind::when, Kind::select})});
      if (reach.integers.size() == integer_count && below(2) == 0) kinds.push_back(Kind::concurrently);
    }

    Statement result{.kind = one_of(kinds), .first = one_of(reach.arrays)};
    result.second = other_than(result.first, reach.arrays);
    const int first_new_loop = loop_count_;
    switch (result.kind) {
      case Kind::summarize:
        result.second = one_of(reach.integers);
        result.third = below(2) == 0 ? one_of(reach.reals) : -1;
        break;
      case Kind::step:
      case Kind::fill_integer:
      case Kind::fill_wide:
      case Kind::swap_integers:
        result.first = one_of(reach.integers);
        result.second = other_than(result.first, reach.integers);
        result.third = below(7);
        result.source = index_source(reach);
        if (result.source.kind == Source::Kind::integer) result.source.index = result.second;
        break;
      case Kind::record:
        result.source = any_source(reach);
        break;
      case Kind::break_if:
        result.test = test(reach);
        result.reason = one_of<StopReason>({StopReason::converged, StopReason::breakdown, StopReason::non_finite});
        break;
      case Kind::repeat:
      case Kind::loop_until:
      case Kind::loop_while:
        fill_loop(result, reach);
        break;
      case Kind::when:
      case Kind::select:
        fill_branch(result, reach);
        break;
      case Kind::concurrently:
        fill_fork(result, reach);
        break;
      default:
        result.source = index_source(reach);
    }
    for (int loop = first_new_loop; loop < loop_count_; ++loop) reach.finished_loops.push_back(loop);
    return result;
  }

  void fill_loop(Statement& loop, const Reach& reach) {
    constexpr int most_iterations = 1500;
    loop.first = loop_count_++;
    loop.source.index =
        std::min(one_of<int>({0, 1, 2, 3, 5, 7, 8, 9, 30, 70, 300}), std::max(most_iterations / reach.iterations, 2));
    Reach inner = reach;
    inner.iterations *= std::max(loop.source.index, 1);
    if (below(4) == 0 && reach.iterations * 7 < most_iterations) {
      loop.source = {Source::Kind::integer, one_of(reach.integers)};
      inner.iterations = reach.iterations * 7;
    }
    loop.unroll = one_of<int>({0, 0, 0, 1, 2, 3, reach.depth < 2 ? 8 : 1});
    loop.peel = peel();
    loop.propagates = below(4) != 0;
    loop.cap_is_success = below(4) == 0;
    if (loop.kind != Kind::repeat) {
      loop.test = test(reach);
      loop.check_every = one_of<int>({1, 1, 1, 1, 2, 3, 4, 131});
    }
    if (loop.check_every == 1) loop.batch = batch();
    loop.batch_taken = batch_taken(reach);
    ++inner.depth;
    inner.in_loop = inner.can_break = true;
    const bool has_cycle = loop.check_every == 1 && loop.batch == 1 && inner.integers.size() > 2 && below(4) == 0;
    // A loop with a cycle must leave its cap alone.
    if (has_cycle && loop.source.kind == Source::Kind::integer) std::erase(inner.integers, loop.source.index);
    loop.blocks = {has_cycle ? block_with_cycle(inner) : block(inner)};
  }

  int peel() const { return one_of<int>({0, 0, 0, 0, 0, 1, 2, 3}); }
  int batch() const { return one_of<int>({1, 1, 1, 1, 1, 2, 3, 200}); }
  int batch_taken(const Reach& reach) const { return below(2) == 0 ? one_of(reach.integers) : -1; }

  Block block_with_cycle(Reach reach) {
    Block statements;
    for (int count = below(3); count > 0; --count) statements.push_back(statement(reach));
    Reach inner = reach;
    ++inner.depth;
    statements.push_back({.kind = Kind::cycle_until,
                          .test = test(reach),
                          .unroll = one_of<int>({0, 0, 1, 2, 3}),
                          .peel = peel(),
                          .batch = batch(),
                          .batch_taken = batch_taken(reach),
                          .propagates = below(4) != 0,
                          .blocks = {block(inner)}});
    for (int count = below(3); count > 0; --count) statements.push_back(statement(reach));
    return statements;
  }

  void fill_branch(Statement& branch, Reach reach) {
    branch.test = test(reach);
    branch.source = index_source(reach);
    branch.has_otherwise = below(2) == 0;
    ++reach.depth;
    for (int arms = (branch.kind == Kind::when ? 1 : below(4)) + branch.has_otherwise; arms > 0; --arms)
      branch.blocks.push_back(block(reach));
  }

  void fill_fork(Statement& fork, const Reach& reach) {
    for (const bool second : {false, true}) {
      fork.blocks.push_back(block({half_of(reach.arrays, second), half_of(reach.integers, second),
                                   half_of(reach.reals, second), reach.finished_loops, reach.depth + 1,
                                   reach.iterations, reach.in_loop, false, reach.can_record && second, true}));
    }
  }

  const Draw& draw_;
  Scale scale_;
  int loop_count_ = 0;
  std::vector<Kind> users_steps_{Kind::mix_launched,    Kind::mix_guarded,  Kind::mix_captured,
                                 Kind::mix_with_memset, Kind::mix_by_value, Kind::mix_in_live_grid};
  int users_weight_ = 1;
};

}  // namespace

Model generate(const Draw& draw, const Scale& scale) { return Generator(draw, scale).model(); }

}  // namespace graphloop::model
