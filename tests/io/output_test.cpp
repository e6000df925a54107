// Output that is complete or untouched, and CSV that is safe in a spreadsheet.
#include <csignal>

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <graphloop/io/csv.hpp>
#include <graphloop/io/errors.hpp>
#include <graphloop/io/image.hpp>
#include <graphloop/io/output_file.hpp>
#include <graphloop/io/vector.hpp>

#include "files.hpp"

namespace graphloop::io {
namespace {

using Names = std::vector<std::string>;
using Output = FileTest;
using OutputDeathTest = FileTest;
using Csv = FileTest;

// Runs the action as on a disk with room for 200 bytes of each file.
std::string error_on_small_disk(const std::function<void()>& action) {
  std::signal(SIGXFSZ, SIG_IGN);
  const ScopedLimit room(RLIMIT_FSIZE, 200);
  return error_of(action);
}

TEST_F(Output, ReplacesTheFileOnlyOnCommit) {
  const std::string target = save("old", "out");
  const std::string large(1'000'000, 'x');
  OutputFile(target).write(large);
  EXPECT_EQ(listing(), Names{"out"});

  OutputFile file(target);
  for (const std::string& part : Names{"<", large, ">"}) file.write(part);
  EXPECT_EQ(load(target), "old");
  file.commit();
  EXPECT_TRUE(load(target) == "<" + large + ">");
  EXPECT_EQ(listing(), Names{"out"});
}

TEST_F(OutputDeathTest, LeavesTheOldFileWhenKilled) {
  const std::string target = save("old", "out");
  const auto write_and_die = [&] {
    OutputFile file(target);
    file.write(std::string(1'000'000, 'x'));
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(write_and_die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(load(target), "old");
}

TEST_F(Output, LeavesTheOldFileWhenTheDiskFills) {
  std::vector<double> noise(90'000);
  for (std::size_t i = 0; i < noise.size(); ++i) noise[i] = static_cast<double>(i * i % 65'521);
  for (const std::string name : {"out.npy", "out.png", "out.tif", "out.mtx"}) {
    const std::string target = save("old", name);
    const auto write = [&] {
      if (name == "out.mtx") return write_vector(target, noise);
      write_image(target, {.height = 300, .width = 300, .sample_type = SampleType::uint16}, noise);
    };
    EXPECT_EQ(error_on_small_disk(write), "system: " + target + ": cannot write: File too large");
    EXPECT_EQ(load(target), "old");
  }
  EXPECT_EQ(listing(), (Names{"out.mtx", "out.npy", "out.png", "out.tif"}));
}

TEST_F(Output, CannotBeCommittedAfterAFailedWrite) {
  OutputFile file(path("out"));
  ASSERT_TRUE(has_prefix(error_on_small_disk([&] { file.write(std::string(1'000'000, 'x')); }), "system: "));
  EXPECT_THROW(file.commit(), SystemError);
  EXPECT_NE(access(path("out").c_str(), F_OK), 0);
}

TEST_F(Output, FollowsALinkAndKeepsPermissions) {
  const std::string target = save("old", "real.txt");
  ASSERT_EQ(chmod(target.c_str(), 0604), 0);
  ASSERT_EQ(symlink("real.txt", path("link.txt").c_str()), 0);
  write_vector(path("link.txt"), std::vector{1.0});
  struct stat status{};
  ASSERT_EQ(stat(target.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0604U);
  EXPECT_EQ(load(target), "1\n");
}

TEST_F(Output, IsCheckedBeforehandWithoutATrace) {
  const ImageFormat grey{.height = 2, .width = 2, .sample_type = SampleType::uint8};
  check_vector_output(path("x.mtx"));
  check_image_output(path("x.png"), grey);
  check_csv_output(path("x.csv"));
  EXPECT_EQ(listing(), Names{});

  const auto expect_refusal = [&](const char* name, const std::string& cause, const Reader& check) {
    EXPECT_TRUE(has_prefix(error_of([&] { check(path(name)); }), "input: " + path(name) + ": " + cause));
  };
  const auto image_check = [](const ImageFormat& format) {
    return [=](const std::string& file) { check_image_output(file, format); };
  };
  ASSERT_EQ(mkfifo(path("pipe.csv").c_str(), 0600), 0);
  expect_refusal("pipe.csv", "cannot write: it is not a regular file", check_csv_output);
  expect_refusal("absent/x.mtx", "cannot write: No such file or directory", check_vector_output);
  expect_refusal("absent/x.tif", "cannot write: No such file or directory", image_check(grey));
  expect_refusal("x.png", "the extension chooses the output format, and must be one of: .mtx", check_vector_output);
  expect_refusal("x", "the extension chooses", check_csv_output);
  expect_refusal("x.jpg", "the extension chooses", image_check(grey));
  expect_refusal("x.png", "a PNG cannot hold 3 frames", image_check({.frames = 3, .height = 2, .width = 2}));
  expect_refusal("x.png", "a PNG cannot hold 3 channels of float32",
                 image_check({.height = 2, .width = 2, .channels = 3}));
}

TEST_F(Csv, WritesNumbersWithTheFewestDigitsThatReadBack) {
  CsvWriter table(path("t.csv"), {"iteration", "single", "double"});
  table.write_row({-7, 0.1F, 0.1 + 0.2});
  EXPECT_THROW(table.write_row({1, 2}), std::invalid_argument);
  table.commit();
  EXPECT_EQ(load(path("t.csv")), "iteration,single,double\n-7,0.1,0.30000000000000004\n");
}

TEST_F(Csv, GuardsOnlyTheTextThatASpreadsheetWouldChange) {
  const auto cell_for = [&](const std::string& name) {
    CsvWriter(path("t.csv"), {name}).commit();
    return load(path("t.csv"));
  };
  for (const std::string name : {"0", "-12", "9000000000", "ann", "Ås", "May", "Mars2", "a=b"}) {
    EXPECT_EQ(cell_for(name), name + "\n");
  }
  for (const std::string name : {"=A1", "+1", "-x", "@sum", " =A1", "007", "1e5", "1.50", "1/2", "1234567890123456",
                                 "MARCH1", "Sept-2", "true", "€5", "'tis"}) {
    EXPECT_EQ(cell_for(name), "'" + name + "\n");
  }
  EXPECT_EQ(cell_for("Doe, \"J\""), "\"Doe, \"\"J\"\"\"\n");
  EXPECT_EQ(cell_for("=SUM(1;2)"), "\"'=SUM(1;2)\"\n");
}

}  // namespace
}  // namespace graphloop::io
