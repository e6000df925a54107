#include <array>

#include <graphloop/solvers/gmres.hpp>
#include <graphloop/solvers/jacobi.hpp>
#include <graphloop/solvers/linear_method.hpp>

#include "common/options.hpp"

namespace graphloop {
namespace {

/// Completes a sentence about the matrix, if the choice cannot suit it.
std::optional<std::string> objection_to(const MethodStage& choice, const MatrixTraits& traits) {
  if (choice.method == LinearMethod::cg && !traits.symmetric)
    return "is not symmetric, and CG needs a symmetric positive definite matrix.";
  if (choice.method == LinearMethod::cg && !traits.positive_diagonal)
    return "has a diagonal that is not all positive, so it is not positive definite, which CG needs.";
  if (choice.method == LinearMethod::minres && !traits.symmetric) return "is not symmetric, which MINRES needs.";
  const bool is_jacobi = choice.method == LinearMethod::jacobi;
  if (traits.zero_diagonals == 0 || (!is_jacobi && choice.preconditioner == PreconditionerKind::none))
    return std::nullopt;
  return "has a zero diagonal in " + std::to_string(traits.zero_diagonals) +
         (traits.zero_diagonals > 1 ? " rows" : " row") + ", first in row " +
         std::to_string(traits.first_zero_diagonal + 1) + ", and " +
         (is_jacobi ? "Jacobi" : "the " + std::string(to_string(choice.preconditioner)) + " preconditioner") +
         " divides by the diagonal. Rows count from 1 here.";
}

std::vector<LinearMethod> fallbacks_after(LinearMethod method) {
  if (method == LinearMethod::cg) return {LinearMethod::minres, LinearMethod::gmres};
  return {method == LinearMethod::gmres ? LinearMethod::bicgstab : LinearMethod::gmres};
}

/// Returns what comes before the advised method with Jacobi's preconditioner and no budget.
///
/// Setting AMG up and solving with it costs about as much as 200 of those iterations on a large matrix. On a GPU it
/// also takes some 20 ms at any size, in which a small matrix takes thousands. Giving Jacobi as long as that first is
/// never much more than twice as slow as the better of the two. On a large mesh, AMG is known to be the better.
std::vector<MethodStage> stages_with_amg(LinearMethod method, const MatrixTraits& traits, bool on_gpu) {
  constexpr Index least_rows = 5000, amg_budget = 1000;
  if (traits.rows < least_rows || !(traits.positive_diagonal || traits.negative_diagonal)) return {};
  const MethodStage amg{method, PreconditionerKind::amg, amg_budget};
  if (traits.mesh_like && traits.rows >= (on_gpu ? 400'000 : 50'000)) return {amg};
  const Index budget = 200 + (on_gpu ? 2'000'000'000 / (500'000 + traits.nonzeros) : 0);
  return {{method, PreconditionerKind::jacobi, budget}, amg};
}

}  // namespace

std::string_view to_string(LinearMethod method) {
  return std::array{"jacobi", "cg", "bicgstab", "gmres", "minres"}.at(static_cast<std::size_t>(method));
}

std::string_view to_string(PreconditionerKind preconditioner) {
  return std::array{"none", "jacobi", "chebyshev", "amg"}.at(static_cast<std::size_t>(preconditioner));
}

MethodAdvice advice_for(const MatrixTraits& traits) {
  if (!traits.square) return {std::nullopt, "The matrix is not square, so it calls for a least-squares method."};
  if (traits.symmetric && traits.positive_diagonal) {
    return {LinearMethod::cg, traits.diagonally_dominant
                                  ? "CG suits this matrix, which is symmetric positive definite."
                                  : "CG suits this symmetric matrix, if it is positive definite."};
  }
  if (traits.symmetric) {
    return {LinearMethod::minres,
            traits.zero_diagonals > 0
                ? "MINRES with no preconditioner suits a symmetric matrix with zeros on its diagonal."
                : "MINRES suits this symmetric matrix, which is not positive definite."};
  }
  if (traits.zero_diagonals > 0) {
    return {LinearMethod::gmres, "GMRES with no preconditioner suits a matrix with zeros on its diagonal."};
  }
  return {LinearMethod::bicgstab, "BiCGSTAB or GMRES suits this matrix, which is not symmetric."};
}

MethodChoice choose_method(const MethodRequest& request, const MatrixTraits& traits, bool on_gpu) {
  const MethodAdvice advice = advice_for(traits);
  if (!advice.method) throw UsageError(advice.sentence);
  const LinearMethod method = request.method.value_or(*advice.method);
  const bool scales = !request.method && traits.zero_diagonals == 0;
  const Index restart = request.restart.value_or(GmresOptions{}.restart);
  detail::require_between("restart", restart, 1, GmresOptions::max_restart);
  const MethodStage usual{
      method, request.preconditioner.value_or(scales ? PreconditionerKind::jacobi : PreconditionerKind::none)};
  if (const auto objection = objection_to(usual, traits))
    throw UsageError("the matrix " + *objection + " " + advice.sentence);

  MethodChoice choice{{}, request.weight.value_or(JacobiOptions{}.weight), static_cast<int>(restart)};
  if (!request.method && !request.preconditioner) choice.stages = stages_with_amg(method, traits, on_gpu);
  choice.stages.push_back(usual);
  if (request.method) return choice;
  for (const LinearMethod fallback : fallbacks_after(method)) choice.stages.push_back({fallback, usual.preconditioner});
  return choice;
}

}  // namespace graphloop
