#include "generator.h"

#include <algorithm>
#include <format>
#include <map>

#include "patterns.h"

namespace malrefine::testing {
namespace {

using Names = std::map<std::string_view, std::string>;
using Family = std::span<const std::string_view>;

// By width, and then the high byte.
using Register = std::array<const char*, 5>;
constexpr std::array<Register, 5> registers{{{"al", "ax", "eax", "rax", "ah"},
                                             {"cl", "cx", "ecx", "rcx", "ch"},
                                             {"dl", "dx", "edx", "rdx", "dh"},
                                             {"bl", "bx", "ebx", "rbx", "bh"},
                                             {"r8b", "r8w", "r8d", "r8", "r8b"}}};
constexpr std::array sizes{"byte", "word", "dword", "qword"};

// Opposites are neighbours.
constexpr std::array conditions{"o", "no", "b", "nb", "z", "nz", "be", "nbe",
                                "s", "ns", "p", "np", "l", "nl", "le", "nle"};

std::string substitute(std::string_view line, const Names& names) {
  std::string text;
  for (std::size_t open = 0; (open = line.find('{')) != std::string_view::npos;) {
    const std::size_t close = line.find('}');
    text += line.substr(0, open);
    text += names.at(line.substr(open + 1, close - open - 1));
    line.remove_prefix(close + 1);
  }
  return text += line;
}

class Generator {
 public:
  Generator(Arch arch, bool tricks, Random& random)
      : arch_(arch),
        tricks_(tricks),
        random_(random),
        is_leaf_(random.one_in(2)),
        whole_(arch == Arch::x64 ? 3 : 2) {}

  Lines run() {
    const std::vector<Family> families = choose_families();
    pool_ = {registers[0], random_.pick(std::span(registers).first(whole_ + 2))};
    if (random_.one_in(2)) pool_.push_back(registers[1]);

    // Where the flags are overwritten at the end, far more is junk.
    if (!random_.one_in(3)) lines_.emplace_back("cmp edi, 2");
    if (random_.one_in(4)) lines_.push_back(std::format("mov {}, 1", random_.pick(pool_)[2]));
    lines_.emplace_back(random_.pick({"ret", "jmp Lend"}));
    for (std::size_t count = 2 + random_.below(random_.pick({4, 8, 8, 16, 32})); count > 0; --count)
      insert(random_.pick(random_.pick(families)));
    lines_.emplace_back("Lend:");
    return lines_;
  }

 private:
  // A program that keeps to a few families has more instructions that bear on each other.
  std::vector<Family> choose_families() {
    using namespace patterns;
    std::vector<Family> all{arithmetic, rarities, flags,  identities, pairs,    pairs,
                            stack,      stack,    memory, vectors,    branches, branches};
    all.insert(all.end(), 2, is_leaf_ ? Family(frames) : calls);
    if (tricks_) all.insert(all.end(), 3, is_leaf_ ? Family(stack_tricks) : call_tricks);
    if (tricks_) all.emplace_back(prefixes);
    std::vector<Family> chosen(2 + random_.below(5));
    for (Family& family : chosen) family = random_.pick(all);
    return chosen;
  }

  std::string pointer(std::string_view name) const {
    return std::format("{}{}", arch_ == Arch::x64 ? 'r' : 'e', name);
  }

  std::string address() {
    const std::string base = pointer(random_.pick({"sp", "sp", "bp", "si"}));
    const int distance = random_.pick({0, 0, 1, 2, 4, 8, 12, 16});
    if (tricks_ && is_leaf_ && random_.one_in(2)) return std::format("[{}-{}]", base, distance);
    // The pointers that a program is given may point there too.
    const bool far = base.ends_with("sp") && random_.one_in(4);
    return std::format("[{}+{}]", base, distance + (far ? 0xa0 : 0));
  }

  void name_registers(Names& names, std::size_t width) {
    const Register a = random_.pick(pool_), b = random_.pick(pool_), c = random_.pick(pool_);
    const auto part = [&](const Register& reg) {
      return reg.at(width == 0 && random_.one_in(3) ? 4 : width);
    };
    names.insert({{"a", part(a)}, {"b", part(b)}, {"c", part(c)}});
    names.insert({{"A", a.at(whole_)}, {"B", b.at(whole_)}, {"C", c.at(whole_)}});
    names.insert({{"al", a[0]}, {"a16", a[1]}, {"a32", a[2]}, {"ah", a[4]}});
    names.insert({{"bl", b[0]}, {"b16", b[1]}, {"b32", b[2]}});
    for (const char* name : {"sp", "bp", "si", "di"}) names[name] = pointer(name);
    for (const char* name : {"x", "y"}) names[name] = random_.pick({"xmm0", "xmm1"});
  }

