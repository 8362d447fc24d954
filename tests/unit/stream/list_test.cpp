#include <gtest/gtest.h>
#include <tbb/task_arena.h>

#include <format>

#include "base/random.h"
#include "reading.h"

namespace malrefine::stream {
namespace {

using namespace std::literals;

struct ListCase {
  std::string_view why, text, want;
};

TEST(List, ReadsOneSampleALine) {
  constexpr std::string_view both = "a\tx\tpush jz\nb\ty\tpop ret\n";
  constexpr ListCase cases[] = {
      {"our own", both, both},
      {"from Windows",
       "\xef\xbb\xbf"
       "a\tx\tPUSH JE\r\n\r\nb\ty\tpop  retn",
       both},
      {"old line ends", "a\tx\tpush jz\rb\ty\tpop ret\r", both},
      {"quotes and commas", "\"a\",\"x\",\"push,jz\"\n,,\nb, y, pop ret\n", both},
      {"a field for each mnemonic", "a,x,push,jz\nb,y,pop,ret\n", both},
      {"title, header and another order",
       "My set\n\nOpcodes;Class;File name\npush jz;x;a\npop ret;y;b\n", both},
      {"joined files", "id,label,opcodes\na,x,push jz\nid,label,opcodes\nb,y,pop ret\n", both},
      {"a padded title", "My set\t\t\na\tx\tpush jz\nb\ty\tpop ret\n", both},
      {"from pandas", ",id,label,opcodes\n0,a,x,\"['push', 'jz']\"\n1,b,y,\"['pop', 'ret']\"\n",
       both},
      {"no ids", "opcodes,label\npush jz,x\n", "f:2\tx\tpush jz\n"},
      {"no labels", "a\tpush jz\n", "a\t\tpush jz\n"},
      {"an id that is a mnemonic", "test\t\tpush jz\n", "test\t\tpush jz\n"},
      {"an id that starts like an executable", "MZ1\tx\tnop\n", "MZ1\tx\tnop\n"},
      {"an id that looks like an address", "a:00401000\t\tnop ret\n", "a:00401000\t\tnop ret\n"},
      {"too short to tell from prose", "a\t\tand\n", "a\t\tand\n"},
      {"unknown words and prefixes", "a\t\trep movsb frob\n", "a\t\trep movsb frob\n"},
      {"an empty stream first", "a\tx\t\nb\ty\tret\n",
       "a!on line 1, the stream is empty\nb\ty\tret\n"},
      {"a short row", "a\tx\tret\nb\tret\n",
       "a\tx\tret\nb!on line 2, the row has 2 fields in place of 3\n"},
      {"a long row", "a,x,nop ret\nb,c,y,nop ret\n",
       "a\tx\tnop ret\nb!on line 2, the row has 4 fields in place of 3\n"},
      {"UTF-16",
       "\xff\xfe"
       "a\0\t\0\t\0n\0o\0p\0"sv,
       "a\t\tnop\n"},
  };
  for (const auto& [why, text, want] : cases) EXPECT_EQ(read_as(text), want) << why;
}

TEST(List, ReadsOneSampleAFile) {
  for (const std::string_view text :
       {"push\nmov\njz\nret\n", "push mov jz ret", "push,mov,jz,ret\n", "push, mov,\njz, ret",
        "push\tmov\tjz\tret", "Opcode\r\nPUSH\r\nMOV\r\nJE\r\nRETN\r\n",
        "# from IDA\npush mov # two\njz ret", "Opcodes of my sample\npush mov jz ret",
        R"(["pushl", "movl", "je", "retl"])"})
    EXPECT_EQ(read_as(text), "f\t\tpush mov jz ret\n") << text;
}

TEST(List, RefusesWhatIsNoneOrUnclear) {
  constexpr ListCase cases[] = {
      {"prose", "To be, or not\nto be, that is the question.\n", "unknown as x86"},
      {"prose full of mnemonics", "Call in and add the test, or leave it out.\n", "unknown as x86"},
      {"a label table", "Id,Class\na,1\nb,2\n", "unknown as x86"},
      {"bytes in place of mnemonics", "a\t\t55 89e5 c3\n", "unknown as x86"},
      {"binary", "push mov\0\x01\xff"sv, "not a PE or ELF"},
      {"assembly", "push ebp\nleave\nret\n", "has operands"},
      {"spaces between all", "a x push mov ret\nb y pop mov ret\n", "not clear where"},
      {"labels last, and no header", "push mov ret,x\npop mov ret,y\n", "not clear where"},
      {"terminal colours", "push mov pop\nret \x1b[0m", "on line 2"},
      {"nothing", " \n", "is empty"},
      {"half a gzip file", "\x1f\x8b\x08\0\0\0\0\0\0\3\xcb\xcb"sv, "truncated or damaged"},
  };
  for (const auto& [why, text, want] : cases) {
    const std::string got = read_as(text);
    EXPECT_TRUE(got.starts_with('!') && got.contains(want)) << why << ": " << got;
  }
}

TEST(List, CutsEachStream) {
  EXPECT_EQ(read_as("a\t\tpush mov ret\nb\t\tret\n", 2), "a\t\tpush mov\nb\t\tret\n");
  EXPECT_EQ(read_as("push mov ret", 2), "f\t\tpush mov\n");
}

TEST(List, LimitsTheNumberOfDifferentWords) {
  std::string text = "a\t\tnop\nb\t\t";
  for (int i = 0; i < 9000; ++i) text += std::format("w{} ", i);
  EXPECT_EQ(read_as(text), "a\t\tnop\nb!on line 2, there are over 8192 different words\n");
}

TEST(List, KeepsOrderAndLineNumbersAcrossChunks) {
  constexpr std::array words{"or",      "mov",      "push",       "movzx", "movaps",
                             "cmpxchg", "cvtsi2sd", "punpcklqdq", "frob"};
  Random random(1);
  std::string text;
  for (int line = 0; line < 300; ++line) {
    text += std::format("s{}\tx\tnop", line);
    // One line is longer than a chunk.
    for (std::size_t left = line == 100 ? 400'000 : random.below(2000); left > 0; --left)
      text.append(" ").append(random.pick(words));
    text += '\n';
  }
  for (const int threads : {1, 4}) {
    const auto got =
        tbb::task_arena(threads).execute([&] { return read_as(text + "last\tx\t\n"); });
    EXPECT_TRUE(got == text + "last!on line 301, the stream is empty\n") << threads;
  }
}

}  // namespace
}  // namespace malrefine::stream
