#include <array>

#include <graphloop/solvers/gmres.hpp>
#include <graphloop/solvers/jacobi.hpp>
#include <graphloop/solvers/linear_method.hpp>

#include "common/options.hpp"

namespace graphloop {
namespace {

/// Completes a sentence about the matrix, if the choice cannot suit it.
std::optional<std::string> objection_to(const MethodChoice& choice, const MatrixTraits& traits) {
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

}  // namespace

std::string_view to_string(LinearMethod method) {
  return std::array{"jacobi", "cg", "bicgstab", "gmres", "minres"}.at(static_cast<std::size_t>(method));
}

std::string_view to_string(PreconditionerKind preconditioner) {
  return std::array{"none", "jacobi", "chebyshev"}.at(static_cast<std::size_t>(preconditioner));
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

MethodChoice choose_method(const MethodRequest& request, const MatrixTraits& traits) {
  const MethodAdvice advice = advice_for(traits);
  if (!advice.method) throw UsageError(advice.sentence);
  const LinearMethod method = request.method.value_or(*advice.method);
  const bool scales = !request.method && traits.zero_diagonals == 0;
  const Index restart = request.restart.value_or(GmresOptions{}.restart);
  detail::require_between("restart", restart, 1, GmresOptions::max_restart);
  const MethodChoice choice{
      method, request.preconditioner.value_or(scales ? PreconditionerKind::jacobi : PreconditionerKind::none),
      request.weight.value_or(JacobiOptions{}.weight), static_cast<int>(restart),
      request.method ? std::vector<LinearMethod>() : fallbacks_after(method)};
  if (const auto objection = objection_to(choice, traits))
    throw UsageError("the matrix " + *objection + " " + advice.sentence);
  return choice;
}

}  // namespace graphloop
