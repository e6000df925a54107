#include "backend/image.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <graphloop/detail/toolkit.hpp>

#include "data/callback_scope.hpp"

namespace graphloop::detail {
namespace {

constexpr std::size_t variable_bytes = 2 * sizeof(Word);
// Scratch areas start on cache lines of their own.
constexpr std::size_t line_bytes = 128;

std::size_t whole_lines(std::size_t bytes) { return round_up(bytes, line_bytes); }

bool is_variable(const BufferPointer& buffer) { return buffer->origin() == Buffer::Origin::program; }

/// The fault word comes first.
std::size_t record_bytes(const Description& description) {
  return whole_lines(sizeof(Word) + description.tree().loops.size() * sizeof(LoopRecord));
}

std::size_t control_bytes(const Description& description) {
  const auto variables = static_cast<std::size_t>(std::ranges::count_if(description.buffers(), is_variable));
  return record_bytes(description) + whole_lines(variables * variable_bytes);
}

Form form_of(const plan::Code& code) {
  if (code.slots.empty()) return Form::empty;
  return code.slots.size() == 1 && code.ops.empty() && code.slots[0].move == 0 ? Form::guard : Form::general;
}

std::uint8_t segments_log2(Index partial_count) {
  std::uint8_t bits = 0;
  while (bits < max_segments_log2 && Index{batch_size} << bits < partial_count) ++bits;
  return bits;
}

std::size_t scratch_bytes(const StrandTraits& strand) {
  return whole_lines(static_cast<std::size_t>(strand.scratch_words) * sizeof(Word));
}

// A graph that steers more nodes than this reuses the words.
constexpr std::size_t steering_words = 512;

std::size_t steering_bytes(const Tree& tree) {
  if (std::ranges::none_of(tree.steps, is_users, &StepTraits::kind)) return 0;
  return whole_lines((steering_words + max_steered_kernels) * sizeof(Word));
}

std::size_t state_bytes(const Description& description) {
  std::size_t bytes = control_bytes(description) + steering_bytes(description.tree());
  for (const StrandTraits& strand : description.tree().strands) bytes += 2 * scratch_bytes(strand);
  return bytes;
}

std::size_t most_staging_bytes(const Description& description) {
  std::size_t most = 0;
  for (StepId id = 0; id < description.tree().steps.size(); ++id) {
    const Step& step = description.step(id);
    std::size_t bytes = 0;
    for (const Use& use : step.inventory().uses) {
      const bool is_feed = step.kind() == StepKind::launch && use.kind == UseKind::value;
      if (is_feed || step.kind() == StepKind::host) bytes += staging_bytes(use);
    }
    most = std::max(most, bytes);
  }
  return most;
}

std::size_t mail_bytes(const Description& description) {
  return sizeof(Mailbox) + description.tree().loops.size() * sizeof(LoopMail);
}

}  // namespace

std::size_t staging_bytes(const Use& use) {
  return round_up(use.buffer->layout().span_bytes(), MemoryResource::alignment);
}

Image::Image(const Description& description)
    : description_(description),
      control_bytes_(control_bytes(description)),
      state_(context(), Allocation::Space::device, state_bytes(description)),
      mail_(context(), Allocation::Space::mapped, mail_bytes(description)) {
  std::byte* next = state_.data() + record_bytes(description);
  for (const BufferPointer& buffer : description.buffers()) {
    if (is_variable(buffer)) buffer->place(std::exchange(next, next + variable_bytes));
  }
  take_addresses();
  next = state_.data() + control_bytes_ + steering_bytes(description.tree());
  for (const StrandTraits& strand : description.tree().strands) {
    for (int area = 0; area < 2; ++area)
      scratch_.push_back(reinterpret_cast<Word*>(std::exchange(next, next + scratch_bytes(strand))));
  }
  if (const std::size_t bytes = most_staging_bytes(description); bytes > 0 && context().on_gpu())
    staging_.emplace(context(), Allocation::Space::mapped, bytes);
  for (const StepTraits& step : description.tree().steps) bindings_.reserve(step.uses.size());
  std::memset(mail_.data(), 0, mail_bytes(description));
  // All of it, since the code after a skipped reduction loads partial results that it then ignores.
  set_bytes(context(), state_.data(), 0, static_cast<std::size_t>(next - state_.data()));
}

std::span<LoopMail> Image::loop_mail() const {
  return {reinterpret_cast<LoopMail*>(mail_.data() + sizeof(Mailbox)), description_.tree().loops.size()};
}

Word* Image::words_for_steering(std::size_t earlier_nodes) const {
  return reinterpret_cast<Word*>(state_.data() + control_bytes_) + earlier_nodes % steering_words;
}

void Image::take_addresses() {
  addresses_.resize(description_.buffers().size());
  std::ranges::transform(description_.buffers(), addresses_.begin(), &Buffer::address);
}

void Image::reset() const {
  context().synchronize();
  set_bytes(context(), state_.data(), 0, control_bytes_);
  for (LoopMail& mail : loop_mail()) mail.record = {};
  post(mailbox().fault, 0);
  post(mailbox().cancel, 0);
}

std::byte* Image::address_of(Place place) const {
  return addresses_[place.buffer] + static_cast<std::size_t>(place.home) * sizeof(Word);
}

Slot Image::encode(const plan::SlotPlan& slot) const {
  using enum plan::SlotPlan::Source;
  if (slot.source == constant) return {.source = slot.constant, .type = slot.type, .lane = slot.lane};
  const auto location = cuda::std::bit_cast<Word>(address_of(slot.place));
  if (slot.source == address) return {.source = location, .lane = slot.lane};
  return {location,       static_cast<std::uint8_t>(size_of(slot.type)),
          slot.type,      static_cast<std::int8_t>(slot.move),
          slot.reduction, slot.lane};
}

template <class Code>
Code Image::encode(const plan::Action& action) const {
  const plan::Code& planned = action.code;
  Code code{.slot_count = static_cast<std::uint8_t>(planned.slots.size()),
            .op_count = static_cast<std::uint8_t>(planned.ops.size()),
            .reduction_count = static_cast<std::uint8_t>(planned.reduction_count),
            .shortcut = planned.shortcut,
            .segments_log2 = segments_log2(planned.partial_count),
            .form = form_of(planned),
            .backwards = action.backwards,
            .partial_count = static_cast<std::int32_t>(planned.partial_count),
            .run_if = planned.run_if,
            .step = static_cast<std::int32_t>(action.step.value_or(0)),
            .partials = scratch_[planned.partials],
            .records = reinterpret_cast<LoopRecord*>(state_.data() + sizeof(Word)),
            .fault = reinterpret_cast<Word*>(state_.data()),
            .mailbox = &mailbox(),
            .loop_mail = loop_mail().data()};
  std::ranges::transform(planned.slots, code.slots, [&](const plan::SlotPlan& slot) { return encode(slot); });
  std::ranges::copy(planned.ops, code.ops);
  return code;
}

template Interlude Image::encode<Interlude>(const plan::Action&) const;

Invocation Image::bind(const plan::Action& action) {
  const StepTraits& step = description_.tree().steps[action.step.value_or(0)];
  Word* partials = scratch_[action.partials];
  bindings_.clear();
  for (std::size_t index = 0; index < action.arguments.size(); ++index) {
    if (step.uses[index].kind == UseKind::reduce) {
      bindings_.push_back({std::exchange(partials, partials + step.partials)});
    } else {
      bindings_.push_back({address_of(action.arguments[index].place), action.arguments[index].slot});
    }
  }
  return {bindings_, reinterpret_cast<const Word*>(address_of({action.halt}))};
}

void Image::prepare_kernel(const plan::Action& action, ControlDuties duties, Steering* steering,
                           const std::function<void(const KernelCall&)>& use) {
  if (!action.step) {
    const bool for_graph = duties.decision != ControlDuties::Decision::none;
    if (action.code.decides && !for_graph) duties.decision = ControlDuties::Decision::to_mailbox;
    duties.polls = action.code.polls;
    duties.loops_to_report = action.code.reports ? static_cast<int>(loop_mail().size()) : 0;
    auto code = encode<Interlude>(action);
    // The host waits at every decision that it follows, beside which a poll is cheap.
    if (action.code.paced_loop && (for_graph || steering))
      duties.polled_at = &code.records[*action.code.paced_loop].polled_at;
    void* arguments[] = {&code, &duties, steering};
    return use({steering ? steering_kernel() : control_kernel(for_graph), {1, control_kernel_threads}, arguments});
  }
  auto& step = static_cast<KernelStep&>(description_.step(*action.step));
  KernelCall call{step.function(), step.shape(), nullptr};
  auto prologue = encode<Prologue>(action);
  prologue.has_work = blocks_in(call.shape.grid) > 0;
  if (!prologue.has_work) call.shape.grid = 1;
  const CallbackScope scope(step.name(), description_.swapped());
  Invocation invocation = bind(action);
  invocation.prologue = &prologue;
  call.arguments = step.bind(invocation);
  use(call);
}

}  // namespace graphloop::detail
