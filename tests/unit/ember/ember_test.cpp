#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "ember/columns.h"
#include "ember/counts.h"
#include "ember/dialect.h"
#include "ember/extract.h"
#include "ember/json.h"
#include "ember/murmur.h"
#include "ember/names.h"
#include "ember/patterns.h"
#include "ember/string_block.h"
#include "ember/vector.h"

namespace malrefine::ember {
namespace {

using namespace std::string_literals;
constexpr std::array versions{Version::v2, Version::v3};

std::string noise(std::size_t size, std::string_view alphabet, unsigned seed) {
  std::mt19937 random(seed);
  std::string text(size, '\0');
  for (char& c : text) c = alphabet[random() % alphabet.size()];
  return text;
}

std::vector<float> vector_of(const Record& record, Dialect dialect = Dialect::chars) {
  std::vector<float> values(width_of(record.version), NAN);
  vectorise(record, dialect, values);
  return values;
}

float column(const Record& record, std::string_view name) {
  const auto names = column_names(record.version);
  return vector_of(record).at(std::ranges::find(names, name) - names.begin());
}

// A made-up record with something in each block.
Record sample(Version version) {
  Record record = extract(as_bytes("some text, and a password"), version).value();
  record.label = 1;
  record.general.is_pe = version == Version::v3 ? 1 : 0;
  record.empty_section_block = false;
  record.coff = {.timestamp = 1234567,
                 .machine = machine_name(version, 0x8664),
                 .characteristics = coff_flag_names(version, 0x2002)};
  record.optional.sizeof_heap_commit = UINT64_MAX;
  record.entry = ".text";
  record.sections = {{.name = ".text",
                      .size = 512,
                      .vsize = 300,
                      .entropy = 0.1 + 0.2,
                      .props = section_flag_names(version, 0x60000020)},
                     {.name = "é\0\"\\"s, .entropy = -0.0}};
  record.imports = {{.name = "KERNEL32.dll"}, {.name = "kernel32.DLL"}};
  record.imports[0].functions.push_back("CreateFileA");
  record.exports.push_back("run");
  record.directories = {{.name = "EXPORT", .size = 7}, {.name = "IMPORT", .size = 9}};
  record.richheader = {793723, 15};
  record.authenticode.signing_time_diff = -1.5;
  record.warnings.push_back(warning_keys[2]);
  return record;
}

std::string json_of(const Record& record) {
  std::string line;
  append_json(line, record);
  return line;
}

std::string edited(std::string line, std::string_view from, std::string_view to) {
  return line.replace(line.find(from), from.size(), to);
}

TEST(Murmur, GivesScikitLearnsValuesHoweverTheTextIsCut) {
  const std::map<std::string_view, std::int32_t> cases{{"", 0},
                                                       {"a", 1009084850},
                                                       {"ab", -1681926305},
                                                       {"abc", -1277324294},
                                                       {"é", 269551495},
                                                       {".text", -2097954141},
                                                       {"kernel32.dll:CreateFileA", 1443906363}};
  for (const auto& [text, want] : cases) {
    for (std::size_t cut = 0; cut <= text.size(); ++cut)
      EXPECT_EQ(Murmur().then(text.substr(0, cut)).then(text.substr(cut)).value(), want) << text;
  }
}

TEST(CountedFile, CountsAnyPartAsAPlainLoopDoes) {
  const std::string text = noise(40000, "ab\x80\xff", 1) + std::string(30001, '\0') + "end";
  const CountedFile file(as_bytes(text));
  for (const std::size_t offset : {0, 1, 16383, 16384, 32769, 70003, 70004, 99999}) {
    for (const std::uint64_t size : {0UL, 1UL, 16384UL, 40000UL, UINT64_MAX}) {
      ByteCounts want{};
      for (const char c : text.substr(std::min(offset, text.size()), size))
        ++want[static_cast<unsigned char>(c)];
      EXPECT_EQ(file.counts(offset, size), want) << offset << '+' << size;
    }
  }
  EXPECT_EQ(file.histogram(), file.counts(0, text.size()));
}

TEST(CountedFile, PutsEachWholeWindowInTheRowOfItsEntropy) {
  // Half zeros and half 0xff is one bit, and so row 4. The last byte is in no window.
  const std::string text = std::string(2048, '\0') + std::string(1025, '\xff');
  ByteCounts want{};
  want[0] = 2048;
  want[4UZ * 16] = want[(4UZ * 16) + 15] = 1024;
  EXPECT_EQ(CountedFile(as_bytes(text)).byteentropy(), want);

  // A short file is still divided by 2048: 1024 equal bytes give half a bit.
  want = {};
  want[2UZ * 16] = 1024;
  EXPECT_EQ(CountedFile(as_bytes(text).first(1024)).byteentropy(), want);
}

TEST(Entropy, OfConstantDataHasTheSignOfEachReference) {
  EXPECT_TRUE(std::signbit(entropy_v2({9})));
  EXPECT_FALSE(std::signbit(entropy_v3({9})));
  EXPECT_EQ(entropy_v2({3, 3, 3, 3}), 2);
  EXPECT_DOUBLE_EQ(entropy_v3({3, 3, 3, 3}), 2);
}

TEST(Strings, AreFoundWhereverTheyLieAmongTheBlocks) {
  for (unsigned size = 0; size < 400; ++size) {
    const std::string text = noise(size, "aaaabbb \x7f~\x1f\x80", size);
    std::uint64_t count = 0, total = 0, run = 0;
    for (const char c : text + '\0') {
      run = c == '\x1f' || c == '\x80' || c == '\0' ? 0 : run + 1;
      if (run == 5) ++count;
      if (run >= 5) total += run == 5 ? 5 : 1;
    }
    const Strings strings = read_strings(as_bytes(text), Version::v2);
    EXPECT_EQ(strings.numstrings, count) << size;
    EXPECT_EQ(strings.printables, total) << size;
    EXPECT_EQ(std::reduce(strings.printabledist.begin(), strings.printabledist.end()), total);
  }
}

TEST(Strings, OfVersion2CountMarkersInAndOutOfStrings) {
  for (std::size_t shift = 0; shift < 70; ++shift) {
    const std::string text = std::string(shift, '\0') +
                             "C:\\\1c:\\d:\\ HTTP://https://ftp://http:/ HKEY_hkey_KEY_ mzMZ\1MZ";
    const Strings strings = read_strings(as_bytes(text), Version::v2);
    EXPECT_EQ((std::array{strings.paths, strings.urls, strings.registry, strings.mz}),
              (std::array<std::uint64_t, 4>{2, 2, 1, 2}));
  }
}

TEST(Patterns, MatchWhatTheReferenceMatches) {
  const std::string alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz012345678";
  struct Case {
    std::string_view why;
    std::string text;
    std::string_view keys;
  };
  const Case cases[] = {
      {"once a string, in any case", "File FILE file", "file"},
      {"one key inside another", "PowerShell", "powershell shell"},
      {"after a false start", "dededelete", "delete"},
      {"exact case only", "Crypt /BIN/ /uri", ""},
      {"exact case", "decrypt /bin/", "/bin/ crypt"},
      {"click needs a character before it", "click here", ""},
      {"misspelt key", "onClick", ".click( onlick"},
      {"other digits", "base65", ""},
      {"the true Base64 alphabet", alphabet + "9+/", ""},
      {"the reference's alphabet", alphabet + "999/", "base64string"},
      {"wallet", "x3" + std::string(25, 'a'), "btc_wallet"},
      {"wallet one short", "x3" + std::string(24, 'a') + "0a", ""},
      {"URL", "(https://a", "https:// url"},
      {"URL without an edge or a host", "xhttp://a ftp:///", "ftp http://"},
      {"path and key", "C:/ HKCU", "file_path registry_key"},
      {"no edge", "_C:/ xHKCU HKEY_", ""},
      {"IPv4 later in a chain", "999.1.020.255.4", "ipv4_addr"},
      {"IPv4 near misses", "1.2.3.256 v1.2.3.4 1.2.3.4a 1.2.3.", ""},
      {"MAC", "00-11-22:aa-BB-cc", "email_addr mac_addr"},
      {"MAC with a long end", "00-11-22-aa-BB-ccc", ""},
      {"IPv6 with a gap", "Face::read", "ipv6_addr"},
      {"IPv6 as two groups after any word", "time:12:30", "ipv6_addr"},
      {"IPv6 near misses", "std::map fe80:: :1:2 a:1:12345", ""},
  };
  for (const auto& [why, text, keys] : cases) {
    PatternCounter counter;
    counter.add(text);
    counter.add(text);
    std::string found;
    for (const auto [key, count] : std::views::zip(pattern_keys, counter.counts())) {
      if (count != 0) found.append(found.empty() ? "" : " ").append(key);
      EXPECT_TRUE(count == 0 || count == 2) << why;
    }
    EXPECT_EQ(found, keys) << why;
  }
}

TEST(Extract, RefusesAnEmptyFile) {
  for (const Version version : versions) EXPECT_FALSE(extract({}, version));
}

TEST(Columns, HaveDistinctPlainNamesInTheirBlocks) {
  for (const Version version : versions) {
    const auto names = column_names(version);
    ASSERT_EQ(names.size(), width_of(version));
    EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size());
    std::size_t next = 0;
    for (const Block& block : blocks_of(version)) {
      EXPECT_EQ(block.begin, next);
      for (; next < block.end; ++next) {
        EXPECT_TRUE(names[next].starts_with(std::string(block.name) + '.')) << names[next];
        EXPECT_EQ(names[next].find_first_of(" ,:\"[]{}/"), std::string::npos) << names[next];
      }
    }
    EXPECT_EQ(next, names.size());
  }
  EXPECT_EQ(column_names(Version::v2)[1199], "imports.functions.0");
  EXPECT_EQ(column_names(Version::v3)[2437], "datadirectories.has_relocs");
}

TEST(Vectorise, HashesTheEntrySectionByDialect) {
  const auto entry = [](Dialect dialect) {
    const auto values = vector_of(sample(Version::v2), dialect);
    std::map<std::size_t, float> filled;
    for (std::size_t at = 843; at < 893; ++at)
      if (values[at] != 0) filled[at] = values[at];
    return filled;
  };
  using Filled = std::map<std::size_t, float>;
  EXPECT_EQ(entry(Dialect::chars), (Filled{{846, -1}, {852, 1}, {882, -2}, {886, 1}}));
  EXPECT_EQ(entry(Dialect::whole), (Filled{{884, -1}}));
}

TEST(Vectorise, KeepsTheOdditiesOfVersion3) {
  const Record record = sample(Version::v3);
  EXPECT_EQ(column(record, "header.machine"), 32);
  EXPECT_EQ(column(record, "imports.library_count"), 1);
  EXPECT_EQ(column(record, "exports.any"), 128);
  EXPECT_EQ(column(record, "datadirectories.export_size"), 7);
  EXPECT_EQ(column(record, "datadirectories.import_size"), 0) << "the last is left out";

  const auto values = vector_of(extract(as_bytes("not a PE"), Version::v3).value());
  EXPECT_TRUE(std::all_of(values.begin() + 696, values.end(), [](float x) { return x == 0; }));
}

TEST(TextsInColumn, AddUpToTheColumn) {
  for (const Version version : versions) {
    const Record record = sample(version);
    const auto values = vector_of(record);
    std::set<std::string> seen;
    for (std::size_t at = 0; at < values.size(); ++at) {
      const auto texts = texts_in_column(record, Dialect::chars, at);
      if (texts.empty()) continue;
      double sum = 0;
      for (const auto& [text, amount] : texts) {
        sum += amount;
        seen.insert(text);
      }
      EXPECT_EQ(static_cast<float>(sum), values[at]) << at;
    }
    for (const char* text : {".text", "kernel32.dll", "kernel32.dll:CreateFileA", "run"})
      EXPECT_TRUE(seen.contains(text)) << text;
  }
}

TEST(Json, KeepsARecord) {
  RecordParser parser;
  for (const Version version : versions) {
    for (Record record : {sample(version), extract(as_bytes("\1"), version).value()}) {
      record.path = "a\tb.exe";
      record.class_name = "worm";
      record.damage = "cut short";
      const auto again = parser.parse(json_of(record));
      ASSERT_TRUE(again) << again.error().cause;
      EXPECT_EQ(again->version, version);
      EXPECT_EQ(
          std::tie(again->sha256, again->label, again->path, again->class_name, again->damage),
          std::tie(record.sha256, record.label, record.path, record.class_name, record.damage));
      EXPECT_EQ(vector_of(*again), vector_of(record));
      EXPECT_EQ(json_of(*again), json_of(record));
    }
  }
}

TEST(Json, AcceptsOtherSpellingsOfTheSameRecord) {
  const std::pair<std::string_view, std::string_view> edits[] = {
      {"1234567", "1234567.0"},
      {"1234567", " 1.234567e6 "},
      {"18446744073709551615", "1.8446744073709552e19"},
      {R"("timestamp")", R"("time\u0073tamp")"},
      {R"("KERNEL32.dll")", R"("\u004bERNEL32.dll")"},
      {R"("label":1)", R"("label":null,"new":[{"histogram":[]},1e999]  ,"family":null)"},
      {R"("size":512,)", R"("new":{"size":1},"size":512,)"},
  };
  RecordParser parser;
  for (const Version version : versions) {
    for (const auto& [from, to] : edits) {
      const auto record = parser.parse(edited(json_of(sample(version)), from, to) + "\r");
      ASSERT_TRUE(record) << to << ": " << record.error().cause;
      EXPECT_EQ(vector_of(*record), vector_of(sample(version))) << to;
    }
  }
}

TEST(Json, TakesTheClassFromAnyKey) {
  const auto line = edited(json_of(sample(Version::v2)), "{", R"({"avclass":"zbot","class":"x",)");
  RecordParser parser;
  EXPECT_EQ(parser.parse(line).value().class_name, "x");
  EXPECT_EQ(parser.parse(line, "avclass").value().class_name, "zbot");
  EXPECT_EQ(parser.parse(line, "label").value().class_name, "1");
  EXPECT_EQ(parser.parse(line, "absent").value().class_name, "");
}

TEST(Json, SaysWhatIsWrong) {
  const std::string v2 = json_of(sample(Version::v2)), v3 = json_of(sample(Version::v3));
  const std::pair<std::string, std::string_view> cases[] = {
      {"", "not valid JSON"},
      {"[1]", "not a JSON object"},
      {"{}", R"(lacks "histogram")"},
      {v2.substr(0, v2.size() / 2), "cut short"},
      {v2 + v2, "more follows"},
      {edited(v2, "run", "\xff"), "not UTF-8"},
      {edited(v2, "datadirectories", "other"), "EMBER v1"},
      {edited(v3, "datadirectories", "other"), R"(lacks "datadirectories")"},
      {edited(v2, "timestamp", "other"), R"(lacks "timestamp")"},
      {edited(v3, "e_lfanew", "other"), R"(lacks "e_lfanew")"},
      {edited(v2, "1234567", R"("1")"), R"("timestamp" has a value of the wrong type)"},
      {edited(v2, "1234567", "NaN"), R"("timestamp")"},
      {edited(v2, "1234567", "-1"), "not negative"},
      {edited(v3, "-1.5", "-1e39"), "beyond 2^64"},
      {edited(v2, R"("histogram":[)", R"("histogram":[0,)"), "257 values in place of 256"},
      {json_of(Record{}), "empty file"},
  };
  RecordParser parser;
  for (const auto& [line, cause] : cases) {
    const auto record = parser.parse(line);
    ASSERT_FALSE(record) << cause;
    EXPECT_TRUE(record.error().cause.contains(cause)) << record.error().cause;
  }
  EXPECT_TRUE(parser.parse(v2)) << "the parser outlives its errors";
}

TEST(Dialect, OfAMatrixIsToldOnlyFromTrueVectors) {
  Record one_letter = sample(Version::v2), unnamed = one_letter;
  one_letter.entry = "a";
  unnamed.entry = "";
  for (const Dialect dialect : {Dialect::chars, Dialect::whole}) {
    for (const Record& second : {sample(Version::v2), unnamed}) {
      Matrix rows(3, width_of(Version::v2));
      EXPECT_EQ(dialect_of(rows), std::nullopt);
      vectorise(one_letter, dialect, rows[0]);
      vectorise(second, dialect, rows[1]);
      EXPECT_EQ(dialect_of(rows), dialect);
      rows[2][850] = 0.5;
      EXPECT_EQ(dialect_of(rows), std::nullopt);
    }
  }
}

TEST(Dialect, OfAModelIsToldFromItsRangesOrElseItsSplits) {
  struct Case {
    std::string_view why;
    std::map<std::size_t, ColumnUse> used;
    std::optional<Dialect> want;
  };
  constexpr ColumnUse split{.splits = 5};
  const Case cases[] = {
      {"nothing known", {}, std::nullopt},
      {"two characters in a column", {{882, {.low = -2}}, {884, {.low = -1}}}, Dialect::chars},
      {".text as one", {{884, {.low = -1}}, {871, {.high = 1}}}, Dialect::whole},
      {"scaled columns", {{882, {.low = -2.5}}}, std::nullopt},
      {"splits on characters", {{846, split}, {852, split}, {882, split}}, Dialect::chars},
      {"splits on the whole", {{884, split}}, Dialect::whole},
      {"splits on both", {{884, split}, {882, split}}, std::nullopt},
  };
  for (const auto& [why, used, want] : cases) {
    std::vector<ColumnUse> columns(width_of(Version::v2));
    for (const auto& [at, use] : used) columns[at] = use;
    EXPECT_EQ(dialect_of(columns), want) << why;
  }
}

}  // namespace
}  // namespace malrefine::ember
