#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <vector>

#include <graphloop/error.hpp>
#include <graphloop/mpi/communicator.hpp>

#include "errors.hpp"

namespace graphloop::mpi {
namespace {

// Longer lists are combined in pieces, since MPI counts in int and every rank gathers every other's piece.
constexpr std::size_t values_in_a_piece = std::size_t{1} << 16;

template <Combinable T>
T combined(Combination how, T first, T second) {
  if (std::isnan(first) || std::isnan(second)) return first + second;
  switch (how) {
    case Combination::sum:
      return first + second;
    case Combination::norm:
      return static_cast<T>(std::hypot(first, second));
    case Combination::max:
      return std::max(first, second);
    default:
      return std::min(first, second);
  }
}

}  // namespace

struct Communicator::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized == 0 && handle != MPI_COMM_NULL) MPI_Comm_free(&handle);
  }

  MPI_Comm handle = MPI_COMM_NULL;
  int rank = 0;
  int size = 1;
  int rank_in_node = 0;
  Program* running = nullptr;
  bool wants_to_cancel = false;
  /// The buffer of combine(). It holds each rank's values, then a byte that says whether that rank wants to cancel.
  std::vector<char> gathered;
};

Communicator::Communicator(MPI_Comm communicator) {
  constexpr const char* doing = "making a Communicator";
  int initialized = 0, finalized = 0;
  detail::check(MPI_Initialized(&initialized), doing);
  detail::check(MPI_Finalized(&finalized), doing);
  if (initialized == 0) throw UsageError("MPI is not initialised. Call MPI_Init before making a Communicator.");
  if (finalized != 0) throw UsageError("MPI has been finalised. Make a Communicator before calling MPI_Finalize.");
  state_ = std::make_shared<State>();
  detail::check(MPI_Comm_dup(communicator, &state_->handle), doing);
  detail::check(MPI_Comm_rank(handle(), &state_->rank), doing);
  detail::check(MPI_Comm_size(handle(), &state_->size), doing);
  MPI_Comm node = MPI_COMM_NULL;
  detail::check(MPI_Comm_split_type(handle(), MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, &node), doing);
  detail::check(MPI_Comm_rank(node, &state_->rank_in_node), doing);
  detail::check(MPI_Comm_free(&node), doing);
}

int Communicator::rank() const { return state_->rank; }
int Communicator::size() const { return state_->size; }
MPI_Comm Communicator::handle() const { return state_->handle; }

Context Communicator::make_context(ContextOptions options) const {
  if (!options.device && options.backend != Backend::host) {
    if (const auto gpus = static_cast<int>(devices().size()); gpus > 0) options.device = state_->rank_in_node % gpus;
  }
  return Context(options);
}

template <Combinable T>
void Communicator::combine(Combination how, std::span<T> values) const {
  if (std::is_integral_v<T> && how == Combination::norm) throw UsageError("integers have no norm. Combine reals.");
  for (; values.size() > values_in_a_piece; values = values.subspan(values_in_a_piece))
    combine(how, values.first(values_in_a_piece));
  const std::size_t share = values.size_bytes() + 1;
  std::vector<char>& gathered = state_->gathered;
  gathered.resize(share * static_cast<std::size_t>(size()));
  const auto share_of = [&](int rank) { return gathered.data() + share * static_cast<std::size_t>(rank); };
  std::ranges::copy(std::span(reinterpret_cast<const char*>(values.data()), values.size_bytes()), share_of(rank()));
  share_of(rank())[share - 1] = static_cast<char>(state_->wants_to_cancel);
  detail::check(
      MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, gathered.data(), static_cast<int>(share), MPI_BYTE, handle()),
      "combining the ranks' values");

  if (how == Combination::norm) std::ranges::fill(values, T{0});
  for (int other = 0; other < size(); ++other) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      T value{};
      std::memcpy(&value, share_of(other) + index * sizeof(T), sizeof(T));
      values[index] = other == 0 && how != Combination::norm ? value : combined(how, values[index], value);
    }
    if (share_of(other)[share - 1] != 0 && state_->running != nullptr) state_->running->cancel();
  }
}

template void Communicator::combine(Combination, std::span<float>) const;
template void Communicator::combine(Combination, std::span<double>) const;
template void Communicator::combine(Combination, std::span<std::int32_t>) const;
template void Communicator::combine(Combination, std::span<std::int64_t>) const;

CombineSteps Communicator::sums() const {
  return [self = *this](Sequence& steps, const Array<double>& sums) {
    const auto count = static_cast<std::size_t>(sums.size());
    steps.host(
        "all_reduce", [self, count](double* values) { self.combine<double>(Combination::sum, {values, count}); }, sums);
  };
}

Report Communicator::run(Program& program, const Monitor& monitor) const {
  const auto forget = [](State* state) {
    state->running = nullptr;
    state->wants_to_cancel = false;
  };
  const std::unique_ptr<State, decltype(forget)> run(state_.get());
  run->running = &program;
  if (!monitor) return program.run();
  return program.run([&](const Progress& progress) {
    if (!monitor(progress)) run->wants_to_cancel = true;
    return true;
  });
}

}  // namespace graphloop::mpi
