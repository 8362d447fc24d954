// An Aho-Corasick automaton that is blind to case, and to which digit it sees, finds the places
// where a pattern may be. A check of the few bytes around each place then decides.
#include "ember/patterns.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "base/lines.h"

namespace malrefine::ember {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool is_hex(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }
constexpr bool is_word(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

// Where a trigger was seen in a string.
struct Place {
  std::string_view text, trigger;
  std::size_t begin;

  [[nodiscard]] std::string_view rest() const { return text.substr(begin); }
  // Zero beyond either end.
  [[nodiscard]] char at(std::size_t index) const {
    return index < text.size() ? text[index] : '\0';
  }

  // No address has a part longer than four characters, so longer words may be cut.
  static constexpr std::size_t longest_word = 5;
  [[nodiscard]] std::string_view word_from(std::size_t start) const {
    std::size_t size = 0;
    while (size < longest_word && is_word(at(start + size))) ++size;
    return text.substr(start, size);
  }
  [[nodiscard]] std::string_view word_before(std::size_t end) const {
    std::size_t size = 0;
    while (size < longest_word && is_word(at(end - size - 1))) ++size;
    return text.substr(end - size, size);
  }

  // Whether `count` whole words that are each a `part` follow, each after one of the separators.
  [[nodiscard]] bool parts_follow(std::size_t next, int count, std::string_view separators,
                                  bool (*part)(std::string_view)) const {
    for (; count > 0; --count) {
      if (!separators.contains(at(next))) return false;
      const std::string_view word = word_from(next + 1);
      if (!part(word)) return false;
      next += 1 + word.size();
    }
    return true;
  }
};

bool any_case(const Place&) { return true; }
bool exact_case(const Place& place) { return place.rest().starts_with(place.trigger); }
bool after_something(const Place& place) { return place.begin > 0; }
bool starts_word(const Place& place) {
  return exact_case(place) && !is_word(place.at(place.begin - 1));
}
bool with_64(const Place& place) { return place.rest().substr(4).starts_with("64"); }

bool starts_url(const Place& place) {
  const char next = place.at(place.begin + place.trigger.size());
  return starts_word(place) &&
         (is_word(next) || std::string_view("-.~:?#[]@!$&'()*+,;=").contains(next));
}

bool ends_alphabet(const Place& place) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  const std::size_t before = alphabet.find(place.trigger);
  if (place.begin < before) return false;
  const std::size_t start = place.begin - before;
  return place.text.substr(start).starts_with(alphabet) &&
         place.at(place.text.find_first_not_of('9', start + alphabet.size())) == '/';
}

bool is_octet(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, is_digit) &&
         (word.size() < 3 || (word.size() == 3 && word <= "255"));
}
bool is_group(std::string_view word) {
  return !word.empty() && word.size() <= 4 && std::ranges::all_of(word, is_hex);
}
bool is_pair(std::string_view word) { return word.size() == 2 && is_group(word); }

// Addresses are recognised at their first separator.
bool is_ipv4(const Place& place) {
  const std::size_t dot = place.begin + 1;
  return is_octet(place.word_before(dot)) && place.parts_follow(dot, 3, ".", is_octet);
}
bool is_mac(const Place& place) {
  return place.parts_follow(place.begin, 5, ":-", is_pair) &&
         is_pair(place.word_before(place.begin));
}
// Each longer form that the reference accepts holds one of these two: `G::word` and `word:G:G`.
bool is_ipv6(const Place& place) {
  const std::size_t colon = place.begin;
  if (place.at(colon + 1) == ':')
    return is_word(place.at(colon + 2)) && is_group(place.word_before(colon));
  return is_word(place.at(colon - 1)) && place.parts_follow(colon, 2, ":", is_group);
}

struct Rule {
  std::string_view key, triggers;  // separated by `|`
  bool (*check)(const Place&);
};

// A key that is not here matches its own text in any case. The misspellings are the reference's.
constexpr auto rules = std::to_array<Rule>({
    {".click(", "click", after_something},
    {"/EmbeddedFile", "/EmbeddedFile", exact_case},
    {"/FlateDecode", "/FlateDecode", exact_case},
    {"/URI", "/URI", exact_case},
    {"/bin/", "/bin/", exact_case},
    {"/dev/", "/dev/", exact_case},
    {"/proc/", "/proc/", exact_case},
    {"/tmp/", "/tmp/", exact_case},
    {"/usr/", "/usr/", exact_case},
    {"Invoke-Command", "Invoke-Command", exact_case},
    {"Invoke-Expression", "Invoke-Expression", exact_case},
    {"Start-process", "Start-process", exact_case},
    {"base64", "base64", with_64},
    {"base64string", "xyz0", ends_alphabet},
    {"btc_wallet", "", nullptr},  // see `Symbol`
    {"crypt", "crypt", exact_case},
    {"dos_msg", "!This program ", exact_case},
    {"email_addr", ":|-", is_mac},
    {"file_path", "C:/", starts_word},
    {"ftp", "ftp:", any_case},
    {"get", "get /", any_case},
    {"http", "http/", any_case},
    {"ipv4_addr", "0.0", is_ipv4},
    {"ipv6_addr", ":", is_ipv6},
    {"mac_addr", ":|-", is_mac},
    {"onlick", "onclick", any_case},
    {"post", "post /", any_case},
    {"registry_key", "KHEY_|KHLM|HKCU", starts_word},
    {"url", "http://|https://|ftp://", starts_url},
    {"useragent", "user-agent", any_case},
});

