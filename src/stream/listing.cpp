// Finds the instruction on each line. Columns cannot be relied on: BIG 2015 mixes tabs and spaces.
#include "stream/listing.h"

#include <format>

#include "base/lines.h"
#include "stream/listing_statement.h"
#include "stream/words.h"

namespace malrefine::stream {
namespace {

constexpr std::size_t listing_lines_to_judge = 500;
constexpr std::string_view jump_arrows = " \t|/\\,'->+X";
constexpr std::string_view lower_hex = "0123456789abcdef", upper_hex = "0123456789ABCDEF";

constexpr bool is_made_of(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

// What follows `401000:`.
std::optional<std::string_view> after_objdump_address(std::string_view line) {
  if (line.starts_with('\t')) return std::nullopt;  // a relocation
  const std::string_view word = take_word(line);
  if (word.size() < 2 || word.size() > 17 || !word.ends_with(':')) return std::nullopt;
  if (!is_made_of(word.substr(0, word.size() - 1), lower_hex)) return std::nullopt;
  return line.contains("file format") ? std::nullopt : std::optional(line);
}

// What follows `.text:00401000`. Packers give their segments any name.
std::optional<std::string_view> after_ida_address(std::string_view line) {
  constexpr std::size_t longest_name = 32;
  for (std::size_t colon = line.find(':', 1); colon <= longest_name;
       colon = line.find(':', colon + 1)) {
    const std::size_t end = std::min(line.find_first_not_of(upper_hex, colon + 1), line.size());
    if (end - colon > 4 && (end == line.size() || is_blank(line[end]))) return line.substr(end);
  }
  return std::nullopt;
}

// Removes the bytes of an instruction, and tells whether there were any. IDA marks with `+` or an
// ellipsis that there are more.
bool skip_bytes(std::string_view& text, std::string_view digits) {
  for (bool found = false;; found = true) {
    std::string_view rest = text;
    const std::string_view word = take_word(rest);
    if (word.size() < 2 || !is_made_of(word.substr(0, 2), digits)) return found;
    if (word.size() > 2 && word[2] != '+' && !word.substr(2).starts_with("…")) return found;
    text = rest;
  }
}

void read_objdump_line(std::string_view line, StatementReader& reader) {
  auto text = after_objdump_address(line);
  if (!text) return;
  text->remove_prefix(std::min(text->size(), text->find_first_not_of(jump_arrows)));
  // objdump folds a `fwait` into the x87 instruction after it. Mostly only the bytes tell.
  const bool has_wait = text->starts_with("9b d");
  skip_bytes(*text, lower_hex);
  reader.read(text->substr(0, text->find_first_of("#<")), Unknown::keep, has_wait);
}

void read_ida_line(std::string_view text, StatementReader& reader) {
  text = take_until(text, ';');
  const bool has_bytes = skip_bytes(text, upper_hex);
  std::string_view rest = text;
  std::string_view first = take_word(rest);
  if (first.ends_with(':')) {  // a label
    text = rest;
    first = take_word(rest);
  }
  if (first.empty() || first.ends_with('=') ||
      is_one_of("db dw dd dq dt align unicode text", first))
    return;
  // A name may be a mnemonic as well, as in `str = dword ptr 8` and `enter proc near`.
  if (is_one_of("= db dw dd dq dt proc endp segment ends struc equ", take_word(rest))) return;
  const bool is_structure = text.find_first_of("<'\"") != std::string_view::npos;
  const bool is_data = is_structure || first.ends_with("word");
  reader.read(text, has_bytes && !is_data ? Unknown::keep : Unknown::skip);
}

}  // namespace

Result<std::optional<Listing>> listing_in(std::string_view head) {
  std::size_t lines = 0, objdump_lines = 0, ida_lines = 0;
  bool has_ida_words = false;
  for (const std::string_view line : first_lines(head, listing_lines_to_judge)) {
    const std::string_view start = trimmed(line.substr(0, 4096));
    if (start.empty()) continue;
    if (const auto place = start.find("file format ");
        lines++ < 5 && place != std::string_view::npos &&
        trimmed(start.substr(0, place)).ends_with(':')) {
      const std::string_view format = start.substr(place);
      if (format.contains("86") || format.ends_with("binary")) return Listing::objdump;
      return fail(std::format("it is a listing of {:?}, which is not x86", format.substr(0, 50)),
                  "only x86 and x86-64 code can be read");
    }

    const auto code = after_objdump_address(line);
    objdump_lines += code && !trimmed(*code).empty();
    // An id in an opcode list may look like an address, but then only words follow its tab.
    const auto text = after_ida_address(line);
    ida_lines += text && (!text->starts_with('\t') || text->contains(';') || text->contains(','));
    has_ida_words |= start.contains("Interactive Disassembler") || start.ends_with("proc near") ||
                     start.starts_with("; Segment type:");
  }
  if (2 * ida_lines > lines || (has_ida_words && ida_lines > 0)) return Listing::ida;
  if (2 * objdump_lines > lines) return Listing::objdump;
  return has_ida_words ? std::optional(Listing::ida_without_addresses) : std::nullopt;
}

Result<std::vector<Token>> read_listing(std::string_view lines, Listing listing,
                                        std::size_t limit) {
  StatementReader reader;
  while (!lines.empty() && reader.tokens.size() < limit) {
    const std::string_view line = take_until(lines, '\n');
    if (listing == Listing::objdump) {
      read_objdump_line(line, reader);
    } else if (const auto text = listing == Listing::ida ? after_ida_address(line) : line) {
      read_ida_line(*text, reader);
    }
    if (reader.different_words() > max_different_words) {
      return fail(std::format("it has over {} different mnemonics", max_different_words),
                  "check that it is a listing of x86 code");
    }
  }
  return std::move(reader.tokens);
}

}  // namespace malrefine::stream
