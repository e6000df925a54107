#include <algorithm>
#include <cstddef>
#include <string>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/execution_policy.h>
#include <thrust/scan.h>

#include <graphloop/error.hpp>

#include "common/algorithms.hpp"

namespace graphloop::detail {
namespace {

void check_cub(const char* doing, cudaError_t status) {
  if (status != cudaSuccess) throw DeviceError(std::string(doing) + " failed: " + cudaGetErrorString(status));
}

}  // namespace

void append_sort(Sequence& steps, const Array<std::uint64_t>& keys, const Array<std::uint64_t>& sorted, int first_bit,
                 int end_bit) {
  const auto count = static_cast<int>(keys.size());
  if (count == 0) return;
  if (!steps.context().on_gpu()) {
    steps.copy(keys, sorted);
    return steps.host("sort", [count](std::uint64_t* first) { std::sort(first, first + count); }, sorted);
  }
  const auto sort = [=](cudaStream_t stream, const std::uint64_t* from, std::uint64_t* to, std::byte* scratch,
                        std::size_t bytes) {
    check_cub("sorting", cub::DeviceRadixSort::SortKeys(scratch, bytes, from, to, count, first_bit, end_bit, stream));
    return bytes;
  };
  // With no scratch memory, CUB only says how much it needs.
  const std::size_t bytes = sort(nullptr, nullptr, nullptr, nullptr, 0);
  steps.capture("sort", sort, keys, sorted, Array<std::byte>(steps.context(), bytes), bytes);
}

void append_scan(Sequence& steps, const Array<std::int32_t>& counts) {
  const auto count = static_cast<int>(counts.size());
  // The sums are unsigned, so that a total that is too large wraps round. Whoever counted can tell.
  const Array<std::uint32_t> sums = counts.reinterpret<std::uint32_t>();
  if (!steps.context().on_gpu())
    return steps.host(
        "scan", [count](std::uint32_t* first) { thrust::exclusive_scan(thrust::host, first, first + count, first); },
        sums);
  const auto scan = [=](cudaStream_t stream, std::uint32_t* values, std::byte* scratch, std::size_t bytes) {
    check_cub("scanning", cub::DeviceScan::ExclusiveSum(scratch, bytes, values, count, stream));
    return bytes;
  };
  const std::size_t bytes = scan(nullptr, nullptr, nullptr, 0);
  steps.capture("scan", scan, sums, Array<std::byte>(steps.context(), bytes), bytes);
}

}  // namespace graphloop::detail
