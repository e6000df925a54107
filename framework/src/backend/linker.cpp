#include "backend/linker.hpp"

#include <algorithm>
#include <utility>

namespace graphloop::detail {
namespace {

// Swaps that take more runs than this to come round are linked again for each run.
constexpr std::size_t max_links = 8;

}  // namespace

Linker::Linker(Image& image, const ProgramOptions& options, StepTimes& times)
    : image_(image), options_(options), times_(times), aliases_(image.description()), built_at_(image.addresses()) {
  links_.push_front({make_executor()});
  update();
  const Description& description = image.description();
  for (BufferId id = 0; options.lasting_swaps && id < description.buffers().size(); ++id) {
    if (description.tree().buffers[id].memory != BufferTraits::Memory::fixed)
      description.buffers()[id]->set_tenancy(Buffer::Tenancy::moving);
  }
}

std::unique_ptr<Executor> Linker::make_executor() const {
  const Context& context = image_.context();
  const bool step_by_step = context.backend() == Backend::stream || context.checked() || options_.time_steps;
  const bool is_graph = context.on_gpu() && !step_by_step;
  ExecutorParts parts{image_,
                      Linkage(image_, step_by_step ? Lowering::plain : Lowering::fused,
                              is_graph && options_.steer_kernels.value_or(true), options_.lasting_swaps),
                      times_};
  if (is_graph) return make_graph_executor(std::move(parts));
  return context.on_gpu() ? make_stream_executor(std::move(parts)) : make_host_executor(std::move(parts));
}

bool Linker::only_swaps_have_moved_data() const {
  const auto is_explained = [](const BufferPointer& buffer, const std::byte* address) {
    return buffer->address() == address || buffer->tenancy() == Buffer::Tenancy::moving;
  };
  return std::ranges::equal(image_.description().buffers(), links_.front().addresses, is_explained);
}

Executor& Linker::update() {
  image_.take_addresses();
  if (const auto found = std::ranges::find(links_, image_.addresses(), &Link::addresses); found != links_.end()) {
    links_.splice(links_.begin(), links_, found);
    if (!linkage().is_outdated()) return *found->executor;
  }
  aliases_.check(built_at_);
  const Recordings& earlier = linkage().recordings();
  if (linkage().is_outdated() || !only_swaps_have_moved_data()) {
    links_.resize(1);
  } else if (links_.size() < max_links) {
    links_.push_front({make_executor()});
  }
  Link& link = links_.front();
  link.addresses.clear();
  link.executor->link(earlier);
  link.addresses = image_.addresses();
  return *link.executor;
}

Linkage Linker::link_for_joining() {
  image_.take_addresses();
  aliases_.check(built_at_);
  // Device-updatable nodes take away some of what the application can do with its graph, so by default it gets them
  // only if it would have some anyway.
  const bool has_feeds =
      std::ranges::any_of(image_.description().tree().steps, [](const StepTraits& step) { return step.feeds > 0; });
  Linkage joining(image_, Lowering::fused, options_.steer_kernels.value_or(has_feeds), false);
  joining.link(linkage().recordings());
  return joining;
}

}  // namespace graphloop::detail
