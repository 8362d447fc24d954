// The numbers from the ELF specification and its x86 supplements that the loader uses. The system's
// <elf.h> is of no help: its macros clash with LIEF's names, and older copies lack RELR.
#pragma once

#include <cstdint>

namespace malrefine::elf {

// clang-format off
inline constexpr std::uint32_t
    sht_symtab = 2, sht_rela = 4, sht_nobits = 8, sht_rel = 9, sht_dynsym = 11,
    sht_init_array = 14, sht_fini_array = 15, sht_preinit_array = 16,

    stt_notype = 0, stt_object = 1, stt_func = 2, stt_ifunc = 10,

    dt_pltrelsz = 2, dt_pltgot = 3, dt_hash = 4, dt_strtab = 5, dt_symtab = 6, dt_rela = 7,
    dt_relasz = 8, dt_strsz = 10, dt_init = 12, dt_fini = 13, dt_rel = 17, dt_relsz = 18,
    dt_pltrel = 20, dt_jmprel = 23, dt_init_array = 25, dt_fini_array = 26, dt_init_arraysz = 27,
    dt_fini_arraysz = 28, dt_preinit_array = 32, dt_preinit_arraysz = 33, dt_relrsz = 35,
    dt_relr = 36, dt_android_rel = 0x6000000f, dt_android_rela = 0x60000011,
    dt_android_relr = 0x6fffe000, dt_android_relrsz = 0x6fffe001, dt_gnu_hash = 0x6ffffef5,
    dt_versym = 0x6ffffff0, dt_verneed = 0x6ffffffe,

    // The first five are the same on both architectures.
    r_none = 0, r_absolute = 1, r_glob_dat = 6, r_jump_slot = 7, r_relative = 8,
    r_386_irelative = 42, r_x64_pc32 = 2, r_x64_32 = 10, r_x64_size32 = 32, r_x64_irelative = 37;
// clang-format on

}  // namespace malrefine::elf
