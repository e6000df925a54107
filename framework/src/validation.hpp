// Refuses descriptions that would compile and then give a wrong answer or fail obscurely.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "description.hpp"
#include "plan/effects.hpp"

namespace graphloop::detail {

/// What can be told from one step's arguments, wherever they are in memory.
void check_step(const Step& step, const Context& context);

/// Checks a kernel's launch against the current device.
cudaFuncAttributes check_launch(const KernelStep& step);

/// The checks that depend on where the data is, and so are made again when it is rebound.
class AliasChecker {
 public:
  explicit AliasChecker(const Description& description);

  /// `previous` holds each buffer's address when the program was built.
  void check(std::span<std::byte* const> previous) const;

 private:
  struct Fork {
    std::string name;
    std::vector<Effects> strands;
  };

  void collect_forks(const tree::Block& block);
  void check_pair(BufferId first, BufferId second) const;
  bool is_changed_alongside(StepId step, BufferId buffer) const;
  void check_frozen(StepId step_id, std::span<std::byte* const> previous) const;

  const Description& description_;
  Effects whole_;
  std::vector<Fork> forks_;
};

}  // namespace graphloop::detail
