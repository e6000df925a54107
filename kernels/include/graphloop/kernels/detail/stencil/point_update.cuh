// Calls the user's update for one cell, with each of its arguments in the form that it asked for.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <graphloop/detail/binding/signature.hpp>
#include <graphloop/kernels/detail/stencil/pass_plan.hpp>
#include <graphloop/kernels/detail/stencil/slab/slab_place.hpp>
#include <graphloop/kernels/neighbourhood.hpp>

namespace graphloop::detail {

/// An array of one or more grids, of any rank.
template <class T>
struct GridMemory {
  T* data;
  Index pitch;
  Index frame_stride;  ///< Zero if all frames share one grid.

  GRAPHLOOP_FUNCTION T* row(const PassPlan& plan, int frame, int z, int y) const {
    return data + frame * frame_stride + z * (plan.y.extent * pitch) + y * pitch;
  }
};

/// The memory of each field.
template <class T, int Count>
struct FieldMemory {
  GRAPHLOOP_FUNCTION const GridMemory<T>& operator[](int field) const { return fields[field]; }

  GridMemory<T> fields[static_cast<std::size_t>(Count)];
};

/// What a parameter reads of its array: only the centre, unless it is a Neighbourhood.
template <class Parameter>
struct Reach {
  using Element = Parameter;
  static constexpr int radius = 0;
  static constexpr bool box = false;
};

template <class T, int Rank, StencilShape Form, int Radius>
struct Reach<Neighbourhood<T, Rank, Form, Radius>> {
  using Element = T;
  static constexpr int radius = Radius;
  static constexpr bool box = Form == StencilShape::box;
};

/// A read-only array beside the grid. The update takes it as `Parameter`.
template <class Parameter, int Slot>
struct SideField {
  using parameter_type = Parameter;
  /// This field's position among the side fields of the grid's own type, or -1 if it has another.
  static constexpr int slot = Slot;
  GridMemory<const typename Reach<Parameter>::Element> memory;
};

template <class T>
concept IsSideField = requires { typename T::parameter_type; };

/// Calls `visit` on those of the inputs that are side fields.
template <class Visit, class... Inputs>
GRAPHLOOP_FUNCTION void for_each_side_field(const Visit& visit, const Inputs&... inputs) {
  [[maybe_unused]] const auto filter = [&]<class Input>([[maybe_unused]] const Input& input) {
    if constexpr (IsSideField<Input>) visit(input);
  };
  (filter(inputs), ...);
}

/// An array with a value for each frame.
template <class Real>
struct FrameValues {
  const Real* values;
};

/// Returns an input as the cells of one frame see it. Only FrameValues differs from frame to frame.
template <class Input>
GRAPHLOOP_FUNCTION const Input& in_frame(const Input& input, int /*frame*/) {
  return input;  // NOLINT(bugprone-return-const-ref-from-parameter): inputs outlive the pass.
}
template <class Real>
GRAPHLOOP_FUNCTION Real in_frame(const FrameValues<Real>& input, int frame) {
  return input.values[frame];
}

/// The difference is kept out of any fma with the update's last product, so that it is that of the stored values.
template <class Real>
GRAPHLOOP_FUNCTION Real size_of_change(Real after, Real before) {
#ifdef __CUDA_ARCH__
  if constexpr (std::same_as<Real, float>) {
    return fabsf(__fsub_rn(after, before));
  } else {
    return fabs(__dsub_rn(after, before));
  }
#else
  return std::abs(after - before);
#endif
}

/// A cell's new value in each field, and what it adds to the measure of the step.
template <class Real, int Fields, int Measures>
struct CellResult {
  template <class Total>
  GRAPHLOOP_FUNCTION void add_to(Total& total) const {
    for (const Real measure : measures) total.add(measure);
  }

  Real values[static_cast<std::size_t>(Fields)];
  Real measures[static_cast<std::size_t>(Measures)];
};

template <class Update, class Returned, bool HasLevels, class Places, class... Parameters>
struct PointUpdate;

/// `Parameters` are those that take the fields. The device and the host have separate calls, so that an update that
/// lacks one of them is a compile error.
template <class Update, class Returned, bool HasLevels, std::size_t... Places, class... Parameters>
struct PointUpdate<Update, Returned, HasLevels, std::index_sequence<Places...>, Parameters...> {
  using Real = std::common_type_t<typename Reach<Parameters>::Element...>;
  static constexpr int fields = sizeof...(Parameters);
  static constexpr int updated = HasLevels ? 1 : fields;
  static constexpr bool is_measured = std::same_as<Returned, Measured<Real, updated>>;
  using Result = CellResult<Real, fields, is_measured ? 1 : updated>;

