// Where the exception handlers of x64 Windows code resume.
//
// Unwind data names a routine and leaves the format of its data to it. A statically linked routine
// has no name, so the format is recognised by shape, and accepted only if it fits the data of every
// function that names the routine. A wrong guess would hide landing pads; no guess costs only junk.
#pragma once

#include <span>

#include "binary/builder.h"

namespace malrefine {

struct HandlerUse {
  Address routine = 0;
  Address data = 0;
  AddressRange function;
};

// Adds the landing pads, filters and funclets of all `uses` of one routine, if the format is known.
[[nodiscard]] FunctionRange::Handler read_handler_data(ImageBuilder& image,
                                                       std::span<const HandlerUse> uses);

}  // namespace malrefine
