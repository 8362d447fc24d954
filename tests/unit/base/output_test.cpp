#include "base/output.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <format>

#include "base/inputs.h"
#include "scratch.h"

namespace malrefine {
namespace {

namespace fs = std::filesystem;

class Output : public Scratch {
 protected:
  [[nodiscard]] std::string content(const std::string& name) const {
    return std::string(as_text(read_file(path(name)).value_or(Content{}).bytes));
  }
  [[nodiscard]] auto file_count() const {
    return std::distance(fs::directory_iterator(folder), {});
  }
};

TEST_F(Output, ReplacesAFileThatIsStillMapped) {
  const auto old = read_file(create("a", "old"));
  EXPECT_TRUE(write_atomically(path("a"), as_bytes("new"), fs::perms::owner_all));
  EXPECT_EQ(as_text(old->bytes), "old");
  EXPECT_EQ(content("a"), "new");
  EXPECT_EQ(fs::status(path("a")).permissions(), fs::perms::owner_all);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Output, KeepsALinkAndWritesBehindIt) {
  fs::create_symlink("target", path("link"));
  for (const auto* const text : {"created", "replaced"}) {
    EXPECT_TRUE(write_atomically(path("link"), as_bytes(text)));
    EXPECT_TRUE(fs::is_symlink(path("link")));
    EXPECT_EQ(content("target"), text);
  }
}

TEST_F(Output, WritesIntoAPipe) {
  ASSERT_EQ(::mkfifo(path("fifo").c_str(), 0600), 0);
  const int reader = ::open(path("fifo").c_str(), O_RDONLY | O_NONBLOCK);
  EXPECT_TRUE(write_atomically(path("fifo"), as_bytes("x")));
  char byte = 0;
  EXPECT_EQ(::read(reader, &byte, 1), 1);
  EXPECT_TRUE(fs::is_fifo(path("fifo")));
  ::close(reader);
}

TEST_F(Output, ContinuesAFileThatIsOpenAlready) {
  const int descriptor = ::open(create("log", "old ").c_str(), O_WRONLY | O_APPEND);
  EXPECT_TRUE(write_atomically(std::format("/dev/fd/{}", descriptor), as_bytes("new")));
  EXPECT_EQ(content("log"), "old new");
  ::close(descriptor);
}

TEST_F(Output, LeavesNothingBehindWhenItFails) {
  fs::create_symlink("loop", path("loop"));
  for (const auto& target : {path("missing/a"), path("loop"), folder})
    EXPECT_FALSE(write_atomically(target, as_bytes("x"))) << target;

  create("a", "old");
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit one_byte{1, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &one_byte);
  const auto written = write_atomically(path("a"), as_bytes("new"));
  ::setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_FALSE(written);
  EXPECT_EQ(content("a"), "old");
  EXPECT_EQ(file_count(), 2);
}

}  // namespace
}  // namespace malrefine
