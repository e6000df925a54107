#include "problems/method_flags.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <graphloop/error.hpp>
#include <graphloop/solvers/gmres.hpp>

#include "support/text.hpp"

namespace graphloop::cli {
namespace {

/// Lists "auto", and then each of `values` under its name.
template <class T>
std::vector<std::pair<std::string, std::optional<T>>> automatic_or(std::initializer_list<T> values) {
  std::vector<std::pair<std::string, std::optional<T>>> choices{{"auto", std::nullopt}};
  for (const T value : values) choices.emplace_back(to_string(value), value);
  return choices;
}

}  // namespace

void declare_method(const Subcommand& command, MethodRequest& request) {
  const Bounds weights{"a number above 0 and below 2", [](double value) { return value > 0 && value < 2; }};
  command.choice("--method", request.method,
                 automatic_or({LinearMethod::jacobi, LinearMethod::cg, LinearMethod::minres, LinearMethod::bicgstab,
                               LinearMethod::gmres}),
                 "The iteration; auto chooses from the matrix");
  command.choice("--preconditioner", request.preconditioner,
                 automatic_or({PreconditionerKind::none, PreconditionerKind::jacobi, PreconditionerKind::chebyshev,
                               PreconditionerKind::amg}),
                 "auto is none for a named method, and otherwise jacobi or amg where the diagonal allows");
  command.count("--restart", request.restart, text("The iterations in a cycle of GMRES [", GmresOptions{}.restart, "]"),
                {1, GmresOptions::max_restart});
  command.number("--weight", request.weight, weights, "The share of each correction that Jacobi's method applies [1]");
}

MethodRequest reconcile(MethodRequest request) {
  const auto require = [&](const char* option, LinearMethod method) {
    if (request.method.value_or(method) != method) {
      throw UsageError(text(option, " is for --method ", to_string(method), ", and has no effect on ",
                            to_string(*request.method), ". Leave it out."));
    }
    request.method = method;
  };
  if (request.weight) require("--weight", LinearMethod::jacobi);
  if (request.restart) require("--restart", LinearMethod::gmres);
  if (request.method == LinearMethod::jacobi && request.preconditioner > PreconditionerKind::none) {
    throw UsageError(
        "--preconditioner is for cg, minres, bicgstab and gmres, and has no effect on jacobi. Leave it out.");
  }
  return request;
}

std::string remedy_for(const LinearResult& result, const MethodRequest& request, const MatrixTraits& traits) {
  const LinearAttempt& last = result.attempts.back();
  const StopReason reason = result.stop_reason;
  std::string remedy;
  if (last.method == LinearMethod::jacobi) {
    remedy =
        reason == StopReason::stagnated
            ? " If x oscillates, lower --weight."
            : text(reason == StopReason::diverged ? " A lower --weight may help. " : " ", advice_for(traits).sentence);
  } else if (last.preconditioner == PreconditionerKind::none && traits.zero_diagonals == 0) {
    remedy = " --preconditioner jacobi may help.";
  }
  if (std::ranges::count(result.attempts, LinearMethod::gmres, &LinearAttempt::method) > 0) {
    remedy += text(" GMRES may need a higher --restart than ", request.restart.value_or(GmresOptions{}.restart), ".");
  } else if (last.method != LinearMethod::jacobi && reason != StopReason::stagnated) {
    remedy += " --method gmres is slower, but its residual never rises.";
  }
  if (result.null_space_share) return remedy;
  return remedy + (traits.rows_sum_to_zero
                       ? " The rows sum to zero, so the matrix is singular: give --null-space constant."
                       : " If the matrix is singular, give its --null-space.");
}

}  // namespace graphloop::cli