  void name_numbers(Names& names, std::size_t width) {
    const std::int64_t most = (std::int64_t{1} << (std::min(8 << width, 32) - 1)) - 1;
    const auto i =
        random_.pick<std::int64_t>({0, 1, -1, 2, 255 & most, 256 & most, -256 | ~most, most, ~most,
                                    static_cast<std::int64_t>(random_.bits()) % most});
    const int n = random_.pick({0, 1, 1, 3, 7, 8, 9, 16, 17, 31, 32, 33, 63, 64});
    const auto text = [](std::int64_t number) { return std::to_string(number); };
    names.insert({{"i", text(i)}, {"-i", text(-i)}, {"j", text(random_.pick({0, 1, 3, 127}))}});
    names.insert({{"n", text(n)}, {"-n", text(((8 << width) - n) & 63)}});
    names.insert({{"w", text(1 << whole_)}, {"d", text(random_.pick({2, 4, 8, 8, 16}))}});
  }

  Names random_names() {
    Names names;
    const std::size_t width = random_.one_in(3) ? whole_ : random_.below(whole_ + 1);
    name_registers(names, width);
    name_numbers(names, width);
    const std::string at = address();
    names.insert({{"m", std::format("{} {}", sizes.at(width), at)}, {"M", at}});
    names.insert({{"X", "oword " + at}, {"f", arch_ == Arch::x64 ? "q" : "d"}});
    const std::size_t condition = random_.below(conditions.size());
    names.insert({{"cc", conditions.at(condition)}, {"!cc", conditions.at(condition ^ 1)}});
    names["op"] = random_.pick({"add", "sub", "adc", "sbb", "and", "or", "xor", "cmp", "mov"});
    names["un"] = random_.pick({"inc", "dec", "neg", "not"});
    names["sh"] = random_.pick({"shl", "shr", "sar", "rol", "ror", "rcl", "rcr"});
    names["v"] = random_.pick({"pand", "por", "pxor", "paddq", "psubb", "movups", "punpcklbw"});
    for (const char* label : {"K", "L", "N", "T"})
      names[label] = std::format("L{}{}", label, patterns_);
    return names;
  }

  Lines expand(std::string_view part, Names& names) {
    Lines lines;
    for (const std::string& line : lines_of(part)) {
      if (random_.one_in(10)) {
        const Names others = random_names();
        for (auto& [name, value] : names)
          if (random_.one_in(3)) value = others.at(name);
      }
      const std::string text = substitute(line, names);
      if (!can_assemble(arch_, text)) continue;
      const bool may_spoil = tricks_ && !text.ends_with(':') && random_.one_in(30);
      lines.insert(lines.end(), may_spoil ? random_.pick({0, 2}) : 1, text);
    }
    return lines;
  }

  void insert(std::string_view pattern) {
    ++patterns_;
    Names names = random_names();
    const std::size_t mark = std::min(pattern.find('#'), pattern.size());
    const std::size_t spread = random_.pick({1, 1, 2, 3, 6});
    std::size_t at = random_.below(lines_.size());
    for (const auto part : pattern.substr(0, mark) | std::views::split('|')) {
      const Lines added = expand(std::string_view(part), names);
      const std::size_t last = lines_.size() - 1;
      lines_.insert_range(lines_.begin() + static_cast<std::ptrdiff_t>(at), added);
      at = std::min(at + random_.below(spread), last) + added.size();
    }
    for (const auto part :
         pattern.substr(std::min(mark + 1, pattern.size())) | std::views::split('|'))
      lines_.append_range(expand(std::string_view(part), names));
  }

  Arch arch_;
  bool tricks_;
  Random& random_;
  // Only a leaf looks below its stack pointer: what another function left there is dead.
  bool is_leaf_;
  std::size_t whole_;  // the index of the width of a word
  std::vector<Register> pool_;
  std::size_t patterns_ = 0;
  Lines lines_;
};

}  // namespace

Lines random_program(Arch arch, bool tricks, Random& random) {
  return Generator(arch, tricks, random).run();
}

}  // namespace malrefine::testing
