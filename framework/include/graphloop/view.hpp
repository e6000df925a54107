// How a step sees an Array: a cuda::std::mdspan whose innermost stride is one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <cuda/std/mdspan>

#include <graphloop/detail/bounds.hpp>
#include <graphloop/detail/control/word.hpp>
#include <graphloop/detail/toolkit.hpp>
#include <graphloop/types.hpp>

namespace graphloop {
namespace detail {

/// A flag that the compiler can always resolve, because only device code raises it. It is lowered in every kernel
/// parameter, so a test of it costs nothing even in a user's own kernel.
class StaticFlag {
 public:
  GRAPHLOOP_FUNCTION void raise() {
#ifdef __CUDA_ARCH__
    mark_ = __cvta_shared_to_generic(0);
    raised_ = true;
#endif
  }

  GRAPHLOOP_FUNCTION constexpr bool is_raised() const {
#ifdef __CUDA_ARCH__
    return raised_ && __isShared(mark_);
#else
    static_cast<void>(mark_);
    static_cast<void>(raised_);
    return false;
#endif
  }

 private:
  // raise() sets this to an address in shared memory, which is never dereferenced. The compiler knows that no kernel
  // parameter points there.
  const void* mark_ = nullptr;
  bool raised_ = false;
};

/// A cell from which a mapping measures its offsets. That changes no result. But if a stencil's indices are the cell's
/// plus constants, the compiler then sees those constants, and each neighbour's address takes one addition in place of
/// several 64-bit multiplications. That halves the instructions of a 3-D stencil, and gains nothing in 2-D.
template <std::size_t Rank>
struct Anchor {
  static constexpr bool exists = false;
};

template <>
struct Anchor<3> {
  static constexpr bool exists = true;

  StaticFlag is_set;
  int cell[3]{};
  Index cell_offset = 0;
};

/// Distances from an anchor are ints, so the cell's indices and the view's extents must be smaller than this.
inline constexpr Index anchor_reach = Index{1} << 30;

/// A row-major layout with rows `pitch` elements apart. CheckBounds is part of the type, so that code compiled with
/// bounds checks links with code compiled without.
template <bool CheckBounds>
struct PitchedLayout {
  // NOLINTBEGIN(readability-identifier-naming): mdspan fixes these names.
  template <class Extents>
  class mapping : Anchor<Extents::rank()> {
    using Base = Anchor<Extents::rank()>;

   public:
    using extents_type = Extents;
    using index_type = typename Extents::index_type;
    using size_type = typename Extents::size_type;
    using rank_type = typename Extents::rank_type;
    using layout_type = PitchedLayout;

    constexpr mapping() = default;
    GRAPHLOOP_FUNCTION constexpr mapping(const Extents& extents, index_type pitch) : extents_(extents), pitch_(pitch) {}
    GRAPHLOOP_FUNCTION constexpr mapping(const Extents& extents) : mapping(extents, extents.extent(last)) {}

    GRAPHLOOP_FUNCTION constexpr const Extents& extents() const { return extents_; }

    template <class... Indices>
    GRAPHLOOP_FUNCTION constexpr index_type operator()(Indices... indices) const {
      index_type offset = 0;
      rank_type dimension = 0;
      if constexpr (CheckBounds) {
        ((check_bounds(static_cast<Index>(indices), extents_.extent(dimension), static_cast<int>(dimension)),
          ++dimension),
         ...);
        dimension = 0;
      }
      if constexpr (Base::exists) {
        if (Base::is_set.is_raised()) {
          offset = Base::cell_offset;
          ((offset += stride(dimension) * (static_cast<int>(indices) - Base::cell[dimension]), ++dimension), ...);
          return offset;
        }
      }
      ((offset = descend(offset, dimension++, static_cast<index_type>(indices))), ...);
      return offset;
    }

    /// Returns the same mapping with no anchor, as the compiler can see at once.
    GRAPHLOOP_FUNCTION constexpr mapping unanchored() const { return {extents_, pitch_}; }

    /// The anchor is no access, so it may lie outside the view.
    GRAPHLOOP_FUNCTION mapping anchored_at(int z, int y, int x) const {
      mapping result = unanchored();
      static_cast<Base&>(result) = {{}, {z, y, x}, descend(descend(z, 1, y), 2, x)};
      result.is_set.raise();
      return result;
    }

    GRAPHLOOP_FUNCTION constexpr index_type stride(rank_type dimension) const {
      index_type result = 1;
      for (rank_type inner = dimension + 1; inner <= last; ++inner) result *= padded_extent(inner);
      return result;
    }

