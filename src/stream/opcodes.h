// Opcode streams of executables: lines of `id<TAB>label<TAB>mnemonic mnemonic …`.
#pragma once

#include <string>

#include "base/document.h"
#include "prove/analysis.h"

namespace malrefine::stream {

struct Options {
  bool refined = false;  // without proved junk and padding, and with displaced code put back
  bool keep_padding = false;
  bool bytes = false;  // in place of mnemonics
  bool by_function = false;
};

// The analysis must outlive the document. Only a refined stream needs its proofs.
[[nodiscard]] Document opcode_lines(std::string_view name, const prove::Analysis& analysis,
                                    const Options& options);

}  // namespace malrefine::stream
