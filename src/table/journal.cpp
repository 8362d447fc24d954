#include "table/journal.h"

#include <cstring>
#include <filesystem>
#include <ranges>

#include "base/lines.h"
#include "base/text.h"

namespace malrefine::table {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Fields = std::array<std::string, 4>;

constexpr std::chrono::milliseconds time_between_marks(100);

std::string made(const std::string& folder) {
  std::error_code error;
  fs::create_directory(folder, error);
  if (!error && fs::is_symlink(folder)) error = std::make_error_code(std::errc::not_a_directory);
  if (error) throw std::system_error(error, "cannot write " + printable(folder));
  return folder;
}

File locked(File file) {
  if (!file.lock())
    throw std::runtime_error("another run is writing this output; wait for it, or stop it");
  return file;
}

// Each field ends in a NUL.
void append_fields(File& file, const std::array<std::string_view, 4>& fields) {
  std::string entry;
  for (const std::string_view field : fields) (entry += field.substr(0, field.find('\0'))) += '\0';
  file.append(as_bytes(entry));
}

void for_each_entry(File& file, const auto& use) {
  const Content content = file.map();
  Pass pass(content);
  for (std::string_view rest = as_text(content.bytes); !rest.empty();) {
    const std::size_t before = rest.size();
    Fields fields;
    for (std::string& field : fields) field = take_until(rest, '\0');
    use(fields);
    pass.advance(before - rest.size());
  }
}

}  // namespace

Journal::Journal(const std::string& folder, const std::string& fingerprint)
    : folder_(made(folder)),
      marks_(locked(File(folder + "/mark"))),
      rows_(folder + "/rows"),
      index_(folder + "/index"),
      events_(folder + "/events") {
  fingerprint.copy(mark_.fingerprint.data(), mark_.fingerprint.size());
  Mark found;
  if (const Content old = marks_.map(); old.bytes.size() == sizeof found)
    std::memcpy(&found, old.bytes.data(), sizeof found);
  const bool is_whole = std::ranges::equal(files(), found.sizes, std::greater_equal{}, &File::size);
  if (!fingerprint.empty() && found.format == mark_.format &&
      found.fingerprint == mark_.fingerprint && is_whole)
    mark_ = found;
  write_mark();
  for (const auto [file, size] : std::views::zip(files(), mark_.sizes)) file->cut_to(size);
}

void Journal::add(const About& row) {
  append_fields(index_, {row.name, row.hash, row.label, row.damage});
}

void Journal::add(const Event& event) {
  const auto& [name, error] = event.about;
  append_fields(events_,
                {std::string(1, std::to_underlying(event.kind)), name, error.cause, error.remedy});
}

void Journal::for_each_row(const std::function<void(const About&)>& use) {
  for_each_entry(index_, [&](Fields& fields) {
    use({std::move(fields[0]), std::move(fields[1]), std::move(fields[2]), std::move(fields[3])});
  });
}

void Journal::for_each_event(const std::function<void(const Event&)>& use) {
  for_each_entry(events_, [&](const Fields& fields) {
    use({static_cast<Event::Kind>(fields[0][0]), {fields[1], {fields[2], fields[3]}}});
  });
}

void Journal::reach(Place place) {
  if (Clock::now() - marked_ < time_between_marks) return;
  mark_.place = place;
  for (const auto [file, size] : std::views::zip(files(), mark_.sizes)) {
    file->flush();
    size = file->size();
  }
  write_mark();
  marked_ = Clock::now();
}

// One small write, which a signal cannot cut in two.
void Journal::write_mark() { marks_.overwrite(0, std::as_bytes(std::span(&mark_, 1))); }

File Journal::new_file(const std::string& name) const {
  File file(folder_ + '/' + name);
  file.cut_to(0);
  return file;
}

void Journal::remove() {
  std::error_code error;
  fs::remove_all(folder_, error);
}

}  // namespace malrefine::table
