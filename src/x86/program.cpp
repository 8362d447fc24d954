#include "x86/program.h"

#include <format>

#include "x86/blocks.h"
#include "x86/certainty.h"
#include "x86/discover.h"
#include "x86/functions.h"

namespace malrefine::x86 {

Result<Program> recover(const Image& image) {
  Program program(image);
  {
    Survey survey(image, program.space, *program.decoder);
    discover(survey);
    if (program.decoder->exhausted())
      return fail("its code has more kinds of instruction than any real program",
                  "it is probably compressed or encrypted data; unpack it first");
    if (!build_blocks(survey, program))
      return fail(std::format("it has more than {} instructions", max_instructions),
                  "cut out the part that matters and scan it with --raw");
  }
  build_functions(program);
  mark_certain(program);
  return program;
}

}  // namespace malrefine::x86
