// Takes stencil steps on a slab in rounds, each of which ends with an exchange of halos.
//
// To overlap the two, a round first takes its steps on the slab's *ends*: a copy of the layers near each cut, with the
// middle left out. That gives the layers to send, and they travel while the whole slab takes the same steps.
#pragma once

#include <string_view>
#include <type_traits>
#include <vector>

#include <graphloop/kernels/detail/stencil/slab/phased_exchange.hpp>
#include <graphloop/kernels/detail/stencil/slab/slab_place.hpp>
#include <graphloop/kernels/precision.hpp>

namespace graphloop::detail {

class SlabSweep {
 public:
  /// An array that the steps advance, and the one that holds its ends.
  struct Field {
    AnyField whole;
    AnyField ends;
  };

  /// Throws UsageError, naming the step, if the halo is thinner than the radius or the grid has too many layers.
  SlabSweep(std::string_view name, const Context& context, Subdomain part, int radius);

  /// The most steps in a round.
  int pace() const { return pace_; }
  bool overlaps() const { return top_ + bottom_ > 0; }
  SlabPlace whole_place() const;
  SlabPlace ends_place() const;

  /// Allocates room for the ends of an array, which is none unless the sweep overlaps.
  template <class T, int Rank>
  Array<std::remove_const_t<T>, Rank> make_ends(const Array<T, Rank>& whole) const {
    auto extents = whole.shape().extents();
    extents[0] = top_ + bottom_;
    return {whole.context(), extents};
  }

  template <class T, int Rank>
  void copy_ends(Sequence& steps, const Array<T, Rank>& whole, const Array<std::remove_const_t<T>, Rank>& ends) const {
    if (top_ > 0) steps.copy(row_range(whole, 0, top_), row_range(ends, 0, top_));
    if (bottom_ > 0) steps.copy(row_range(whole, part_.held() - bottom_, bottom_), row_range(ends, top_, bottom_));
  }

  /// Appends steps that fill the halos of an array. Throws UsageError if the subdomain cannot exchange its type.
  template <class T, int Rank>
  void exchange(Sequence& steps, const Array<T, Rank>& array) const {
    if constexpr (Precision<T>) {
      part_.exchange(steps, array);
    } else {
      phases_of(bytes_of(array)).append_all(steps, bytes_of(array));
    }
  }

  /// Appends a loop of rounds that take `count` steps. The halos must be filled before it, and are filled after it.
  Loop repeat(Sequence& steps, std::string_view name, Index count, const std::vector<Field>& fields,
              const AppendCount& on_whole, const AppendCount& on_ends) const;

 private:
  ExchangePhases phases_of(const LayerBytes& array) const;

  Subdomain part_;
  int pace_;
  /// How many of the slab's first and last layers are in its ends.
  Index top_ = 0;
  Index bottom_ = 0;
};

}  // namespace graphloop::detail
