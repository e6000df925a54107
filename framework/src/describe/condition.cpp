#include <string>
#include <utility>

#include <graphloop/condition.hpp>
#include <graphloop/error.hpp>

namespace graphloop {

Condition::Condition(detail::Value left, detail::Relation relation, detail::Value right)
    : terms_{{detail::Opcode::compare, relation, std::move(left), std::move(right)}} {}

Condition& Condition::join(detail::Opcode code, const Condition& right) {
  terms_.insert(terms_.end(), right.terms_.begin(), right.terms_.end());
  terms_.push_back({code});
  if (terms_.size() >= std::size_t{2} * detail::max_comparisons) {
    throw UsageError("a condition can hold at most " + std::to_string(detail::max_comparisons) +
                     " comparisons. Work out a Scalar<bool> in a compute step, and test that.");
  }
  return *this;
}

Condition operator!(Condition condition) {
  condition.terms_ = detail::negated(std::move(condition.terms_));
  return condition;
}

Condition operator&&(Condition left, const Condition& right) { return left.join(detail::Opcode::both, right); }

Condition operator||(Condition left, const Condition& right) { return left.join(detail::Opcode::either, right); }

}  // namespace graphloop
