// Describes a model to graphloop, and reads the outcome back.
#pragma once

#include <map>
#include <variant>
#include <vector>

#include <graphloop/graphloop.hpp>

#include "model.hpp"
#include "support/cuda_resources.hpp"

namespace graphloop::model {

/// The steps that have a kernel, for a salt of type int or Index. GPU-only kinds become portable on the host back end.
template <class Salt>
void append_mix(Sequence& steps, Statement::Kind kind, const Array<Cell>& to, const Array<Cell>& from,
                const Scalar<const Salt>& salt);
template <class Salt>
void append_step(Sequence& steps, const Scalar<int>& target, const Scalar<const Salt>& salt);
void append_summary(Sequence& steps, const Array<Cell>& cells, const Scalar<int>& sum, const Scalar<float>* largest);

class Translation {
 public:
  Translation(const Context& context, const Model& model);

  void describe(Sequence& steps) { describe(steps, model_.root); }
  State outcome(const Report& report) const;

 private:
  using Integer = std::variant<Scalar<const int>, Scalar<const Index>>;
  using Number = std::variant<Scalar<const int>, Scalar<const Index>, Scalar<const float>, Scalar<const std::uint64_t>>;

  void describe(Sequence& steps, const Block& block);
  void describe(Sequence& steps, const Statement& statement);
  std::optional<Scalar<const int>> batch_taken(const Statement& loop) const;
  void describe_loop(Sequence& steps, const Statement& loop);
  void describe_branch(Sequence& steps, const Statement& branch);
  Sequence::Body body(const Block& block);
  Integer integer(const Sequence& steps, const Source& source) const;
  Number number(const Sequence& steps, const Source& source) const;
  Condition condition(const Sequence& steps, const Test& test) const;

  const Model& model_;
  std::map<int, Array<Cell>> arrays_;
  std::map<int, Scalar<int>> integers_;
  std::map<int, Scalar<float>> reals_;
  Scalar<std::uint64_t> wide_;
  Scalar<Index> clock_;
  History history_;
  std::map<int, Loop> loops_;
};

/// A model's Program, with the options that the model asks for. On a GPU it may run inside a graph of its caller's.
class ModelProgram {
 public:
  ModelProgram(const Context& context, const Model& model, bool time_steps = false);

  void launch();
  /// Waits for the launches so far.
  State outcome() { return translation_.outcome(program_.wait()); }
  std::string plan_text() const { return program_.plan_text(); }

 private:
  Translation translation_;
  Program program_;
  std::optional<testing::UserGraph> graph_;
};

}  // namespace graphloop::model
