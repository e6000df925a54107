#include <algorithm>
#include <string>
#include <utility>
#include <variant>

#include <graphloop/error.hpp>
#include <graphloop/kernels/detail/stencil/slab/slab_sweep.hpp>

namespace graphloop::detail {
namespace {

// The ends take up to six halos of layers. They only pay if the slab's own steps last at least twice as long.
constexpr Index halos_in_a_thick_slab = 12;

}  // namespace

SlabSweep::SlabSweep(std::string_view name, const Context& context, Subdomain part, int radius)
    : part_(std::move(part)), pace_(part_.halo / radius) {
  if (pace_ < 1) {
    refuse(std::string(name), "has a radius of " + std::to_string(radius) + ", but the halo is only " +
                                  std::to_string(part_.halo) + ". Make the halo a multiple of the radius.");
  }
  if (!std::in_range<int>(part_.extent))
    refuse(std::string(name), "has a grid of " + std::to_string(part_.extent) + " layers. The most is 2^31 - 1.");
  // An end has the halo, the layers to send, and as many more to keep the error of the seam away from those.
  // An application may have lowered `halo` since the layers to send were settled.
  const Index halo = std::max(part_.before, part_.after);
  const bool gains = context.backend() == Backend::graph && part_.owned() >= halos_in_a_thick_slab * halo;
  if (!part_.exchange.target<PhasedExchange>() || !part_.overlap.value_or(gains) || part_.owned() < 4 * halo) return;
  top_ = part_.before > 0 ? part_.before + 2 * halo : 0;
  bottom_ = part_.after > 0 ? part_.after + 2 * halo : 0;
}

SlabPlace SlabSweep::whole_place() const {
  const Index extent = std::max<Index>(part_.extent, 1);
  const Index origin = ((part_.begin - part_.before) % extent + extent) % extent;
  return {static_cast<unsigned>(extent), static_cast<unsigned>(origin)};
}

SlabPlace SlabSweep::ends_place() const {
  SlabPlace place = whole_place();
  place.seam = static_cast<int>(top_);
  place.gap = static_cast<unsigned>(part_.held() - top_ - bottom_);
  return place;
}

ExchangePhases SlabSweep::phases_of(const LayerBytes& array) const {
  if (const auto* phased = part_.exchange.target<PhasedExchange>()) return phased->phases_of(array);
  throw UsageError(
      "a subdomain with an exchange of your own takes only float and double. Fill the halos of any other side field "
      "yourself, and pass it as an Array of const.");
}

Loop SlabSweep::repeat(Sequence& steps, std::string_view name, Index count, const std::vector<Field>& fields,
                       const AppendCount& on_whole, const AppendCount& on_ends) const {
  return steps.repeat(name, count, {.batch = pace_}, [&](Sequence& body) {
    const Sequence::Body step_whole = [&](Sequence& branch) { append_batch(branch, count, pace_, on_whole); };
    if (!overlaps()) {
      step_whole(body);
      for (const Field& field : fields) part_.exchange(body, field.whole);
      return;
    }
    std::vector<ExchangePhases> exchanges;
    exchanges.reserve(fields.size());
    for (const Field& field : fields) {
      exchanges.push_back(phases_of(bytes_of(field.whole)));
      std::visit([&]<class Whole>(const Whole& whole) { copy_ends(body, whole, std::get<Whole>(field.ends)); },
                 field.whole);
    }
    append_batch(body, count, pace_, on_ends);
    for (std::size_t field = 0; field < fields.size(); ++field)
      exchanges[field].pack(body, bytes_of(fields[field].ends));
    const Sequence::Body trade = [&](Sequence& branch) {
      for (const ExchangePhases& phases : exchanges) phases.trade(branch);
    };
    body.concurrently("overlap", {step_whole, trade});
    for (const ExchangePhases& phases : exchanges) phases.unpack(body);
  });
}

}  // namespace graphloop::detail
