// Fixtures that run a test once on each back end, and report a skip for a back end that this machine lacks.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include <gtest/gtest.h>

#include <graphloop/context.hpp>
#include <graphloop/stop_reason.hpp>

namespace graphloop::testing {

/// Whether a loop's latest entry, or a whole report, ended in this way.
template <class Outcome>
::testing::AssertionResult ended(const Outcome& outcome, StopReason reason, Index iterations) {
  const bool matches = outcome.stop_reason == reason && outcome.iterations == iterations;
  return ::testing::AssertionResult(matches)
         << "it ended as " << to_string(outcome.stop_reason) << " after " << outcome.iterations;
}

inline bool is_available(Backend backend) { return std::ranges::count(available_backends(), backend) > 0; }

/// Derive a suite from it, and instantiate that with one of the macros below.
class BackendTest : public ::testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (!is_available(GetParam())) GTEST_SKIP() << "the " << to_string(GetParam()) << " back end is unavailable";
  }

  virtual Context make_context() const { return Context(GetParam()); }

  const Context& context() {
    if (!context_) context_ = make_context();
    return *context_;
  }

 private:
  std::optional<Context> context_;
};

inline std::string backend_name(const ::testing::TestParamInfo<Backend>& info) {
  return std::string(to_string(info.param));
}

}  // namespace graphloop::testing

#define GRAPHLOOP_TEST_ON(suite, ...) \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(__VA_ARGS__), ::graphloop::testing::backend_name)
#define GRAPHLOOP_TEST_ON_GPU_BACKENDS(suite) \
  GRAPHLOOP_TEST_ON(suite, ::graphloop::Backend::graph, ::graphloop::Backend::stream)
#define GRAPHLOOP_TEST_ON_ALL_BACKENDS(suite) \
  GRAPHLOOP_TEST_ON(suite, ::graphloop::Backend::graph, ::graphloop::Backend::stream, ::graphloop::Backend::host)
