// The flags of `graphloop solve` that choose a method, and which of them to suggest after a failure.
#pragma once

#include <string>

#include <graphloop/solvers/linear_solver.hpp>

#include "support/parser.hpp"

namespace graphloop::cli {

void declare_method(const Subcommand& command, MethodRequest& request);

/// Fills in the method that an option implies. Throws UsageError for an option that the method has no use for.
MethodRequest reconcile(MethodRequest request);

/// What else to try after a solve that failed. It may be empty, and otherwise begins with a space.
std::string remedy_for(const LinearResult& result, const MethodRequest& request, const MatrixTraits& traits);

}  // namespace graphloop::cli
