#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <utility>

#include <graphloop/detail/binding/step.hpp>
#include <graphloop/detail/bounds.hpp>
#include <graphloop/error.hpp>

#include "describe/validation.hpp"

namespace graphloop::detail {
namespace {

class PrologueArgument final : public AnyArgument {
  void* bind(const Invocation& invocation) override { return const_cast<Prologue*>(invocation.prologue); }
};

}  // namespace

Step::Step(StepKind kind, const std::string& name) : kind_(kind), inventory_{.step = name} {}

Step::~Step() = default;

void Step::add_argument(std::unique_ptr<AnyArgument> argument, std::size_t bytes) {
  arguments_.push_back(std::move(argument));
  addresses_.push_back(nullptr);
  inventory_.argument_bytes.push_back(bytes);
}

void** Step::bind(const Invocation& invocation) {
  std::ranges::transform(arguments_, addresses_.begin(), [&](const auto& given) { return given->bind(invocation); });
  return addresses_.data();
}

KernelStep::KernelStep(StepKind kind, const std::string& name, const void* function, const LiveLaunchShape& shape)
    : KernelStep(kind, name, function, LaunchShape{{}, shape.block, shape.shared_bytes}) {
  const std::array axes{&shape_.grid.x, &shape_.grid.y, &shape_.grid.z};
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const auto& [items, per_block, most] = shape.grid.axes_[axis];
    if (per_block < 1 || most < 0 || items.constant < 0) {
      refuse(name, "has a grid with a negative size, or with fewer than one item for each block. Check blocks_for().");
    }
    const Conversion conversion{
        .from = items.type, .highest = max_grid[axis], .items_per_block = per_block, .most_blocks = most};
    if (Word blocks = items.constant; !items.buffer) {
      conversion.apply(blocks);
      *axes[axis] = static_cast<unsigned>(std::min<Word>(blocks, UINT_MAX));
    } else {
      inventory().feeds.push_back({inventory().add(items.buffer, {UseKind::value}), axis, conversion});
    }
  }
}

PortableStep::PortableStep(const std::string& name, const void* function, int block_threads, const KernelShape& shape,
                           HostFunction on_host)
    : KernelStep(StepKind::portable, name, function,
                 {shape.grid, static_cast<unsigned>(block_threads), shape.shared_bytes, true}),
      host_items_(shape.host_items),
      host_function_(on_host) {
  add_argument(std::make_unique<PrologueArgument>(), sizeof(Prologue));
}

std::size_t Inventory::add(const BufferPointer& buffer, const Usage& usage) {
  uses.push_back({usage, storage_of(buffer), buffer->layout().element.alignment});
  return uses.size() - 1;
}

void Inventory::freeze_words(const void* value, std::size_t bytes) {
  const std::size_t first = frozen_words.size();
  const std::size_t words = bytes / sizeof(std::uintptr_t);
  frozen_words.resize(first + words);
  if (words > 0) std::memcpy(&frozen_words[first], value, words * sizeof(std::uintptr_t));
}

void refuse(const std::string& step, const std::string& complaint) {
  throw UsageError("step \"" + step + "\" " + complaint);
}

void throw_out_of_bounds(Index index, Index extent, int dimension) {
  throw StepError("index " + std::to_string(index) + " is outside dimension " + std::to_string(dimension) +
                  " of a view, whose extent is " + std::to_string(extent) + ".");
}

}  // namespace graphloop::detail
