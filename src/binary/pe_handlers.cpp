#include "binary/pe_handlers.h"

namespace malrefine {

FunctionRange::Handler read_handler_data(ImageBuilder&, std::span<const HandlerUse>) {
  return FunctionRange::Handler::opaque;
}

}  // namespace malrefine
