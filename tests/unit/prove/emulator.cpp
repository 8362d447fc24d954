#include "emulator.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace malrefine::testing {
namespace {

constexpr std::size_t page_size = 0x1000;

// Unicorn keeps the translations of code that has been replaced.
constexpr std::size_t loads_per_engine = 256;

constexpr std::array<int, 8> x86_registers{UC_X86_REG_EAX, UC_X86_REG_ECX, UC_X86_REG_EDX,
                                           UC_X86_REG_EBX, UC_X86_REG_ESP, UC_X86_REG_EBP,
                                           UC_X86_REG_ESI, UC_X86_REG_EDI};
constexpr std::array<int, 16> x64_registers{
    UC_X86_REG_RAX, UC_X86_REG_RCX, UC_X86_REG_RDX, UC_X86_REG_RBX, UC_X86_REG_RSP, UC_X86_REG_RBP,
    UC_X86_REG_RSI, UC_X86_REG_RDI, UC_X86_REG_R8,  UC_X86_REG_R9,  UC_X86_REG_R10, UC_X86_REG_R11,
    UC_X86_REG_R12, UC_X86_REG_R13, UC_X86_REG_R14, UC_X86_REG_R15};

void check(uc_err error) {
  if (error != UC_ERR_OK) throw std::runtime_error(uc_strerror(error));
}

bool is_emulated_faithfully(const ZydisDecodedInstruction& info) {
  // Some of these give another result each time.
  if (info.meta.category == ZYDIS_CATEGORY_SYSTEM || info.meta.category == ZYDIS_CATEGORY_RDRAND)
    return false;
  // Of prefixes that contradict each other, Unicorn heeds another than processors do.
  const auto selects_opcode = [](const auto& prefix) {
    return prefix.value == 0x66 || prefix.value == 0xf2 || prefix.value == 0xf3;
  };
  if (std::ranges::count_if(std::span(info.raw.prefixes, info.raw.prefix_count), selects_opcode) >
      1)
    return false;
  // After a REX prefix, it takes the ah of these two for spl.
  if ((info.mnemonic == ZYDIS_MNEMONIC_LAHF || info.mnemonic == ZYDIS_MNEMONIC_SAHF) &&
      info.length > 1)
    return false;
  return true;
}

}  // namespace

Emulator::Emulator(Arch arch)
    : arch_(arch),
      general_(arch == Arch::x64 ? std::span<const int>(x64_registers) : x86_registers),
      pc_(arch == Arch::x64 ? UC_X86_REG_RIP : UC_X86_REG_EIP) {}

void Emulator::open() {
  uc_engine* engine = nullptr;
  engine_.reset();
  check(uc_open(UC_ARCH_X86, arch_ == Arch::x64 ? UC_MODE_64 : UC_MODE_32, &engine));
  engine_.reset(engine);
  check(uc_ctl_set_cpu_model(engine, UC_CPU_X86_BROADWELL));
  check(uc_mem_map(engine, code_base, page_size, UC_PROT_READ | UC_PROT_EXEC));
  check(uc_mem_map_ptr(engine, memory_base, memory_size, UC_PROT_READ | UC_PROT_WRITE,
                       memory_.data()));
  const uc_cb_hookcode_t on_step = [](uc_engine*, Address address, std::uint32_t, void* self) {
    static_cast<Emulator*>(self)->step(address);
  };
  uc_hook hook = 0;
  check(uc_hook_add(engine, &hook, UC_HOOK_CODE, reinterpret_cast<void*>(on_step), this, 1, 0));
  const uc_cb_hookmem_t on_read = [](uc_engine*, uc_mem_type, Address address, int, std::int64_t,
                                     void* self) {
    static_cast<Emulator*>(self)->read_code(address);
  };
  check(uc_hook_add(engine, &hook, UC_HOOK_MEM_READ, reinterpret_cast<void*>(on_read), this,
                    code_base, code_base + page_size));

  uc_context* context = nullptr;
  check(uc_context_alloc(engine, &context));
  at_reset_.reset(context);
  check(uc_context_save(engine, context));
}

void Emulator::load(const Code& code) {
  if (loads_++ % loads_per_engine == 0) open();
  code_ = code;
  facts_.assign(code.size(), std::nullopt);
  Code page = code;
  page.resize(page_size, std::byte{0xf4});  // hlt
  check(uc_mem_write(engine_.get(), code_base, page.data(), page.size()));
  check(uc_ctl_remove_cache(engine_.get(), code_base, code_base + page_size));
}

std::uint64_t Emulator::read(int reg) const {
  std::uint64_t value = 0;
  uc_reg_read(engine_.get(), reg, &value);
  return value;
}

void Emulator::write(int reg, std::uint64_t value) { uc_reg_write(engine_.get(), reg, &value); }

