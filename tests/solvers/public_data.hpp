// A fixture for tests that read public data files, which skips them unless GRAPHLOOP_TEST_DATA names the folder.
#pragma once

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "support/backend_test.hpp"

namespace graphloop::testing {

class PublicDataTest : public BackendTest {
 protected:
  using Row = std::map<std::string, std::string>;

  void SetUp() override {
    if (!std::getenv("GRAPHLOOP_TEST_DATA")) GTEST_SKIP() << "GRAPHLOOP_TEST_DATA is not set";
    BackendTest::SetUp();
  }

  static std::string path(const std::string& name) { return std::getenv("GRAPHLOOP_TEST_DATA") + ("/" + name); }

  static std::vector<Row> table(const std::string& name) {
    std::ifstream file(path("reference/" + name));
    std::string titles;
    while (std::getline(file, titles) && titles.starts_with('#')) continue;
    std::vector<Row> rows;
    for (std::string line; std::getline(file, line);) {
      std::istringstream keys(titles), cells(line);
      Row& row = rows.emplace_back();
      for (std::string key; keys >> key;) cells >> row[key];
    }
    EXPECT_FALSE(rows.empty()) << "cannot read " << name;
    return rows;
  }
};

}  // namespace graphloop::testing
