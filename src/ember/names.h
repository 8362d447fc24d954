// How the references spell flags, enumerations and warnings. Spellings are hashed and positions
// are columns, so neither may change, the misspelt ones included.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "ember/scheme.h"
#include "ember/texts.h"

namespace malrefine::ember {

struct Named {
  std::string_view name;
  std::uint32_t value;
};

// A flag is named when any bit of its mask is set, so one alignment gives many names.
[[nodiscard]] Texts coff_flag_names(Version version, std::uint32_t field);
[[nodiscard]] Texts dll_flag_names(std::uint32_t field);
[[nodiscard]] Texts section_flag_names(Version version, std::uint32_t field);

// As a record has them, with v3's prefix, and with each version's word for an unknown value.
[[nodiscard]] std::string machine_name(Version version, std::uint32_t value);
[[nodiscard]] std::string subsystem_name(Version version, std::uint32_t value);

inline constexpr std::string_view machine_prefix = "IMAGE_FILE_MACHINE_";
inline constexpr std::string_view subsystem_prefix = "IMAGE_SUBSYSTEM_";

// clang-format off
inline constexpr auto coff_flags_v2 = std::to_array<Named>({
    {"RELOCS_STRIPPED", 0x1}, {"EXECUTABLE_IMAGE", 0x2}, {"LINE_NUMS_STRIPPED", 0x4},
    {"LOCAL_SYMS_STRIPPED", 0x8}, {"AGGRESSIVE_WS_TRIM", 0x10}, {"LARGE_ADDRESS_AWARE", 0x20},
    {"BYTES_REVERSED_LO", 0x80}, {"CHARA_32BIT_MACHINE", 0x100}, {"DEBUG_STRIPPED", 0x200},
    {"REMOVABLE_RUN_FROM_SWAP", 0x400}, {"NET_RUN_FROM_SWAP", 0x800}, {"SYSTEM", 0x1000},
    {"DLL", 0x2000}, {"UP_SYSTEM_ONLY", 0x4000}, {"BYTES_REVERSED_HI", 0x8000},
});

inline constexpr auto coff_flags_v3 = std::to_array<Named>({
    {"RELOCS_STRIPPED", 0x1}, {"EXECUTABLE_IMAGE", 0x2}, {"LINE_NUMS_STRIPPED", 0x4},
    {"LOCAL_SYMS_STRIPPED", 0x8}, {"AGGRESIVE_WS_TRIM", 0x10}, {"LARGE_ADDRESS_AWARE", 0x20},
    {"16BIT_MACHINE", 0x40}, {"BYTES_REVERSED_LO", 0x80}, {"32BIT_MACHINE", 0x100},
    {"DEBUG_STRIPPED", 0x200}, {"REMOVABLE_RUN_FROM_SWAP", 0x400}, {"NET_RUN_FROM_SWAP", 0x800},
    {"SYSTEM", 0x1000}, {"DLL", 0x2000}, {"UP_SYSTEM_ONLY", 0x4000}, {"BYTES_REVERSED_HI", 0x8000},
});

inline constexpr auto dll_flags = std::to_array<Named>({
    {"HIGH_ENTROPY_VA", 0x20}, {"DYNAMIC_BASE", 0x40}, {"FORCE_INTEGRITY", 0x80},
    {"NX_COMPAT", 0x100}, {"NO_ISOLATION", 0x200}, {"NO_SEH", 0x400}, {"NO_BIND", 0x800},
    {"APPCONTAINER", 0x1000}, {"WDM_DRIVER", 0x2000}, {"GUARD_CF", 0x4000},
    {"TERMINAL_SERVER_AWARE", 0x8000},
});

inline constexpr auto section_flags = std::to_array<Named>({
    {"TYPE_NO_PAD", 0x8}, {"CNT_CODE", 0x20}, {"CNT_INITIALIZED_DATA", 0x40},
    {"CNT_UNINITIALIZED_DATA", 0x80}, {"LNK_OTHER", 0x100}, {"LNK_INFO", 0x200},
    {"LNK_REMOVE", 0x800}, {"LNK_COMDAT", 0x1000}, {"GPREL", 0x8000}, {"MEM_16BIT", 0x20000},
    {"MEM_LOCKED", 0x40000}, {"MEM_PRELOAD", 0x80000}, {"ALIGN_1BYTES", 0x100000},
    {"ALIGN_2BYTES", 0x200000}, {"ALIGN_4BYTES", 0x300000}, {"ALIGN_8BYTES", 0x400000},
    {"ALIGN_16BYTES", 0x500000}, {"ALIGN_32BYTES", 0x600000}, {"ALIGN_64BYTES", 0x700000},
    {"ALIGN_128BYTES", 0x800000}, {"ALIGN_256BYTES", 0x900000}, {"ALIGN_512BYTES", 0xa00000},
    {"ALIGN_1024BYTES", 0xb00000}, {"ALIGN_2048BYTES", 0xc00000}, {"ALIGN_4096BYTES", 0xd00000},
    {"ALIGN_8192BYTES", 0xe00000}, {"LNK_NRELOC_OVFL", 0x1000000}, {"MEM_DISCARDABLE", 0x2000000},
    {"MEM_NOT_CACHED", 0x4000000}, {"MEM_NOT_PAGED", 0x8000000}, {"MEM_SHARED", 0x10000000},
    {"MEM_EXECUTE", 0x20000000}, {"MEM_READ", 0x40000000}, {"MEM_WRITE", 0x80000000},
});

inline constexpr auto more_section_flags_v3 = std::to_array<Named>({
    {"TYPE_DSECT", 0x1}, {"TYPE_NOLOAD", 0x2}, {"TYPE_GROUP", 0x4}, {"TYPE_COPY", 0x10},
    {"LNK_OVER", 0x400}, {"MEM_PROTECTED", 0x4000}, {"NO_DEFER_SPEC_EXC", 0x4000},
    {"MEM_FARDATA", 0x8000}, {"MEM_SYSHEAP", 0x10000}, {"MEM_PURGEABLE", 0x20000},
    {"ALIGN_MASK", 0xf00000},
});

inline constexpr auto machines_v2 = std::to_array<Named>({
    {"UNKNOWN", 0x0}, {"AM33", 0x13}, {"I386", 0x14c}, {"R4000", 0x166}, {"WCEMIPSV2", 0x169},
    {"SH3", 0x1a2}, {"SH3DSP", 0x1a3}, {"SH4", 0x1a6}, {"SH5", 0x1a8}, {"ARM", 0x1c0},
    {"THUMB", 0x1c2}, {"ARMNT", 0x1c4}, {"POWERPC", 0x1f0}, {"POWERPCFP", 0x1f1}, {"IA64", 0x200},
    {"MIPS16", 0x266}, {"MIPSFPU", 0x366}, {"MIPSFPU16", 0x466}, {"EBC", 0xebc}, {"AMD64", 0x8664},
    {"M32R", 0x9041}, {"INVALID", 0xffff},
});

inline constexpr auto machines_v3 = std::to_array<Named>({
    {"UNKNOWN", 0x0}, {"I386", 0x14c}, {"R3000", 0x162}, {"R4000", 0x166}, {"R10000", 0x168},
    {"WCEMIPSV2", 0x169}, {"ALPHA", 0x184}, {"SH3", 0x1a2}, {"SH3DSP", 0x1a3}, {"SH3E", 0x1a4},
    {"SH4", 0x1a6}, {"SH5", 0x1a8}, {"ARM", 0x1c0}, {"THUMB", 0x1c2}, {"ARMNT", 0x1c4},
    {"AM33", 0x1d3}, {"POWERPC", 0x1f0}, {"POWERPCFP", 0x1f1}, {"IA64", 0x200}, {"MIPS16", 0x266},
    {"ALPHA64", 0x284}, {"AXP64", 0x284}, {"MIPSFPU", 0x366}, {"MIPSFPU16", 0x466},
    {"TRICORE", 0x520}, {"CEF", 0xcef}, {"EBC", 0xebc}, {"RISCV32", 0x5032}, {"RISCV64", 0x5064},
    {"RISCV128", 0x5128}, {"LOONGARCH32", 0x6232}, {"LOONGARCH64", 0x6264}, {"AMD64", 0x8664},
    {"M32R", 0x9041}, {"ARM64", 0xaa64}, {"CEE", 0xc0ee},
});

inline constexpr auto subsystems = std::to_array<Named>({
    {"UNKNOWN", 0x0}, {"NATIVE", 0x1}, {"WINDOWS_GUI", 0x2}, {"WINDOWS_CUI", 0x3}, {"OS2_CUI", 0x5},
    {"POSIX_CUI", 0x7}, {"NATIVE_WINDOWS", 0x8}, {"WINDOWS_CE_GUI", 0x9}, {"EFI_APPLICATION", 0xa},
    {"EFI_BOOT_SERVICE_DRIVER", 0xb}, {"EFI_RUNTIME_DRIVER", 0xc}, {"EFI_ROM", 0xd}, {"XBOX", 0xe},
    {"WINDOWS_BOOT_APPLICATION", 0x10},
});

inline constexpr auto directory_names_v2 = std::to_array<std::string_view>({
    "EXPORT_TABLE", "IMPORT_TABLE", "RESOURCE_TABLE", "EXCEPTION_TABLE", "CERTIFICATE_TABLE",
    "BASE_RELOCATION_TABLE", "DEBUG", "ARCHITECTURE", "GLOBAL_PTR", "TLS_TABLE",
    "LOAD_CONFIG_TABLE", "BOUND_IMPORT", "IAT", "DELAY_IMPORT_DESCRIPTOR", "CLR_RUNTIME_HEADER",
});

inline constexpr auto directory_names_v3 = std::to_array<std::string_view>({
    "EXPORT", "IMPORT", "RESOURCE", "EXCEPTION", "SECURITY", "BASERELOC", "DEBUG", "COPYRIGHT",
    "GLOBALPTR", "TLS", "LOAD_CONFIG", "BOUND_IMPORT", "IAT", "DELAY_IMPORT", "COM_DESCRIPTOR",
    "RESERVED",
});

// Fragments of the messages of pefile (MIT licence), which v3 uses as identifiers.
inline constexpr auto warning_keys = std::to_array<std::string_view>({
    "AddressOfEntryPoint lies outside the sections' boundaries...",
    "Bad RVA in relocation data...",
    "Byte 0x...",
    "Corrupt header...",
    "Damaged Import Table information...",
    "Don't know how to parse LOAD_CONFIG information for non-PE32...",
    "Error, too many imported symbols...",
    "Error parsing a resource directory data entry...",
    "Error parsing export directory at RVA...",
    "Error parsing resource of type RT_STRING at...",
    "Error parsing StringFileInfo/VarFileInfo struct...",
    "Error parsing the Delay import directory...",
    "Error parsing the Delay import directory at RVA...",
    "Error parsing the import directory at RVA...",
    "Error parsing the import directory. Invalid Import data at RVA...",
    "Error parsing the import table. Entries go beyond bounds...",
    "Error parsing the import table. AddressOfData overlaps with THUNK_DATA for THUNK at RVA...",
    "Error parsing the import table. Invalid data at RVA...",
    "Error parsing the resources directory. Excessively nested table depth...",
    "Error parsing the resources directory. The directory contains...",
    "Error parsing the resources directory. The file contains at least...",
    "Error parsing the resources directory. Entry...",
    "Error parsing the resources directory, attempting to read entry name. Entry names overlap...",
    ("Error parsing the resources directory, attempting to read entry name. Can't read unicode "
     "string at offset..."),
    "Error parsing the version information, attempting to read OffsetToData with RVA...",
    "Error parsing the version information, attempting to read VS_VERSION_INFO string...",
    "Error parsing the version information, attempting to read VarFileInfo Var string...",
    "Error parsing the version information, attempting to read StringFileInfo string...",
    "Error parsing the version information, attempting to read StringTable string...",
    "Error parsing the version information, attempting to read StringTable Key string...",
    "Error parsing the version information, to read StringTable Value string...",
    "Excessive number of imports...",
    "Export directory contains more than 10 repeated entries...",
    "Failed parsing FunctionEntry of UNWIND_INFO at...",
    "Failed rendering pascal string, attempting to read from RVA 0x...",
    "Failed rendering unicode string, attempting to read from RVA 0x...",
    "Failed to process directory...",
    "FunctionEntry of UNWIND_INFO at...",
    "If SectionAlignment...",
    "If FileAlignment > 0x200 it should be a power of 2. Value...",
    "Imported symbols contain entries typical of packed executables...",
    "Invalid bdd dynamic relocation...",
    "Invalid bdd info...",
    "Invalid debug information...",
    "Invalid function override header...",
    "Invalid function override info...",
    "Invalid IMAGE_DYNAMIC_RELOCATION_TABLE information...",
    "Invalid LOAD_CONFIG information...",
    "Invalid relocation information. Can't read...",
    "Invalid relocation information. SizeOfBlock too large...",
    "Invalid relocation information. VirtualAddress outside...",
    "Invalid resources directory. Can't read...",
    "Invalid resources directory. Can't parse directory data at RVA...",
    "Invalid TLS information. Can't read...",
    "Invalid type 0x...",
    "Invalid VS_VERSION_INFO block...",
    "No parsing available for IMAGE_DYNAMIC_RELOCATION_TABLE...",
    "Overlapping offsets in relocation data...",
    "Possibly corrupt file. AddressOfEntryPoint lies outside the file...",
    "Relocating image but PE does not have (or pefile cannot parse) a DIRECTORY_ENTRY_BASERELOC...",
    "Resource size...",
    "Rich Header is malformed...",
    "Rich Header is not in Microsoft format, possibly malformed...",
    "RVA AddressOfFunctions in the export directory points to an invalid...",
    "RVA AddressOfNames in the export directory points to an invalid...",
    "RVA of IMAGE_BOUND_IMPORT_DESCRIPTOR points...",
    "SizeOfHeaders is smaller than AddressOfEntryPoint...",
    "Suspicious flags set for section...",
    "Suspicious NumberOfRvaAndSizes in the Optional Header...",
    "Suspicious value found parsing section...",
    "The Bound Imports directory exists but can't be parsed...",
    "Too many warnings parsing section. Aborting...",
    "Too many errors parsing the Delay import directory...",
    "Too many errors parsing the import directory...",
    "Too many sections...",
    "Unknown UNWIND_CODE at...",
    "Unsupported version of UNWIND_INFO...",
    "...Contents are null-bytes.",
    "...No data in the file (is this corkami's virtsectblXP?).",
    "...PointerToRawData points beyond the end of the file.",
    ("...PointerToRawData should normally be a multiple of FileAlignment, this might imply the "
     "file is trying to confuse tools which parse this incorrectly."),
    "...SizeOfRawData is larger than file.",
    "...VirtualSize is extremely large > 256MiB",
    "...VirtualAddress is beyond 0x10000000",
    "...symbol entries. Assuming corrupt.",
    "...ordinal entries. Assuming corrupt.",
    "...Assuming corrupt.",
});
// clang-format on

}  // namespace malrefine::ember
