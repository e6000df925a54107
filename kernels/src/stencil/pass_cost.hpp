// A model of how long a stencil's passes take, which ranks the plans for one problem.
#pragma once

#include <graphloop/kernels/detail/stencil/pass_plan.hpp>

namespace graphloop::detail {

/// Estimates the time of one step under a plan, in microseconds.
double time_of_step(const StencilProblem& problem, const PassPlan& plan, int multiprocessors);

}  // namespace graphloop::detail
