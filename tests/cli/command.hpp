// Runs the real command, in a folder of the test's own.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "support/backend_test.hpp"

namespace graphloop::testing {

using Words = std::vector<std::string>;

struct Finished {
  int status = -1;  ///< Negative if a signal killed the process.
  std::string out;
  std::string err;

  /// Throws unless standard output is exactly one JSON value.
  nlohmann::json json() const { return nlohmann::json::parse(out); }
};

/// An empty folder that is the command's working directory, and goes when the test does.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::string path(const std::string& name) const { return folder_ / name; }
  void save(const std::string& name, const std::string& bytes) const;
  std::string load(const std::string& name) const;
  bool exists(const std::string& name) const { return std::filesystem::exists(path(name)); }

  /// Runs the `graphloop` that lies beside this test program, after the words of `launcher` if there are any.
  Finished graphloop(const Words& arguments, const Words& launcher = {}) const;

  /// The same with a terminal as standard error, pressing Ctrl-C once the progress bar has appeared. To press it
  /// `twice`, it holds up the terminal's output, and so the command, in between.
  Finished interrupt_graphloop(const Words& arguments, bool twice = false) const;

  /// Expects exit status 2, nothing on standard output, and `words` in the message.
  void expect_refusal(const Words& arguments, const std::string& words) const;

 private:
  int start(const Words& arguments, const std::string& error_path, const Words& launcher = {}) const;
  Finished finish(int process) const;

  std::filesystem::path folder_;
};

class CommandTest : public ::testing::Test, protected Workspace {};

class BackendCommandTest : public BackendTest, protected Workspace {
 protected:
  /// Adds the back end under test.
  static Words on_backend(Words arguments) {
    arguments.insert(arguments.end(), {"--backend", std::string(to_string(GetParam()))});
    return arguments;
  }

  /// Runs with --json on the back end under test, expecting this exit status.
  nlohmann::json result(Words arguments, int status = 0) {
    arguments.emplace_back("--json");
    last_ = graphloop(on_backend(arguments));
    EXPECT_EQ(last_.status, status) << last_.err;
    return last_.json();
  }

  /// Standard error of the latest result().
  const std::string& message() const { return last_.err; }

 private:
  Finished last_;
};

}  // namespace graphloop::testing