    GRAPHLOOP_FUNCTION constexpr index_type required_span_size() const {
      index_type rows = 1;
      for (rank_type dimension = 0; dimension != last; ++dimension) rows *= extents_.extent(dimension);
      return rows == 0 || extents_.extent(last) == 0 ? 0 : (rows - 1) * pitch_ + extents_.extent(last);
    }

    GRAPHLOOP_FUNCTION static constexpr bool is_always_unique() { return true; }
    GRAPHLOOP_FUNCTION static constexpr bool is_always_exhaustive() { return last == 0; }
    GRAPHLOOP_FUNCTION static constexpr bool is_always_strided() { return true; }
    GRAPHLOOP_FUNCTION static constexpr bool is_unique() { return true; }
    GRAPHLOOP_FUNCTION constexpr bool is_exhaustive() const { return last == 0 || pitch_ == extents_.extent(last); }
    GRAPHLOOP_FUNCTION static constexpr bool is_strided() { return true; }

    GRAPHLOOP_FUNCTION friend constexpr bool operator==(const mapping& left, const mapping& right) {
      return left.extents_ == right.extents_ && left.pitch_ == right.pitch_;
    }

   private:
    static constexpr rank_type last = Extents::rank() - 1;

    GRAPHLOOP_FUNCTION constexpr index_type padded_extent(rank_type dimension) const {
      return dimension == last ? pitch_ : extents_.extent(dimension);
    }

    GRAPHLOOP_FUNCTION constexpr index_type descend(index_type offset, rank_type dimension, index_type index) const {
      return offset * padded_extent(dimension) + index;
    }

    Extents extents_{};
    index_type pitch_ = 0;
  };
  // NOLINTEND(readability-identifier-naming)
};

/// How a view of const elements loads them.
///
/// The GPU's read-only path lets the compiler start a thread's loads before its stores, which is sound because a step
/// is never given one array as both a const view and a writable one. But it also lets the compiler move a load above
/// the wait of a dependent launch, where it would read what the previous kernel has not yet written. So a view makes
/// ordinary loads unless it has come through after_wait().
template <class T>
class ReadOnlyAccessor {
 public:
  using offset_policy = ReadOnlyAccessor;
  using element_type = T;
  using reference = std::remove_const_t<T> const;
  using data_handle_type = T*;

  /// Returns an accessor on the read-only path. Use it only in a portable step's body, out of which the compiler cannot
  /// hoist a load: see ControlRunner::run.
  GRAPHLOOP_FUNCTION static ReadOnlyAccessor after_wait() {
    ReadOnlyAccessor accessor;
    accessor.is_after_wait_.raise();
    return accessor;
  }

  GRAPHLOOP_FUNCTION std::remove_const_t<T> access(T* data, std::size_t index) const {
#ifdef __CUDA_ARCH__
    if constexpr (requires { __ldg(data); }) {
      if (is_after_wait_.is_raised()) return __ldg(data + index);
    }
#endif
    return data[index];
  }
  GRAPHLOOP_FUNCTION constexpr T* offset(T* data, std::size_t index) const { return data + index; }

 private:
  StaticFlag is_after_wait_;
};

}  // namespace detail

/// An Array as a step sees it, indexed as `view(y, x)`. Like any mdspan, it has `extent(dimension)`, `size()` and
/// `data_handle()`. A view of const elements returns them by value. Defining GRAPHLOOP_CHECK_BOUNDS before including
/// graphloop makes every access check its indices.
template <class T, int Rank = 1>
using View = cuda::std::mdspan<
    T, cuda::std::dextents<Index, static_cast<std::size_t>(Rank)>, detail::PitchedLayout<detail::checks_bounds>,
    std::conditional_t<std::is_const_v<T>, detail::ReadOnlyAccessor<T>, cuda::std::default_accessor<T>>>;

namespace detail {

template <class T>
concept AnyView = std::is_same_v<T, View<typename T::element_type, static_cast<int>(T::rank())>>;

/// Returns `view`, on the read-only path if its elements are const. Call it only in the body of a portable step.
template <AnyView T>
GRAPHLOOP_FUNCTION T after_wait(const T& view) {
  if constexpr (std::is_const_v<typename T::element_type>) {
    return {view.data_handle(), view.mapping().unanchored(), T::accessor_type::after_wait()};
  } else {
    return {view.data_handle(), view.mapping().unanchored()};
  }
}

}  // namespace detail
}  // namespace graphloop
