// The X.509 certificates in a signature. The reference decodes each against the full schema; this
// checks its outline and that its parts are well formed, so it errs towards accepting.
#pragma once

#include <cstdint>
#include <optional>

#include "ember/v3/der.h"

namespace malrefine::ember::v3 {

// Names are compared in all certificates but the last, up to the first that cannot be read.
struct Certificates {
  std::uint64_t count = 0;
  bool has_self_signed = false, has_bad_name = false;
};

[[nodiscard]] Certificates read_certificates(std::optional<Der> list);

}  // namespace malrefine::ember::v3
