#include "table/pieces.h"

#include <format>

#include "base/lines.h"
#include "data/source.h"
#include "ember/json.h"

namespace malrefine::table {

Pieces::Pieces(std::span<const Argument> arguments, const LoadOptions& options, Place from)
    : arguments_(arguments), options_(options), from_(from), zips_(options.inputs.password) {}

std::optional<Piece> Pieces::next() {
  while (argument_ < arguments_.size()) {
    std::optional<Piece> piece = next_in_file();
    if (!piece && file_ == std::max(arguments_[argument_].files.size(), 1UZ)) {
      ++argument_;
      file_ = 0;
    } else if (!piece) {
      place_ = {.file = files_opened_++};
      if (place_.file >= from_.file) piece = start_file();
      ++file_;
    }
    if (!piece) continue;
    ++place_.piece;
    if (place_.file == from_.file && place_.piece <= from_.piece) continue;
    piece->after = place_;
    piece->argument = argument_;
    return piece;
  }
  return std::nullopt;
}

// Nothing if the file has been opened, for `next_in_file` to go on with.
std::optional<Piece> Pieces::start_file() {
  const Argument& argument = arguments_[argument_];
  if (argument.files.empty()) {
    return Piece{.name = argument.path,
                 .content = fail("the folder holds no files", "check that it is the one")};
  }
  const std::string& path = argument.files[file_];
  auto content = argument.open(path);
  if (!content || argument.kind == Kind::samples) return as_sample({path, std::move(content)});
  if (!is_archive(path, content->bytes))
    return start_records(path, Unpacker(*content, Use::streamed));
  archive_ = Unpacker::of_archive(*content, options_.inputs.password);
  archive_name_ = path;
  return std::nullopt;
}

std::optional<Piece> Pieces::next_in_file() {
  while (auto member = zips_.next())
    if (auto piece = as_sample(*std::move(member))) return piece;
  while (records_ || archive_) {
    if (records_ && records_->has_next()) return next_records(*records_);
    records_.reset();
    if (auto piece = next_member()) return piece;
  }
  return std::nullopt;
}

// Nothing if it is an archive of samples, which is then open.
std::optional<Piece> Pieces::as_sample(Input input) {
  const Bytes bytes = input.content ? input.content->bytes : Bytes{};
  const bool may_be_package =
      options_.zips == Zips::by_content && options_.version == ember::Version::v3;
  if (is_zip(bytes) && options_.zips != Zips::whole &&
      !(may_be_package && is_package(input.name, *input.content))) {
    const auto opened = zips_.open(input.name, *input.content);
    if (opened) return std::nullopt;
    input.content = fail(opened);
  } else if (bytes.size() > max_input_size) {
    input.content = fail(
        std::format("it is larger than the limit of {} MiB for a sample", max_input_size >> 20),
        "cut off appended data");
  }
  return Piece{.name = std::move(input.name), .content = std::move(input.content)};
}

std::optional<Piece> Pieces::start_records(std::string name, Unpacker text) {
  auto reader = stream::ChunkReader::open(std::move(text), ember::max_record_length);
  if (reader && trimmed(reader->head()).starts_with('['))
    reader = fail("it is a JSON array", "put one record on each line, as jq -c '.[]' does");
  if (!reader) return Piece{.name = std::move(name), .content = fail(reader)};
  records_ = *std::move(reader);
  records_name_ = std::move(name);
  return std::nullopt;
}

std::optional<Piece> Pieces::next_member() {
  if (!archive_) return std::nullopt;
  const auto member = archive_->next_member();
  if (!member || member->empty()) {
    archive_.reset();
    return member ? std::nullopt
                  : std::optional(Piece{.name = archive_name_, .content = fail(member)});
  }
  std::string name = archive_name_ + '!' + *member;
  const bool is_clutter = data::is_clutter(member->substr(member->starts_with("./") ? 2 : 0));
  if (is_named_as_records(*member) && !is_clutter) return start_records(std::move(name), *archive_);
  return Piece{.name = std::move(name), .is_passed_over = true};
}

Piece Pieces::next_records(stream::ChunkReader& records) {
  auto chunk = records.next();
  if (!chunk) {
    records_.reset();
    return {.name = records_name_, .content = fail(chunk)};
  }
  const auto text = std::make_shared<const std::string>(std::move(chunk->text));
  return {.name = records_name_,
          .content = Content{as_bytes(*text), text},
          .first_line = chunk->first_line};
}

}  // namespace malrefine::table
