// The built-in steps. Copy, exchange and fill move bytes of any type, in the widest words that alignment allows.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include <graphloop/detail/binding/portable_step.cuh>
#include <graphloop/detail/ranges/tiling.hpp>
#include <graphloop/detail/toolkit.hpp>

#include "cuda/builtin_steps.hpp"

namespace graphloop::detail {

struct Untyped {
  Part part;
  UseKind kind;
};

/// An Untyped argument of a step that may take a row. Whole arrays have a kernel of their own, which reads no index.
struct UntypedRow : Untyped {};

struct Bytes {
  std::byte* first;
  Index pitch;
};

template <>
class Binder<StepKind::portable, Bytes, Untyped> : BufferBinder {
 public:
  Binder(const Untyped& argument, Inventory& inventory)
      : BufferBinder(inventory, argument.part.buffer, {argument.kind}) {}

  Bytes bind(const Invocation& invocation) const {
    return {address<std::byte>(invocation), static_cast<Index>(layout().pitch_bytes())};
  }
};

GRAPHLOOP_FUNCTION inline Bytes shifted(const Bytes& bytes, Index offset) {
  return {bytes.first + offset, bytes.pitch};
}

/// A whole array is bound as the only row of a larger one.
template <>
class Binder<StepKind::portable, Bytes, UntypedRow> {
 public:
  Binder(const UntypedRow& argument, Inventory& inventory)
      : whole_(argument, inventory),
        index_(argument.part.row.value_or(0), inventory),
        rows_(argument.part.row ? argument.part.buffer->layout().extents[0] - argument.part.count.value_or(1) + 1 : 1),
        stride_(bytes_between_rows(argument.part.buffer->layout())) {}

  BoundRow<Bytes> bind(const Invocation& invocation) const {
    return {whole_.bind(invocation), stride_, rows_, index_.bind(invocation)};
  }

 private:
  static Index bytes_between_rows(const Layout& layout) {
    if (layout.rank < 2) return static_cast<Index>(layout.element.bytes);
    return layout.rows / std::max<Index>(layout.extents[0], 1) * static_cast<Index>(layout.pitch_bytes());
  }

  Binder<StepKind::portable, Bytes, Untyped> whole_;
  PositionBinder index_;
  Index rows_;  // How many rows the part could start at.
  Index stride_;
};

namespace {

constexpr Index widest_word = sizeof(uint4);

/// Visits the same place in two buffers. `Operation` moves a word on the device, or a run of bytes on the host.
template <class Operation>
struct MemoryKernel {
  static constexpr int block_threads = range_block_threads;

  Operation operation;
  Index rows;
  Index row_bytes;

  const Operation& captures() const { return operation; }
  KernelShape shape(const Occupancy& occupancy) const {
    KernelShape result = tile_line(ceil_div(rows * row_bytes, widest_word), occupancy);
    result.host_items = rows * row_bytes;
    return result;
  }

  __device__ void on_device(Bytes first, Bytes second) const {
    Index alignment = cuda::std::bit_cast<Index>(first.first) | cuda::std::bit_cast<Index>(second.first) | row_bytes |
                      operation.period;
    if (rows > 1) alignment |= first.pitch | second.pitch;
    if (alignment % widest_word == 0) {
      visit<uint4>(first, second);
    } else if (alignment % 4 == 0) {
      visit<std::uint32_t>(first, second);
    } else {
      visit<std::uint8_t>(first, second);
    }
  }

  void on_host(Index begin, Index end, Bytes first, Bytes second) const {
    while (begin < end) {
      const Index row = begin / row_bytes;
      const Index offset = begin % row_bytes;
      const Index count = std::min(row_bytes - offset, end - begin);
      operation.on_host(first.first + row * first.pitch + offset, second.first + row * second.pitch + offset, offset,
                        count);
      begin += count;
    }
  }

  template <class Unit>
  __device__ void visit(Bytes first, Bytes second) const {
    constexpr Index unit = sizeof(Unit);
    const Index stride = Index{gridDim.x} * block_threads * unit;
    for (Index byte = (Index{blockIdx.x} * block_threads + threadIdx.x) * unit; byte < rows * row_bytes;
         byte += stride) {
      const Index row = rows == 1 ? 0 : byte / row_bytes;
      const Index offset = byte - row * row_bytes;
      operation(*reinterpret_cast<Unit*>(first.first + row * first.pitch + offset),
                *reinterpret_cast<Unit*>(second.first + row * second.pitch + offset), offset);
    }
  }
};

struct Copy {
  static constexpr Index period = 0;

