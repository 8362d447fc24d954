// The shape of the commands that print a document about each executable.
#pragma once

#include "cli/batch.h"
#include "cli/options.h"
#include "prove/analysis.h"

namespace malrefine::cli {

using Describe = std::function<Document(std::string_view name, const prove::Analysis& analysis)>;

[[nodiscard]] inline Batch analyse_each(const Sources& sources, const LoadOptions& load,
                                        prove::Wanted wanted, Describe describe) {
  const auto reader = std::make_shared<InputReader>(sources.arguments, sources.options);
  return {
      .next = [reader] { return reader->next(); },
      .job =
          [load, wanted, describe = std::move(describe)](const std::string& name,
                                                         const Content& content) {
            return prove::analyse(content, load, wanted).transform([&](prove::Analysis&& result) {
              const auto analysis = std::make_shared<prove::Analysis>(std::move(result));
              return Outcome{describe(name, *analysis), analysis, analysis->warnings()};
            });
          }};
}

}  // namespace malrefine::cli
