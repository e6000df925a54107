// Chooses a method for a sparse system from the traits of its matrix.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <graphloop/solvers/matrix_traits.hpp>

namespace graphloop {

enum class LinearMethod { jacobi, cg, bicgstab, gmres, minres };
enum class PreconditionerKind { none, jacobi, chebyshev, amg };

/// These return the enumerator's name.
std::string_view to_string(LinearMethod method);
std::string_view to_string(PreconditionerKind preconditioner);

struct MethodAdvice {
  std::optional<LinearMethod> method;  ///< There is none for a matrix that is not square.
  std::string sentence;
};

MethodAdvice advice_for(const MatrixTraits& traits);

/// What the caller insists on. Whatever is empty is left to choose_method.
struct MethodRequest {
  std::optional<LinearMethod> method = std::nullopt;
  std::optional<PreconditionerKind> preconditioner = std::nullopt;
  std::optional<double> weight = std::nullopt;  ///< Only Jacobi's method has a weight.
  std::optional<Index> restart = std::nullopt;  ///< Only GMRES restarts.
};

/// One way to run a solve.
struct MethodStage {
  LinearMethod method;
  PreconditionerKind preconditioner;
  /// If this is set, the next stage takes over after so many iterations.
  std::optional<Index> budget = std::nullopt;

  bool operator==(const MethodStage&) const = default;
};

struct MethodChoice {
  /// The first is the choice, and the others are what to go on with, in order. A request that names a method gets one.
  std::vector<MethodStage> stages;
  double weight;
  int restart;
};

/// A method that was not requested is the advised one, with the Jacobi preconditioner where the diagonal allows, or
/// with AMG where that should be quicker, set-up included. Throws UsageError, naming the cause and a better method, if
/// the request cannot suit the matrix.
MethodChoice choose_method(const MethodRequest& request, const MatrixTraits& traits, bool on_gpu = true);

}  // namespace graphloop
