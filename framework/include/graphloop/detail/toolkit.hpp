// Everything that differs between the CUDA toolkits 12.8, 12.9 and 13.
//
// CUDA 12.8 also lacks cuda::maximum and NVTX's C++ interface, so graphloop uses neither.
#pragma once

#include <type_traits>

#include <cuda_runtime_api.h>

#include <graphloop/types.hpp>

// From 12.9, nvcc gives nested [[no_unique_address]] members more room on the device than on the host, and CUDA 12's
// mdspan has such members. Kernels would misread every View, so graphloop's CMake target tells mdspan not to use them.
#if CUDART_VERSION / 10 == 1209 && defined(__NVCC__) && !defined(_CCCL_HAS_NO_ATTRIBUTE_NO_UNIQUE_ADDRESS)
#error "With CUDA 12.9, link graphloop's CMake target, or compile with -D_CCCL_HAS_NO_ATTRIBUTE_NO_UNIQUE_ADDRESS"
#endif

namespace graphloop::detail {

/// The oldest toolkit and driver, as CUDA numbers them. SWITCH nodes arrived in 12.8, and older drivers hang on an
/// empty conditional body.
inline constexpr int oldest_cuda = 12080;
static_assert(CUDART_VERSION >= oldest_cuda, "graphloop needs the CUDA toolkit 12.8 or later");

/// The lowest compute capability that graphloop's kernels compile for with CUDA 12, and with this toolkit.
inline constexpr int oldest_architecture_of_cuda_12 = 70;
inline constexpr int oldest_architecture = CUDART_VERSION >= 13000 ? 75 : oldest_architecture_of_cuda_12;

/// In CUDA 12, mdspan's indexing is noexcept, so a failed bounds check on the CPU prints its message and aborts.
inline constexpr bool bounds_check_can_throw = CUDART_VERSION >= 13000;

// These are the forms of three calls that take the data of a graph's edges. CUDA 13 gives them the plain names.
#if CUDART_VERSION >= 13000
inline constexpr auto* add_graph_node = cudaGraphAddNode;
inline constexpr auto* get_capture_info = cudaStreamGetCaptureInfo;
inline constexpr auto* update_capture_dependencies = cudaStreamUpdateCaptureDependencies;
#else
inline constexpr auto* add_graph_node = cudaGraphAddNode_v2;
inline constexpr auto* get_capture_info = cudaStreamGetCaptureInfo_v3;
inline constexpr auto* update_capture_dependencies = cudaStreamUpdateCaptureDependencies_v2;
#endif

/// Divides a count that is not negative, rounding up. CUDA 12.8's own function needs both of one type.
template <class Count, class Divisor>
GRAPHLOOP_FUNCTION constexpr std::common_type_t<Count, Divisor> ceil_div(Count count, Divisor divisor) {
  using Common = std::common_type_t<Count, Divisor>;
  const auto dividend = static_cast<Common>(count), step = static_cast<Common>(divisor);
  return dividend / step + (dividend % step != 0 ? 1 : 0);
}

/// Rounds a count that is not negative up to a multiple. CUDA 12 has no such function.
template <class Count, class Multiple>
GRAPHLOOP_FUNCTION constexpr std::common_type_t<Count, Multiple> round_up(Count count, Multiple multiple) {
  return ceil_div(count, multiple) * static_cast<std::common_type_t<Count, Multiple>>(multiple);
}

}  // namespace graphloop::detail
