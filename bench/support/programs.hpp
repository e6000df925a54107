// graphloop's programs as work for the harness.
#pragma once

#include <memory>

#include <graphloop/program.hpp>

#include "harness.hpp"

namespace graphloop::bench {

/// Builds the program now. Copies share it, and the report of its latest run.
class ProgramRun {
 public:
  ProgramRun(const Context& context, const Sequence::Body& describe, const ProgramOptions& options = {})
      : program_(std::make_shared<Program>(context, options, describe)) {}

  void operator()() const { *report_ = program_->run(); }
  const Report& report() const { return *report_; }

 private:
  std::shared_ptr<Program> program_;
  std::shared_ptr<Report> report_ = std::make_shared<Report>();
};

inline Counters steps_taken(Index count) { return {{"steps", static_cast<double>(count)}}; }

}  // namespace graphloop::bench
