// The shape of the commands that print a document about each executable.
#pragma once

#include "cli/batch.h"
#include "cli/options.h"
#include "refiner/refine.h"

namespace malrefine::cli {

using Describe = std::function<Document(std::string_view name, const prove::Analysis& analysis)>;

// A refiner adds its findings to the proved ones. The owner of an outcome is its analysis.
[[nodiscard]] inline Batch analyse_each(const Sources& sources, const LoadOptions& load,
                                        prove::Wanted wanted, Describe describe,
                                        const refiner::Refiner* refiner = nullptr) {
  const auto reader = std::make_shared<InputReader>(sources.arguments, sources.options);
  return {
      .next = [reader] { return reader->next(); },
      .job =
          [load, wanted, refiner, describe = std::move(describe)](const std::string& name,
                                                                  const Content& content) {
            return prove::analyse(content, load, wanted).transform([&](prove::Analysis&& result) {
              const auto analysis = std::make_shared<prove::Analysis>(std::move(result));
              auto messages = analysis->warnings();
              if (const auto added = refiner ? add_likely(*analysis, *refiner) : Result<>{}; !added)
                messages.push_back("no likely junk is listed, as " + added.error().message());
              return Outcome{describe(name, *analysis), analysis, messages};
            });
          }};
}

}  // namespace malrefine::cli
