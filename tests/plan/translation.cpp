#include "translation.hpp"

namespace graphloop::model {
namespace {

using Kind = Statement::Kind;

template <class Left, class Right>
Condition compare(Test::Kind kind, const Left& a, const Right& b) {
  const std::vector<Condition> conditions{a < b, a <= b, (a > b), a >= b, a == b, a != b};
  return conditions.at(static_cast<std::size_t>(kind));
}

}  // namespace

Translation::Translation(const Context& context, const Model& model)
    : model_(model), wide_(context), clock_(context), history_(context, history_capacity) {
  const State start(model);
  wide_.set(start.wide);
  for (int index = 0; const auto& cells : start.arrays) arrays_.try_emplace(index++, context, model.size, cells);
  for (int index = 0; const int value : start.integers) integers_.try_emplace(index++, context, value);
  for (int index = 0; const float value : start.reals) reals_.try_emplace(index++, context, value);
}

State Translation::outcome(const Report& report) const {
  State state(model_);
  for (const auto& [index, array] : arrays_) state.arrays[static_cast<std::size_t>(index)] = array.to_host();
  for (const auto& [index, scalar] : integers_) state.integers[static_cast<std::size_t>(index)] = scalar.to_host();
  for (const auto& [index, scalar] : reals_) state.reals[static_cast<std::size_t>(index)] = scalar.to_host();
  state.wide = wide_.to_host();
  state.clock = clock_.to_host();
  state.history = history_.to_host();
  state.loops.clear();
  for (const LoopReport& loop : report.loops) {
    state.loops.push_back({loop.iterations, loop.stop_reason, loop.entries, loop.total_iterations, loop.failures});
  }
  return state;
}

Translation::Integer Translation::integer(const Sequence& steps, const Source& source) const {
  if (source.kind == Source::Kind::iteration) return steps.iteration();
  if (source.kind == Source::Kind::clock) return Scalar<const Index>(clock_);
  if (source.kind == Source::Kind::loop_iterations) return loops_.at(source.index).iterations();
  return Scalar<const int>(integers_.at(source.index));
}

Translation::Number Translation::number(const Sequence& steps, const Source& source) const {
  if (source.kind == Source::Kind::wide) return Scalar<const std::uint64_t>(wide_);
  if (source.kind == Source::Kind::real) return Scalar<const float>(reals_.at(source.index));
  return std::visit([](const auto& scalar) { return Number(scalar); }, integer(steps, source));
}

Condition Translation::condition(const Sequence& steps, const Test& test) const {
  if (test.kind == Test::Kind::negation) return !condition(steps, test.parts[0]);
  if (test.kind == Test::Kind::both) return condition(steps, test.parts[0]) && condition(steps, test.parts[1]);
  if (test.kind == Test::Kind::either) return condition(steps, test.parts[0]) || condition(steps, test.parts[1]);
  if (test.kind == Test::Kind::converged) return loops_.at(test.left.index).converged();
  if (test.right.kind == Source::Kind::constant) {
    return std::visit([&](const auto& a) { return compare(test.kind, a, test.right.index); }, number(steps, test.left));
  }
  return std::visit([&](const auto& a, const auto& b) { return compare(test.kind, a, b); }, number(steps, test.left),
                    number(steps, test.right));
}

Sequence::Body Translation::body(const Block& block) {
  return [this, &block](Sequence& steps) { describe(steps, block); };
}

void Translation::describe(Sequence& steps, const Block& block) {
  for (const Statement& statement : block) describe(steps, statement);
}

std::optional<Scalar<const int>> Translation::batch_taken(const Statement& loop) const {
  if (loop.batch_taken < 0) return std::nullopt;
  return integers_.at(loop.batch_taken);
}

void Translation::describe_loop(Sequence& steps, const Statement& loop) {
  const Count cap =
      loop.source.kind == Source::Kind::constant ? Count(loop.source.index) : Count(integers_.at(loop.source.index));
  LoopOptions options{.check_every = loop.check_every,
                      .batch = loop.batch,
                      .unroll = loop.unroll,
                      .peel = loop.peel,
                      .propagate_non_finite = loop.propagates,
                      .cap_is_success = loop.cap_is_success,
                      .batch_taken = batch_taken(loop)};
  if (loop.kind == Kind::repeat) {
    loops_.emplace(loop.first, steps.repeat("repeat", cap, options, body(loop.blocks[0])));
    return;
  }
  options.max_iterations = cap;
  const Condition test = condition(steps, loop.test);
  loops_.emplace(loop.first, loop.kind == Kind::loop_until
                                 ? steps.loop_until("until", test, options, body(loop.blocks[0]))
                                 : steps.loop_while("while", test, options, body(loop.blocks[0])));
}

void Translation::describe_branch(Sequence& steps, const Statement& branch) {
  const Sequence::Body otherwise = branch.has_otherwise ? body(branch.blocks.back()) : nullptr;
  if (branch.kind == Kind::when)
    return steps.when("when", condition(steps, branch.test), body(branch.blocks[0]), otherwise);
  std::vector<Sequence::Case> cases;
  for (std::size_t index = 0; index + branch.has_otherwise < branch.blocks.size(); ++index) {
    cases.push_back({static_cast<Index>(index), body(branch.blocks[index])});
  }
  std::visit([&](const auto& selector) { steps.select("select", selector, cases, otherwise); },
             integer(steps, branch.source));
}

void Translation::describe(Sequence& steps, const Statement& statement) {
  const int first = statement.first;
  const int second = statement.second;
  switch (statement.kind) {
    case Kind::summarize:
      return append_summary(steps, arrays_.at(first), integers_.at(second),
                            statement.third < 0 ? nullptr : &reals_.at(statement.third));
    case Kind::step:
      return std::visit([&](const auto& salt) { append_step(steps, integers_.at(first), salt); },
                        integer(steps, statement.source));
    case Kind::copy:
      return steps.copy(arrays_.at(second), arrays_.at(first));
    case Kind::copy_as_bytes:
      return steps.copy(arrays_.at(second).reinterpret<std::byte>(), arrays_.at(first).reinterpret<std::byte>());
    case Kind::fill_wide:
      return steps.fill(wide_, wide_value(statement.third));
    case Kind::tick:
      return steps.increment(clock_);
    case Kind::fill_integer:
      return steps.fill(integers_.at(first), statement.third);
    case Kind::swap_arrays:
      return steps.swap(arrays_.at(first), arrays_.at(second));
    case Kind::swap_integers:
      return steps.swap(integers_.at(first), integers_.at(second));
    case Kind::record:
      return std::visit([&](const auto& value) { steps.record(history_, value); }, number(steps, statement.source));
    case Kind::break_if:
      return steps.break_if(condition(steps, statement.test), statement.reason);
    case Kind::repeat:
    case Kind::loop_until:
    case Kind::loop_while:
      return describe_loop(steps, statement);
    case Kind::cycle_until:
      return steps.cycle_until("cycle", condition(steps, statement.test),
                               {.batch = statement.batch,
                                .unroll = statement.unroll,
                                .peel = statement.peel,
                                .propagate_non_finite = statement.propagates,
                                .batch_taken = batch_taken(statement)},
                               body(statement.blocks[0]));
    case Kind::when:
    case Kind::select:
      return describe_branch(steps, statement);
    case Kind::concurrently:
      return steps.concurrently("fork", {body(statement.blocks[0]), body(statement.blocks[1])});
    default:
      return std::visit(
          [&](const auto& salt) { append_mix(steps, statement.kind, arrays_.at(first), arrays_.at(second), salt); },
          integer(steps, statement.source));
  }
}

ModelProgram::ModelProgram(const Context& context, const Model& model, bool time_steps)
    : translation_(context, model),
      program_(context, {time_steps, model.lasting_swaps, model.switches_kernels},
               [this](Sequence& steps) { translation_.describe(steps); }) {
  if (!context.on_gpu() || model.launching == Model::Launching::alone) return;
  if (model.launching == Model::Launching::in_capture) {
    graph_.emplace(context.stream(), [this] { program_.launch(); }, cudaStreamCaptureModeThreadLocal);
  } else {
    program_.append_to(graph_.emplace().get());
  }
}

void ModelProgram::launch() { graph_ ? graph_->launch(program_.context().stream()) : program_.launch(); }

}  // namespace graphloop::model