// What the automaton tells apart. The first stands for every other character.
constexpr std::string_view alphabet = "?abcdefghijklmnopqrstuvwxyz0 !-./:<_";

// A wallet is `1` or `3` and then 25 Base58 characters. It has no rare trigger, so a word of bits
// follows it instead: bit n is set n characters after a possible start.
struct Symbol {
  std::uint32_t wallet_goes_on = 0;
  std::uint8_t wallet_starts = 0, column = 0;
};
constexpr std::uint32_t whole_wallet = 1U << 25;

constexpr auto symbols = [] {
  std::array<Symbol, 256> table{};
  for (std::size_t byte = 0; byte < 128; ++byte) {
    const auto c = static_cast<char>(byte);
    const auto column = alphabet.find(is_digit(c) ? '0' : is_letter(c) ? char(c | 0x20) : c);
    const bool base58 = is_word(c) && !std::string_view("_0IOl").contains(c);
    table[byte] = {.wallet_goes_on = base58 ? ~0U : 0U,
                   .wallet_starts = static_cast<std::uint8_t>(c == '1' || c == '3'),
                   .column = static_cast<std::uint8_t>(column < alphabet.size() ? column : 0)};
  }
  return table;
}();

const Symbol& symbol_of(char c) { return symbols[static_cast<unsigned char>(c)]; }

struct Trigger {
  std::size_t pattern;
  std::string_view text;
  bool (*check)(const Place&);
};

// A state is the offset of its row in the table. The row's last cell numbers its list of triggers.
class Automaton {
 public:
  Automaton() : table_(row_size), triggers_(1) {
    for (std::size_t pattern = 0; pattern < pattern_count; ++pattern) {
      const std::string_view key = pattern_keys[pattern];
      const auto found = std::ranges::find(rules, key, &Rule::key);
      Rule rule = found != rules.end() ? *found : Rule{key, key, any_case};
      while (!rule.triggers.empty()) insert({pattern, take_until(rule.triggers, '|'), rule.check});
    }
    link();
  }

  [[nodiscard]] std::size_t next(std::size_t state, const Symbol& symbol) const {
    return table_[state + symbol.column];
  }
  [[nodiscard]] bool has_triggers(std::size_t state) const { return table_[state + list] != 0; }
  [[nodiscard]] const std::vector<Trigger>& triggers(std::size_t state) const {
    return triggers_[table_[state + list]];
  }

 private:
  static constexpr std::size_t list = alphabet.size(), row_size = list + 1;

  void add_trigger(std::size_t state, Trigger trigger) {
    if (!has_triggers(state)) {
      table_[state + list] = static_cast<std::uint16_t>(triggers_.size());
      triggers_.emplace_back();
    }
    triggers_[table_[state + list]].push_back(trigger);
  }

  void insert(const Trigger& trigger) {
    std::size_t state = 0;
    for (const char c : trigger.text) {
      if (next(state, symbol_of(c)) == 0) {
        table_[state + symbol_of(c).column] = static_cast<std::uint16_t>(table_.size());
        table_.resize(table_.size() + row_size);
      }
      state = next(state, symbol_of(c));
    }
    add_trigger(state, trigger);
  }

  // Each state takes the triggers, and the moves that it lacks, from its longest proper suffix.
  void link() {
    std::deque<std::pair<std::size_t, std::size_t>> queue{{0, 0}};
    for (; !queue.empty(); queue.pop_front()) {
      const auto [state, suffix] = queue.front();
      for (const Trigger& trigger : std::vector(triggers(suffix))) add_trigger(state, trigger);
      for (std::size_t column = 0; column < list; ++column) {
        const std::uint16_t fallback = state == 0 ? 0 : table_[suffix + column];
        if (table_[state + column] == 0) {
          table_[state + column] = fallback;
        } else {
          queue.emplace_back(table_[state + column], fallback);
        }
      }
    }
  }

  std::vector<std::uint16_t> table_;
  std::vector<std::vector<Trigger>> triggers_;
};

}  // namespace

std::size_t pattern_index(std::string_view key) {
  const auto found = std::ranges::lower_bound(pattern_keys, key);
  return found != pattern_keys.end() && *found == key ? found - pattern_keys.begin()
                                                      : pattern_count;
}

void PatternCounter::add(std::string_view text) {
  static const Automaton automaton;
  ++strings_;
  std::size_t state = 0;
  std::uint32_t wallet = 0, wallets = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const Symbol& symbol = symbol_of(text[at]);
    wallet = ((wallet << 1) | symbol.wallet_starts) & symbol.wallet_goes_on;
    wallets |= wallet;
    state = automaton.next(state, symbol);
    if (!automaton.has_triggers(state)) [[likely]]
      continue;
    for (const auto& [pattern, trigger, check] : automaton.triggers(state)) {
      if (last_string_[pattern] == strings_ || !check({text, trigger, at + 1 - trigger.size()}))
        continue;
      last_string_[pattern] = strings_;
      ++counts_[pattern];
    }
  }
  if ((wallets & whole_wallet) != 0) ++counts_[pattern_index("btc_wallet")];
}

}  // namespace malrefine::ember
