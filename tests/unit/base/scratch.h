// A folder that exists for the length of one test.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace malrefine {

class Scratch : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(::mkdtemp(folder.data())); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder + '/' + name; }

  std::string create(const std::string& name, std::string_view content) {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

  std::string folder = testing::TempDir() + "malrefine-XXXXXX";
};

}  // namespace malrefine