Emulator::Facts Emulator::decode(Address address) const {
  const bool wide = arch_ == Arch::x64;
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                   wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
  const auto bytes = std::span(code_).subspan(address - code_base);
  ZydisDecodedInstruction info;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  if (ZYAN_FAILED(
          ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &info, operands.data())))
    return {};
  const bool calls = info.meta.category == ZYDIS_CATEGORY_CALL;
  Facts facts{.is_faithful = is_emulated_faithfully(info),
              .pushes = calls || info.meta.category == ZYDIS_CATEGORY_PUSH ||
                        info.mnemonic == ZYDIS_MNEMONIC_ENTER,
              .is_indirect = info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
                             info.raw.imm[0].is_relative == 0,
              .displacement = static_cast<Address>(info.raw.disp.value),
              .returns_to = calls ? address + info.length : 0};
  // Every processor clears AF after and, or, xor and test.
  if (info.cpu_flags == nullptr || info.meta.category == ZYDIS_CATEGORY_LOGICAL) return facts;
  facts.undefined = info.cpu_flags->undefined & status_bits;
  if (info.meta.category == ZYDIS_CATEGORY_SHIFT || info.meta.category == ZYDIS_CATEGORY_ROTATE) {
    facts.count_mask = info.operand_width == 64 ? 63 : 31;
    const auto& count = operands.at(info.operand_count_visible - 1);
    if (count.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) facts.count = count.imm.value.u;
  }
  return facts;
}

std::uint64_t Emulator::undefined_by(const Facts& facts) const {
  if (facts.count_mask == 0) return facts.undefined;
  const auto count = facts.count.value_or(read(UC_X86_REG_CL)) & facts.count_mask;
  constexpr std::uint64_t overflow = ZYDIS_CPUFLAG_OF;
  return count == 0 ? 0 : count == 1 ? facts.undefined & ~overflow : facts.undefined | overflow;
}

// A call accounts for one return, and an address written out in the code for any number.
bool Emulator::account_for(Address address) {
  if (const auto call = std::ranges::find(return_addresses_, address);
      call != return_addresses_.end()) {
    return_addresses_.erase(call);
    return true;
  }
  const auto bytes = std::bit_cast<std::array<std::byte, 4>>(static_cast<std::uint32_t>(address));
  return std::ranges::contains_subrange(code_, bytes);
}

void Emulator::read_code(Address address) {
  const Address word = read_le<std::uint32_t>(code_, address - code_base).value_or(0);
  const bool is_table_entry = last_.is_indirect && word - code_base < code_.size();
  strayed_ |= address != last_.displacement && !is_table_entry;
}

void Emulator::step(Address address) {
  if (const std::uint64_t flags = std::exchange(last_.undefined, 0); flags != 0) {
    write(UC_X86_REG_EFLAGS, (read(UC_X86_REG_EFLAGS) & ~flags) | (last_flags_ & flags));
    write(pc_, address);  // leaves the translated block, which has its own idea of the flags
    return;
  }
  const Address stack = read(general_[State::rsp]);
  strayed_ |= stack > first_stack_pointer + max_stack_rise || stack < memory_base + 0x100;
  if (start_->clears_new_slots && !strayed_ && !last_.pushes && stack < last_stack_)
    std::ranges::fill(std::span(memory_).subspan(stack - memory_base, last_stack_ - stack), 0);
  gave_up_ |= steps_left_-- == 0;
  if (gave_up_ || address - code_base >= code_.size()) {
    uc_emu_stop(engine_.get());
    return;
  }
  strayed_ |= last_.is_indirect && !account_for(address);

  auto& facts = facts_[address - code_base];
  if (!facts) facts = decode(address);
  last_ = *facts;
  last_.undefined = undefined_by(last_);
  last_stack_ = stack;
  if (last_.undefined != 0)
    last_flags_ = start_->keeps_undefined_flags ? read(UC_X86_REG_EFLAGS) : 0;
  if (last_.returns_to != 0) return_addresses_.push_back(last_.returns_to);
  strayed_ |= !last_.is_faithful;  // Unicorn runs some bytes that no processor would
}

std::optional<State> Emulator::run(const State& start, std::size_t max_steps) {
  check(uc_context_restore(engine_.get(), at_reset_.get()));
  memory_ = start.memory;
  for (std::size_t i = 0; i < general_.size(); ++i) write(general_[i], start.general[i]);
  for (int i = 0; i < std::ssize(start.vector); ++i)
    uc_reg_write(engine_.get(), UC_X86_REG_XMM0 + i, start.vector[i].data());
  write(UC_X86_REG_EFLAGS, start.flags);
  steps_left_ = max_steps;
  last_ = {};
  last_stack_ = 0;
  return_addresses_.clear();
  start_ = &start;
  gave_up_ = strayed_ = false;

  const uc_err error = uc_emu_start(engine_.get(), start.pc, 0, 0, 0);
  const bool left = error == UC_ERR_OK || error == UC_ERR_FETCH_UNMAPPED;
  if (!left || gave_up_) return std::nullopt;

  State end{.flags = read(UC_X86_REG_EFLAGS), .pc = read(pc_), .memory = memory_};
  for (std::size_t i = 0; i < general_.size(); ++i) end.general[i] = read(general_[i]);
  for (int i = 0; i < std::ssize(end.vector); ++i)
    uc_reg_read(engine_.get(), UC_X86_REG_XMM0 + i, end.vector[i].data());
  strayed_ |= end.general[State::rsp] - memory_base >= memory_size;
  return end;
}

}  // namespace malrefine::testing
