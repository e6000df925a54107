#include "common/system.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <memory>
#include <system_error>

#include <sys/mman.h>
#include <sys/resource.h>

#include <graphloop/io/errors.hpp>
#include <graphloop/io/memory.hpp>

#include "common/text.hpp"

namespace graphloop::io {
namespace {

// Sizes up to this are not checked, since asking the kernel would take a noticeable share of the time to read the file.
constexpr Bytes always_available = 1 << 24;

// The number after `label` in one of the kernel's small text files, or infinity if there is none.
double kernel_figure(const char* path, std::string_view label) {
  std::array<char, 4096> buffer{};
  if (std::FILE* file = std::fopen(path, "re")) {
    buffer[std::fread(buffer.data(), 1, buffer.size() - 1, file)] = '\0';
    std::fclose(file);
  }
  std::string_view text = buffer.data();
  double figure = HUGE_VAL;
  if (const std::size_t start = text.find(label); start != std::string_view::npos) {
    text = trim_front(text.substr(start + label.size()));
    std::from_chars(text.data(), text.data() + text.size(), figure);
  }
  return figure;
}

// The least of what the machine has free, what the container may use, and ulimit's -v and -m.
Bytes available_memory() {
  Bytes available =
      std::min(1024 * kernel_figure("/proc/meminfo", "MemAvailable:"), kernel_figure("/sys/fs/cgroup/memory.max", ""));
  for (const auto resource : {RLIMIT_AS, RLIMIT_RSS}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) available = std::min(available, static_cast<Bytes>(limit.rlim_cur));
  }
  return available;
}

}  // namespace

std::string describe_size(Bytes size) {
  constexpr std::array units{" bytes", " kB", " MB", " GB", " TB", " PB", " EB"};
  std::size_t unit = 0;
  for (; size >= 1000 && unit + 1 < units.size(); ++unit) size /= 1000;
  return concat(std::round(size * 10) / 10, units[unit]);
}

void require_memory(const std::string& subject, const std::string& task, double bytes) {
  if (bytes <= always_available) return;
  if (const Bytes available = available_memory(); bytes > available) {
    throw SystemError(subject, concat(task, " needs ", describe_size(bytes), " of memory, but only ",
                                      describe_size(available), " is available"));
  }
}

void require_memory(const std::string& path, Bytes needed) { require_memory(path, "reading it", needed); }

void limit_allocations() {
  const Bytes most = 1024 * kernel_figure("/proc/self/status", "VmData:") + available_memory();
  if (rlimit limit{}; getrlimit(RLIMIT_DATA, &limit) == 0 && most < static_cast<Bytes>(limit.rlim_cur)) {
    limit.rlim_cur = static_cast<rlim_t>(most);
    setrlimit(RLIMIT_DATA, &limit);
  }
}

void prefer_huge_pages(void* memory, std::size_t size) {
  constexpr std::size_t huge_page = 1 << 21;
  if (std::align(huge_page, huge_page, memory, size) != nullptr) madvise(memory, size, MADV_HUGEPAGE);
}

void throw_errno(const std::string& path, std::string_view action, int error) {
  const std::string cause = concat("cannot ", action, ": ", std::generic_category().message(error));
  for (const int path_fault : {ENOENT, ENOTDIR, EISDIR, EACCES, EPERM, EROFS, ELOOP, ENAMETOOLONG}) {
    if (error == path_fault) throw InputError(path, cause);
  }
  throw SystemError(path, cause);
}

}  // namespace graphloop::io
