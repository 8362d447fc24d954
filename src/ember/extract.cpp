#include "ember/extract.h"

#include "base/sha256.h"
#include "ember/counts.h"
#include "ember/string_block.h"
#include "ember/v2/pe.h"
#include "ember/v3/pe.h"

namespace malrefine::ember {

Result<Record> extract(Bytes file, Version version) {
  if (file.empty()) return fail("it is empty, and so has no features", "leave it out");
  const CountedFile counted(file);
  Record record{.version = version,
                .sha256 = sha256(file),
                .histogram = counted.histogram(),
                .byteentropy = counted.byteentropy(),
                .strings = read_strings(file, version),
                .general = {.size = file.size()}};
  if (version == Version::v2) {
    read_pe_v2(counted, record);
    return record;
  }
  record.general.entropy = entropy_v3(record.histogram);
  for (std::size_t at = 0; at < record.general.start_bytes.size(); ++at)
    record.general.start_bytes[at] = read_le<std::uint8_t>(file, at).value_or(0);
  read_pe_v3(counted, record);
  record.empty_section_block = record.general.is_pe == 0;
  return record;
}

}  // namespace malrefine::ember