  template <class Unit>
  __device__ void operator()(const Unit& from, Unit& to, Index /*offset*/) const {
    to = from;
  }
  static void on_host(const std::byte* from, std::byte* to, Index /*offset*/, Index count) {
    std::memmove(to, from, static_cast<std::size_t>(count));
  }
};

struct Exchange {
  static constexpr Index period = 0;

  template <class Unit>
  __device__ void operator()(Unit& first, Unit& second, Index /*offset*/) const {
    const Unit old_first = first;
    const Unit old_second = second;
    first = old_second;
    second = old_first;
  }
  static void on_host(std::byte* first, std::byte* second, Index /*offset*/, Index count) {
    std::swap_ranges(first, first + count, second);
  }
};

/// MemoryKernel visits two buffers, so a fill passes its target as both and writes the first.
struct Fill {
  static constexpr std::size_t max_bytes = 256;

  alignas(uint4) std::byte pattern[max_bytes];
  Index period;

  template <class Unit>
  __device__ void operator()(Unit& target, Unit& /*same*/, Index offset) const {
    target = *reinterpret_cast<const Unit*>(pattern + (period == widest_word ? offset % widest_word : offset % period));
  }
  void on_host(std::byte* target, std::byte* /*same*/, Index offset, Index count) const {
    for (Index phase = offset % period; count > 0; phase = 0) {
      const Index run = std::min(period - phase, count);
      target = std::copy_n(pattern + phase, run, target);
      count -= run;
    }
  }
};

struct Increment {
  static constexpr int block_threads = warp_size;

  static KernelShape shape(const Occupancy& /*occupancy*/) { return {.grid = 1}; }
  __device__ void on_device(Bytes count) const {
    if (threadIdx.x == 0) ++*reinterpret_cast<Index*>(count.first);
  }
  void on_host(Index /*begin*/, Index /*end*/, Bytes count) const { ++*reinterpret_cast<Index*>(count.first); }
};

template <class Argument = Untyped, class Operation>
std::unique_ptr<Step> make_step(const std::string& name, const Context& context, const Operation& operation,
                                const Untyped& first, const Untyped& second) {
  const Layout layout = first.part.layout();
  const bool one_row = layout.contiguous() && second.part.layout().contiguous();
  const auto row_bytes = static_cast<Index>(one_row ? layout.span_bytes() : layout.row_bytes());
  const MemoryKernel<Operation> kernel{operation, one_row ? 1 : layout.rows, row_bytes};
  return make_portable_step(name, context, kernel, Argument{first}, Argument{second});
}

}  // namespace

std::unique_ptr<Step> make_copy_step(const std::string& name, const Context& context, const Part& from,
                                     const Part& to) {
  if (!from.row && !to.row) return make_step(name, context, Copy{}, {from, UseKind::read}, {to, UseKind::write});
  // Two rows of one shape in one array are the same or lie apart, so they cannot race.
  const UseKind source = storage_of(from.buffer) == storage_of(to.buffer) ? UseKind::write : UseKind::read;
  return make_step<UntypedRow>(name, context, Copy{}, {from, source}, {to, UseKind::write});
}

std::unique_ptr<Step> make_exchange_step(const std::string& name, const Context& context, const BufferPointer& first,
                                         const BufferPointer& second) {
  return make_step(name, context, Exchange{}, {{first, {}}, UseKind::write}, {{second, {}}, UseKind::write});
}

std::unique_ptr<Step> make_fill_step(const std::string& name, const Context& context, const BufferPointer& target,
                                     const void* element) {
  const std::size_t bytes = target->layout().element.bytes;
  if (bytes > Fill::max_bytes) {
    refuse(name, "fills with elements of more than " + std::to_string(Fill::max_bytes) + " bytes. Use for_each.");
  }
  const std::size_t whole_words = std::lcm(bytes, sizeof(uint4));
  const std::size_t period = whole_words <= Fill::max_bytes ? whole_words : bytes;
  Fill fill{{}, static_cast<Index>(period)};
  for (std::size_t offset = 0; offset < period; offset += bytes) std::memcpy(fill.pattern + offset, element, bytes);
  auto step = make_step(name, context, fill, {{target, {}}, UseKind::write}, {{target, {}}, UseKind::write});
  const ValueType type = target->layout().element.value_type;
  if (target->layout().rank == 0 && type != ValueType::opaque) step->inventory().assigns = load_word(element, type);
  return step;
}

std::unique_ptr<Step> make_increment_step(const std::string& name, const Context& context, const BufferPointer& count) {
  auto step = make_portable_step(name, context, Increment{}, Untyped{{count, {}}, UseKind::write});
  step->inventory().increments = true;
  return step;
}

}  // namespace graphloop::detail
