// Keeps a program linked to wherever its data is, as that is rebound or changes places in lasting swaps.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include <graphloop/program.hpp>

#include "backend/executor.hpp"
#include "describe/alias_checker.hpp"

namespace graphloop::detail {

class Linker {
 public:
  /// Links the program for the first time.
  Linker(Image& image, const ProgramOptions& options, StepTimes& times);

  /// Returns an executor for the data's present addresses, and gives the image those. Throws UsageError if they are
  /// unsafe.
  Executor& update();
  /// Returns the linkage of the executor that update() gave last.
  const Linkage& linkage() const { return links_.front().executor->linkage(); }
  /// Returns a linkage for a graph of the application's, on the data's present addresses.
  Linkage link_for_joining();

 private:
  struct Link {
    std::unique_ptr<Executor> executor;
    std::vector<std::byte*> addresses{};  ///< This is empty while the executor is not fit to run.
  };

  std::unique_ptr<Executor> make_executor() const;
  bool only_swaps_have_moved_data() const;

  Image& image_;
  ProgramOptions options_;
  StepTimes& times_;
  AliasChecker aliases_;
  std::vector<std::byte*> built_at_;
  std::list<Link> links_;  // There is one for each arrangement that lasting swaps have made, and the latest is first.
};

}  // namespace graphloop::detail
