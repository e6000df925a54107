// Checks how much memory the machine can give, and reports failures of the system.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace graphloop::io {

/// A size worked out from a file's claims. It is floating-point so that no product of them can overflow.
using Bytes = double;

template <class... Factors>
constexpr Bytes product(Factors... factors) {
  return (static_cast<Bytes>(factors) * ...);
}

/// Formats a size for a message, such as "512 bytes" or "1.5 GB".
std::string describe_size(Bytes size);

/// Throws SystemError, giving both amounts, unless this much more memory is available for reading `path`.
void require_memory(const std::string& path, Bytes needed);

/// Asks that memory which is not yet touched come in huge pages. It is only advice.
void prefer_huge_pages(void* memory, std::size_t size);

/// reserve() for a vector that is about to be filled. Huge pages spare most of the page faults and TLB misses.
template <class T>
void reserve_large(std::vector<T>& values, std::size_t count) {
  values.reserve(count);
  prefer_huge_pages(values.data(), count * sizeof(T));
}

template <class T>
std::vector<T> zeros(std::size_t count) {
  std::vector<T> values;
  reserve_large(values, count);
  values.resize(count);
  return values;
}

/// push_back for input of unknown length, which checks for memory whenever the vector has to grow.
template <class T>
void push_checked(std::vector<T>& values, T value, const std::string& path) {
  if (values.size() == values.capacity()) require_memory(path, product(2, values.size(), sizeof(T)));
  values.push_back(std::move(value));
}

/// Reports an errno value: as InputError if the path is at fault, otherwise as SystemError.
[[noreturn]] void throw_errno(const std::string& path, std::string_view action, int error);

}  // namespace graphloop::io
