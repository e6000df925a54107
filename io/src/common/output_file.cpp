#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <utility>

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <graphloop/io/errors.hpp>
#include <graphloop/io/output_file.hpp>

#include "common/system.hpp"
#include "common/text.hpp"

namespace graphloop::io {
namespace {

// The buffer is large enough that system calls cost little beside formatting the bytes.
constexpr std::size_t buffer_size = 1 << 16;

// Follows symbolic links, since a rename would replace the link itself. The file at the end need not exist yet.
std::filesystem::path follow_links(std::filesystem::path path) {
  for (std::error_code not_a_link;;) {
    const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (!exists && (errno != ENOENT || path_.empty())) throw_errno(path_, "write", errno);
  if (exists && !S_ISREG(existing.st_mode)) throw InputError(path_, "cannot write: it is not a regular file");
  if (exists && access(path_.c_str(), W_OK) != 0) throw_errno(path_, "write", errno);

  const std::filesystem::path destination = follow_links(path_);
  std::uint64_t unique = 0;
  if (getentropy(&unique, sizeof unique) != 0) throw_errno(path_, "write", errno);
  destination_ = destination;
  temporary_path_ = destination.parent_path() / concat(".graphloop-", unique, ".partial");
  descriptor_ = open(temporary_path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throw_errno(path_, "write", errno);
  // This fails only on file systems that have no permissions to keep.
  if (exists) fchmod(descriptor_, existing.st_mode & 0777);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > buffer_size) {
    write_through(buffer_);
    buffer_.clear();
  }
  if (bytes.size() > buffer_size) {
    write_through(bytes);
  } else {
    buffer_ += bytes;
  }
}

void OutputFile::commit() {
  write_through(buffer_);
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0 ||
      std::rename(temporary_path_.c_str(), destination_.c_str()) != 0) {
    throw_errno(path_, "write", errno);
  }
  temporary_path_.clear();
}

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (const int error = errno; error != EINTR) {
      // With the descriptor gone, a later commit() cannot publish a file with a gap.
      close(std::exchange(descriptor_, -1));
      throw_errno(path_, "write", error);
    }
  }
}

void check_writable(const std::string& path) { const OutputFile discarded(path); }

}  // namespace graphloop::io
