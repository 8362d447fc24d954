#include "report/page.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "base/lines.h"
#include "base/output.h"
#include "report/page/files.h"

namespace malrefine::report {
namespace {

using simdjson::dom::element;

constexpr std::uint64_t readable_schema = 1;
constexpr const char* remedy =
    "give the output of scan --json, or the results.json of evaluate or audit";

std::string_view text_of(std::span<const unsigned char> file) {
  return as_text(std::as_bytes(file));
}

struct Kind {
  std::string_view name;
  std::string_view keys;  // without which there is nothing to draw
  std::span<const unsigned char> script;
};

constexpr Kind scan{"scan", "path coverage warnings findings displaced", files::scan};
constexpr std::array folder_kinds{
    Kind{"evaluate", "data settings detectors", files::evaluate},
    Kind{"audit", "data settings representations fragility", files::audit},
};

Result<const Kind*> kind_of(element record) {
  std::uint64_t version = 0;
  if (record["schema"].get(version) != simdjson::SUCCESS)
    return fail("these are not results of malrefine", remedy);
  if (version != readable_schema)
    return fail(std::format("the results are of version {}, not {}", version, readable_schema),
                "upgrade malrefine");

  const Kind* kind = &scan;
  if (std::string_view name; record["kind"].get(name) == simdjson::SUCCESS) {
    const auto* const known = std::ranges::find(folder_kinds, name, &Kind::name);
    if (known == folder_kinds.end())
      return fail("there is no page for results of this kind", remedy);
    kind = known;
  }
  const bool is_failure = kind == &scan && record["error"].is_string();
  for (std::string_view keys = is_failure ? "path" : kind->keys; !keys.empty();)
    if (const std::string_view key = take_word(keys); record[key].error() != simdjson::SUCCESS)
      return fail(
          std::format("these are not whole results of {}: {:?} is missing", kind->name, key),
          remedy);
  return kind;
}

// Only `<` can end a script element, and valid JSON has it only inside strings.
void append_data(std::string& html, std::string_view json) {
  html += R"(<script type="application/json">)";
  html += take_until(json, '<');
  while (!json.empty()) html.append(R"(\u003c)").append(take_until(json, '<'));
  html += "</script>\n";
}

// Appends each record, and tells their kind.
Result<const Kind*> append_records(std::string& html, std::string_view results) {
  const simdjson::padded_string padded(results);
  simdjson::dom::parser parser;
  simdjson::dom::document_stream records;
  const auto not_json = fail("it is not JSON, or it is cut short", remedy);
  if (parser.parse_many(padded, padded.size()).get(records) != simdjson::SUCCESS) return not_json;

  const Kind* found = nullptr;
  for (auto next = records.begin(); next != records.end(); ++next) {
    element record;
    if ((*next).get(record) != simdjson::SUCCESS) return not_json;
    const auto kind = kind_of(record);
    if (!kind) return kind;
    if (found != nullptr && (found != &scan || *kind != &scan))
      return fail("it holds the results of several runs", "give those of one at a time");
    found = *kind;
    append_data(html, next.source());
  }
  if (found == nullptr || records.truncated_bytes() != 0) return not_json;
  return found;
}

// The browser runs no script but the one with this digest.
std::string digest_of(std::string_view script) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  std::array<unsigned char, 2 * digest.size()> base64{};
  EVP_Digest(script.data(), script.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  return {base64.data(),
          base64.data() + EVP_EncodeBlock(base64.data(), digest.data(), digest.size())};
}

// Vega compiles its expressions, and so needs `unsafe-eval`.
constexpr std::string_view head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'; script-src 'sha256-{0}' 'unsafe-eval'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>malrefine {1}</title>
<!-- {2} -->
<style>{3}</style>
<header><div><b>malrefine {1}</b><nav></nav></div></header>
<main><noscript>This page needs JavaScript.</noscript></main>
<script>{4}</script>
)";

}  // namespace

Result<std::string> page(std::string_view results) {
  if (results.size() > max_page_results) {
    return fail(
        std::format("the results exceed the {} MiB that a page can hold", max_page_results >> 20),
        "make a page of fewer files, or with -C 0");
  }
  if (trimmed(results).empty()) return fail("there are no results", remedy);
  std::string data;
  return append_records(data, results).transform([&](const Kind* kind) {
    const std::string script = std::format("{}\n{}", text_of(files::common), text_of(kind->script));
    return std::format(head, digest_of(script), kind->name, text_of(files::licences),
                       text_of(files::style), script) +
           data;
  });
}

Result<> save_with_page(std::string_view results, const std::string& folder) {
  return write_atomically(folder + "/results.json", as_bytes(results))
      .and_then([&] { return page(results); })
      .and_then([&](const std::string& html) {
        return write_atomically(folder + "/report.html", as_bytes(html));
      });
}

}  // namespace malrefine::report
