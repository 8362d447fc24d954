// DWARF call-frame information and GCC's exception tables, in ELF files and in MinGW's PE files.
//
// Stripping leaves these in place, so they are the best source of function boundaries, and the only
// source of landing pads, to which no instruction refers. The formats are those of the Linux
// Standard Base ("Exception Frames") and of DWARF 4, section 6.4.
#pragma once

#include <optional>
#include <vector>

#include "binary/builder.h"

namespace malrefine {

// Reads the records that .eh_frame_hdr lists. False if it is unreadable or has no such list.
[[nodiscard]] bool read_eh_frame_header(ImageBuilder& image, Address header);

// Reads the records from `start` to the terminator or the end of the section.
void read_eh_frame(ImageBuilder& image, Address start);

// Looks for .eh_frame by its shape, for files in which no header points to it.
[[nodiscard]] std::optional<Address> find_eh_frame(ImageBuilder& image);

// Adds the landing pads in a function's language-specific data area to `pads`. False if the bytes
// at `lsda` are no such table.
[[nodiscard]] bool read_lsda(ImageBuilder& image, Address lsda, AddressRange function,
                             std::vector<Entry>& pads);

}  // namespace malrefine
