#include "backend/executor.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <graphloop/error.hpp>

#include "cuda/support.hpp"
#include "data/callback_scope.hpp"

namespace graphloop::detail {
namespace {

void transfer(const Context& context, void* to, const void* from, const Layout& layout) {
  copy_rows(context, {static_cast<std::byte*>(to), layout.pitch_bytes()},
            {static_cast<const std::byte*>(from), layout.pitch_bytes()}, layout.row_bytes(), layout.rows);
}

/// Whether the step may read the buffer, through this argument or another.
bool needs_contents(const std::vector<Use>& uses, const Use& use) {
  return std::ranges::any_of(uses, [&](const Use& other) { return other.buffer == use.buffer && !other.write_only; });
}

void spoil(void* host_memory, const Layout& layout) {
  for (std::size_t row = 0; std::cmp_less(row, layout.rows); ++row)
    std::fill_n(static_cast<std::byte*>(host_memory) + row * layout.pitch_bytes(), layout.row_bytes(), ~std::byte{});
}

}  // namespace

Executor::Executor(ExecutorParts parts) : image_(parts.image), linkage_(std::move(parts.linkage)), times_(parts.times) {
  for (const StepTraits& step : image_.description().tree().steps) {
    if (step.kind == StepKind::host) staged_.reserve(step.uses.size());
  }
}

void Executor::link(const Recordings& earlier) {
  linkage_.link(earlier);
  install(linkage_);
}

void Executor::drive(std::span<const plan::Node> nodes, Watch& watch) {
  while (!nodes.empty()) {
    const std::size_t taken = submit(nodes, watch);
    if (taken == 0) {
      std::visit(Overloaded{[&](const plan::Action& action) { call_host_step(action, watch); },
                            [&](const plan::Conditional& conditional) { drive(conditional, watch); },
                            [&](const plan::Fork& fork) { drive_fork(fork, watch); }},
                 nodes.front().what);
    }
    nodes = nodes.subspan(std::max<std::size_t>(taken, 1));
  }
}

void Executor::drive_fork(const plan::Fork& fork, Watch& watch) {
  for (const plan::Block& strand : fork.strands) drive(strand, watch);
}

void Executor::drive(const plan::Conditional& conditional, Watch& watch) {
  do {
    drain(watch);
    const Word decision = peek(image_.mailbox().decision);
    if (decision == 0) return;
    drive(conditional.bodies[static_cast<std::size_t>(decision - 1)], watch);
  } while (conditional.loops);
}

void Executor::drain(Watch& watch) const {
  watch.tick();
  const Context& context = image_.context();
  if (context.on_gpu()) watch.wait_while([&] { return cudaStreamQuery(context.stream()) == cudaErrorNotReady; });
  context.synchronize();
  check_faults(image_);
}

void Executor::call_host_step(const plan::Action& action, Watch& watch) {
  const StepId id = action.step.value_or(0);
  auto& step = static_cast<HostStep&>(image_.description().step(id));
  const std::vector<Use>& uses = step.inventory().uses;
  const Context& context = image_.context();
  const std::span<const Binding> placed = image_.bind(action).bindings;

  staged_.assign(placed.begin(), placed.end());
  std::byte* next = image_.staging();
  for (std::size_t index = 0; image_.staging() && index < uses.size(); ++index) {
    // An array that is passed twice gets one copy, so that writes through both arguments survive.
    const auto first =
        static_cast<std::size_t>(std::ranges::find(uses, uses[index].buffer, &Use::buffer) - uses.begin());
    staged_[index].address =
        first < index ? staged_[first].address : std::exchange(next, next + staging_bytes(uses[index]));
    if (first == index && needs_contents(uses, uses[index]))
      transfer(context, staged_[index].address, placed[index].address, uses[index].buffer->layout());
  }
  drain(watch);
  for (std::size_t index = 0; context.checked() && index < uses.size(); ++index) {
    if (!needs_contents(uses, uses[index])) spoil(staged_[index].address, uses[index].buffer->layout());
  }

  const auto start = std::chrono::steady_clock::now();
  {
    const CallbackScope scope(step.name(), image_.description().swapped());
    if (const Fault fault = step.call({staged_}); fault != Fault::none) throw_fault(step, fault);
  }
  add_time(id, seconds_since(start));

  for (std::size_t index = 0; image_.staging() && index < uses.size(); ++index) {
    if (changes_data(uses[index].kind))
      transfer(context, placed[index].address, staged_[index].address, uses[index].buffer->layout());
  }
  inspect(id);
}

void Executor::add_time(StepId step, double seconds) {
  if (!times_steps()) return;
  ++times_[step].calls;
  times_[step].seconds += seconds;
}

void Executor::inspect(StepId step) const {
  const Context& context = image_.context();
  if (!context.checked()) return;
  const Description& description = image_.description();
  const std::string subject = "step \"" + description.step(step).name() + '"';
  if (const cudaError_t status = context.on_gpu() ? cudaStreamSynchronize(context.stream()) : cudaSuccess;
      !succeeded(status)) {
    throw DeviceError(subject + " faulted: " + cudaGetErrorString(status) +
                      ". That ends the CUDA context. compute-sanitizer or GRAPHLOOP_CHECK_BOUNDS finds the access.");
  }
  check_faults(image_);
  for (const BufferPointer& buffer : description.buffers()) {
    const std::optional<Index> offset =
        buffer->allocation() ? buffer->allocation()->find_breach(context) : std::nullopt;
    if (!offset) continue;
    const auto element_bytes = static_cast<Index>(buffer->layout().element.bytes);
    const Index element = (*offset - (*offset < 0 ? element_bytes - 1 : 0)) / element_bytes;
    throw StepError(subject + " wrote " + (*offset < 0 ? "before the start" : "past the end") + " of " +
                    buffer->describe() + ", at element " + std::to_string(element) +
                    ". Check its range and its indexing.");
  }
}

void throw_fault(const Step& step, Fault fault) {
  constexpr std::array complaints{
      "", "was skipped, because a Scalar put a row index or a bound of its range outside the data. Keep it in range.",
      "gave a reduction a value that its integer result cannot hold: a fraction, a NaN or one out of range. Reduce "
      "into a wider type, such as double, or convert the value yourself.",
      "was skipped, because a Scalar's value did not fit the parameter that takes it, or gave its grid more blocks "
      "than CUDA allows. Take it as a wider type, or keep it in range.",
      "or one that follows it could not be steered, because CUDA refused to update its node from the device. Run it on "
      "the stream back end."};
  throw StepError("step \"" + step.name() + "\" " + complaints.at(static_cast<std::size_t>(fault)));
}

void check_faults(const Image& image) {
  const Word word = peek(image.mailbox().fault);
  if (word == 0) return;
  throw_fault(image.description().step(static_cast<StepId>(word >> fault_bits)),
              static_cast<Fault>(word % (1 << fault_bits)));
}

}  // namespace graphloop::detail