  GRAPHLOOP_FUNCTION static constexpr int radius_of(int field) {
    return ((field == static_cast<int>(Places) ? Reach<Parameters>::radius : 0) + ...);
  }
  GRAPHLOOP_FUNCTION static constexpr bool is_box(int field) {
    return ((field == static_cast<int>(Places) && Reach<Parameters>::box) || ...);
  }

  /// `read(field, dz, dy, dx)` gives the grid, and `read_side(side_field, dz, dy, dx)` a side field.
  template <class Read, class ReadSide, class... Inputs>
  __device__ __forceinline__ Result on_device(const GridCell& cell, [[maybe_unused]] Index step, const Read& read,
                                              [[maybe_unused]] const ReadSide& read_side,
                                              const Inputs&... inputs) const {
    return result_of(
        update(gather<Parameters>(cell, read, static_cast<int>(Places))..., present(inputs, cell, step, read_side)...),
        read);
  }

  template <class Read, class ReadSide, class... Inputs>
  Result on_host(const GridCell& cell, [[maybe_unused]] Index step, const Read& read,
                 [[maybe_unused]] const ReadSide& read_side, const Inputs&... inputs) const {
    return result_of(
        update(gather<Parameters>(cell, read, static_cast<int>(Places))..., present(inputs, cell, step, read_side)...),
        read);
  }

  /// On a slab, two more inputs come first, so that the update sees the whole grid's indices and the whole loop's
  /// steps.
  template <class Read, class ReadSide, class... Inputs>
  __device__ __forceinline__ Result on_device(const GridCell& cell, Index step, const Read& read,
                                              const ReadSide& read_side, const SlabPlace& place,
                                              const Index& steps_before, const Inputs&... inputs) const {
    return on_device(placed(cell, place), steps_before + step, read, read_side, inputs...);
  }

  template <class Read, class ReadSide, class... Inputs>
  Result on_host(const GridCell& cell, Index step, const Read& read, const ReadSide& read_side, const SlabPlace& place,
                 const Index& steps_before, const Inputs&... inputs) const {
    return on_host(placed(cell, place), steps_before + step, read, read_side, inputs...);
  }

  Update update;

 private:
  GRAPHLOOP_FUNCTION static GridCell placed(GridCell cell, const SlabPlace& place) {
    if constexpr (Types<Parameters...>::template At<0>::rank == 3) {
      cell.z = place.in_grid(cell.z);
    } else {
      cell.y = place.in_grid(cell.y);
    }
    return cell;
  }

  template <class Read, class Array>
  struct ReadOne {
    GRAPHLOOP_FUNCTION auto operator()(int dz, int dy, int dx) const { return read(array, dz, dy, dx); }

    const Read& read;
    const Array& array;
  };

  template <class Parameter, class Read, class Array>
  GRAPHLOOP_FUNCTION static Parameter gather([[maybe_unused]] const GridCell& cell, const Read& read,
                                             const Array& array) {
    if constexpr (Reach<Parameter>::radius == 0) {
      return read(array, 0, 0, 0);
    } else {
      return Parameter(cell, ReadOne<Read, Array>{read, array});
    }
  }

  template <class Input, class ReadSide>
  GRAPHLOOP_FUNCTION static decltype(auto) present([[maybe_unused]] const Input& input,
                                                   [[maybe_unused]] const GridCell& cell, [[maybe_unused]] Index step,
                                                   [[maybe_unused]] const ReadSide& read_side) {
    if constexpr (std::same_as<Input, StepNumber>) {
      return step;
    } else if constexpr (IsSideField<Input>) {
      return gather<typename Input::parameter_type>(cell, read_side, input);
    } else {
      return input;
    }
  }

  template <class Read>
  GRAPHLOOP_FUNCTION static Result result_of(const Returned& returned, const Read& read) {
    Result result;
    if constexpr (is_measured) {
      set_values(result, returned.value);
      result.measures[0] = returned.measure;
    } else {
      set_values(result, returned);
      for (int field = 0; field < updated; ++field)
        result.measures[field] = size_of_change(result.values[field], read(field, 0, 0, 0));
    }
    if constexpr (HasLevels) result.values[1] = read(0, 0, 0, 0);
    return result;
  }

  template <class Values>
  GRAPHLOOP_FUNCTION static void set_values(Result& result, const Values& values) {
    if constexpr (updated == 1) {
      result.values[0] = values;
    } else {
      ((result.values[Places] = values[Places]), ...);
    }
  }
};

}  // namespace graphloop::detail
