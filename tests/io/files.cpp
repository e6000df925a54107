#include "files.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <sys/resource.h>
#include <zlib.h>

#include <graphloop/io/errors.hpp>

namespace graphloop::io {

FileTest::FileTest() : folder_(testing::TempDir() + "graphloop-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot create " + folder_);
}

FileTest::~FileTest() { std::filesystem::remove_all(folder_); }

std::string FileTest::path(std::string_view name) const { return folder_ + "/" + std::string(name); }

std::string FileTest::save(std::string_view bytes, std::string_view name) const {
  std::filesystem::remove(path(name));  // Some file systems sync a file that is overwritten.
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::string FileTest::save_gzipped(std::string_view bytes) const {
  gzFile file = gzopen(path("packed").c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  gzclose(file);
  return path("packed");
}

std::vector<std::string> FileTest::listing() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

void FileTest::expect_refusals(const Reader& read, const std::vector<Refusal>& refusals) const {
  for (const Refusal& refusal : refusals) {
    const std::string file = save(refusal.bytes);
    EXPECT_TRUE(has_prefix(error_of([&] { read(file); }), "input: " + file + refusal.message))
        << testing::PrintToString(refusal.bytes.substr(0, 200));
  }
}

void FileTest::expect_truncations_refused(const Reader& read, std::string_view bytes) const {
  ASSERT_EQ(error_of([&] { read(save(bytes)); }), "no error");
  for (std::size_t size = 0; size < bytes.size(); ++size) expect_refusals(read, {{std::string(bytes, 0, size), ":"}});
}

std::string load(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return std::string("input: ") + error.what();
  } catch (const SystemError& error) {
    return std::string("system: ") + error.what();
  }
  return "no error";
}

testing::AssertionResult has_prefix(const std::string& text, const std::string& prefix) {
  return testing::AssertionResult(text.starts_with(prefix)) << "\n   found " << text << "\nexpected " << prefix;
}

ScopedLimit::ScopedLimit(int resource, std::uint64_t limit) : resource_(resource) {
  rlimit limits{};
  getrlimit(resource, &limits);
  previous_ = limits.rlim_cur;
  limits.rlim_cur = limit;
  EXPECT_EQ(setrlimit(resource, &limits), 0);
}

ScopedLimit::~ScopedLimit() {
  rlimit limits{};
  getrlimit(resource_, &limits);
  limits.rlim_cur = previous_;
  setrlimit(resource_, &limits);
}

std::string npy_file(std::string_view type, std::string_view shape, std::string_view data, bool fortran_order) {
  std::ostringstream stream;
  stream << "{'descr': '" << type << "', 'fortran_order': " << (fortran_order ? "True" : "False")
         << ", 'shape': " << shape << ", }";
  std::string dictionary = stream.str();
  dictionary.resize(117, ' ');
  return from_hex("934e554d5059 0100 7600") + dictionary + "\n" + std::string(data);
}

std::string from_hex(std::string_view digits) {
  std::string packed(digits);
  std::erase(packed, ' ');
  std::string bytes;
  for (std::size_t i = 0; i < packed.size(); i += 2)
    bytes += static_cast<char>(std::stoi(packed.substr(i, 2), nullptr, 16));
  return bytes;
}

}  // namespace graphloop::io
