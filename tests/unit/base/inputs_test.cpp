#include "base/inputs.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <format>

#include "base/zip.h"
#include "scratch.h"

namespace malrefine {
namespace {

namespace fs = std::filesystem;
using Pairs = std::vector<std::pair<std::string, std::string>>;

std::string zip(const Pairs& members, const char* options = "compression=store",
                const char* password = "infected") {
  std::string bytes(1 << 16, '\0');
  std::size_t used = 0;
  archive* const writer = archive_write_new();
  archive_write_set_format_zip(writer);
  archive_write_set_options(writer, options);
  archive_write_set_passphrase(writer, password);
  archive_write_open_memory(writer, bytes.data(), bytes.size(), &used);
  for (const auto& [name, content] : members) {
    archive_entry* const entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, name.ends_with('/') ? AE_IFDIR : AE_IFREG);
    archive_entry_set_size(entry, static_cast<la_int64_t>(content.size()));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes.substr(0, used);
}

// Changes the size that the archive declares for its first member.
std::string declare_size(std::string bytes, std::uint32_t size) {
  std::memcpy(&bytes[22], &size, sizeof size);
  std::memcpy(&bytes[bytes.find("PK\1\2") + 24], &size, sizeof size);
  return bytes;
}

std::string replace(std::string bytes, std::string_view from, std::string_view to) {
  return bytes.replace(bytes.find(from), from.size(), to);
}

class Inputs : public Scratch {
 protected:
  // Each wanted pair is the end of a name, and the content or a part of the error.
  static void expect(std::vector<std::string> arguments, const Pairs& want) {
    InputReader reader(std::move(arguments), {});
    for (const auto& [name, text] : want) {
      const Input input = reader.next().value_or(Input{"nothing", Content{}});
      EXPECT_TRUE(input.name.ends_with(name)) << input.name << " instead of " << name;
      if (input.content) {
        EXPECT_EQ(as_text(input.content->bytes), text);
      } else {
        EXPECT_TRUE(input.content.error().cause.contains(text)) << input.content.error().cause;
      }
    }
    EXPECT_FALSE(reader.next());
  }
};

TEST_F(Inputs, ComeInTheOrderOfArgumentsThenOfPaths) {
  create("d/b", "2"), create("d/a/x", "1"), create("d/c", "");
  expect({create("z", "0"), path("d")}, {{"z", "0"}, {"d/a/x", "1"}, {"d/b", "2"}, {"d/c", ""}});
}

TEST_F(Inputs, PassOverWhatCouldLoopOrBlockInAFolder) {
  fs::create_symlink(create("d/file", "1"), path("d/link"));
  fs::create_directory_symlink(path("d"), path("d/loop"));
  fs::create_symlink("/dev/zero", path("d/device"));
  ASSERT_EQ(::mkfifo(path("d/fifo").c_str(), 0600), 0);
  expect({path("d")}, {{"file", "1"}, {"link", "1"}});
}

TEST_F(Inputs, GoOnAfterOneThatFails) {
  fs::create_directories(path("empty/inner"));
  fs::resize_file(create("huge", ""), max_input_size + 1);
  expect({path("missing"), path("empty"), path("huge"), create("good", "1")},
         {{"missing", "No such file"}, {"empty", "no files"}, {"huge", "limit"}, {"good", "1"}});
}

TEST_F(Inputs, ReadAnArchiveFromAPipeOnStandardInput) {
  const auto bytes = zip({{"a", "1"}});
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  ASSERT_GT(::write(ends[1], bytes.data(), bytes.size()), 0);
  ::close(ends[1]);
  const int saved = ::dup(STDIN_FILENO);
  ::dup2(ends[0], STDIN_FILENO);
  expect({"-"}, {{"-!a", "1"}});
  ::dup2(saved, STDIN_FILENO);
}

TEST_F(Inputs, UnpackArchives) {
  const Pairs two{{"b", "first"}, {"dir/", ""}, {"dir/a", "second"}};
  const Pairs both{{"x!b", "first"}, {"x!dir/a", "second"}};
  const auto first_fails = [&](const char* why) { return Pairs{{"x!b", why}, both[1]}; };
  auto deep = zip(two);
  for (std::size_t depth = 0; depth < max_zip_depth; ++depth) deep = zip({{"in", deep}});
  const auto deflated = zip(two, "compression=deflate");
  const struct {
    std::string_view why;
    std::string bytes;
    Pairs want;
  } cases[] = {
      {"members keep their order", deflated, both},
      {"ZipCrypto", zip(two, "encryption=zipcrypt"), both},
      {"AES", zip(two, "encryption=aes256"), both},
      {"another password",
       zip(two, "encryption=aes128", "other"),
       {{"x!b", "decrypt"}, {"x!dir/a", "decrypt"}}},
      {"nested", zip({{"in", zip({{"a", "1"}})}, {"b", "2"}}), {{"x!in!a", "1"}, {"x!b", "2"}}},
      {"nested too deeply", deep, {{"!in", "nested"}}},
      {"wrong checksum", replace(zip(two), "first", "First"), first_fails("cannot unpack")},
      {"a bomb is refused unread", declare_size(deflated, 1 << 29), first_fails("over the limit")},
      {"size is understated", declare_size(deflated, 2), first_fails("unpack")},
      {"cut short", deflated.substr(0, 60), {{"x", "truncated"}}},
      {"no members", zip({}), {{"x", "no files"}}},
  };
  for (const auto& [why, bytes, want] : cases) {
    SCOPED_TRACE(why);
    expect({create("x", bytes)}, want);
  }
}

TEST(ZipReader, StopsWhenTheAllowanceIsSpent) {
  const auto bytes = zip({{"a", "123"}, {"b", "456"}, {"c", ""}, {"d", ""}});
  ZipReader reader("x", {.bytes = as_bytes(bytes)}, "");
  ZipAllowance allowance{.members = 2, .bytes = 5};
  std::string results;
  while (const auto input = reader.next(allowance))
    results += std::format("{}:{} ", input->name, input->content.has_value());
  EXPECT_EQ(results, "x!a:true x!b:false x:false ");
}

}  // namespace
}  // namespace malrefine
