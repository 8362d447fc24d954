#include "x86/imports.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>

namespace malrefine::x86 {
namespace {

const Import* import_in_slot(const Image& image, const Decoded& transfer, bool in_thunk) {
  const MemoryOperand& memory = transfer.form->memory;
  if (!memory.read || memory.per_thread || memory.index != cell::none) return nullptr;
  if (memory.base == cell::none) return image.import_at(transfer.memory_offset());
  // Position-independent 32-bit thunks find the table in ebx.
  if (!in_thunk || memory.base != cell::rbx || image.arch != Arch::x86) return nullptr;
  return image.import_at((image.global_offset_table + transfer.memory_offset()) & 0xffff'ffff);
}

}  // namespace

const Import* import_behind(const Survey& survey, Position at) {
  if (at == none) return nullptr;
  Decoded first = survey.decode(at);
  if (first.form != nullptr && first.form->landing) first = survey.decode(at + first.form->length);
  if (first.form == nullptr || first.form->flow != Flow::indirect_jump) return nullptr;
  return import_in_slot(survey.image, first, true);
}

const Import* import_reached(const Survey& survey, const Decoded& transfer) {
  if (transfer.form->has_target())
    return import_behind(survey, survey.space.position_of(transfer.target()));
  return import_in_slot(survey.image, transfer, false);
}

bool never_returns(const Import& import) {
  static const std::unordered_set<std::string_view> names{"abort",
                                                          "exit",
                                                          "_exit",
                                                          "_Exit",
                                                          "quick_exit",
                                                          "err",
                                                          "errx",
                                                          "verr",
                                                          "verrx",
                                                          "longjmp",
                                                          "_longjmp",
                                                          "siglongjmp",
                                                          "__longjmp_chk",
                                                          "pthread_exit",
                                                          "thrd_exit",
                                                          "__assert_fail",
                                                          "__assert_perror_fail",
                                                          "__chk_fail",
                                                          "__fortify_fail",
                                                          "__stack_chk_fail",
                                                          "__libc_start_main",
                                                          "__cxa_throw",
                                                          "__cxa_rethrow",
                                                          "__cxa_bad_cast",
                                                          "__cxa_bad_typeid",
                                                          "__cxa_call_unexpected",
                                                          "__cxa_throw_bad_array_new_length",
                                                          "_Unwind_Resume",
                                                          "_ZSt9terminatev",
                                                          "ExitProcess",
                                                          "ExitThread",
                                                          "FatalExit",
                                                          "FreeLibraryAndExitThread",
                                                          "RtlExitUserProcess",
                                                          "RtlExitUserThread",
                                                          "KeBugCheck",
                                                          "KeBugCheckEx",
                                                          "ExRaiseStatus",
                                                          "_CxxThrowException",
                                                          "_amsg_exit",
                                                          "_invalid_parameter_noinfo_noreturn",
                                                          "_invoke_watson",
                                                          "__std_terminate",
                                                          "terminate"};
  const std::string_view name = import.name;
  return names.contains(name) || (name.starts_with("_ZSt") && name.contains("__throw_"));
}

bool reads_bytes(const Import& import) {
  static constexpr std::array parts{"mem",   "Memory", "str",   "printf",  "puts",   "write",
                                    "Write", "send",   "crc32", "protect", "Protect"};
  return std::ranges::any_of(parts, [&](const char* part) { return import.name.contains(part); }) &&
         !import.name.contains("register");
}

}  // namespace malrefine::x86
