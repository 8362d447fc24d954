// Unicorn as a 32-bit processor. The registers without a cell start each run at their defaults.
#include <unicorn/unicorn.h>

#include <stdexcept>

#include "processor.h"

namespace malrefine::x86 {
namespace {

constexpr std::array general_ids{UC_X86_REG_EAX, UC_X86_REG_ECX, UC_X86_REG_EDX, UC_X86_REG_EBX,
                                 UC_X86_REG_ESP, UC_X86_REG_EBP, UC_X86_REG_ESI, UC_X86_REG_EDI};

void require(uc_err error) {
  if (error != UC_ERR_OK) throw std::runtime_error(uc_strerror(error));
}

class Emulator final : public Processor {
 public:
  Emulator() {
    require(uc_open(UC_ARCH_X86, UC_MODE_32, &engine_));
    require(uc_mem_map(engine_, code_page, page_size, UC_PROT_READ | UC_PROT_EXEC));
    require(uc_mem_map_ptr(engine_, data_page, page_size, UC_PROT_READ | UC_PROT_WRITE, &data_));
    require(uc_context_alloc(engine_, &initial_));
    require(uc_context_save(engine_, initial_));
  }

  ~Emulator() override {
    uc_context_free(initial_);
    uc_close(engine_);
  }

  [[nodiscard]] bool is_emulated() const override { return true; }

  void load(Bytes instruction) override {
    Page code;
    code.fill(hlt);
    std::memcpy(&code[code_address - code_page], instruction.data(), instruction.size());
    require(uc_mem_write(engine_, code_page, code.data(), code.size()));
    require(uc_ctl_remove_cache(engine_, code_page, code_page + page_size));
  }

  [[nodiscard]] State run(const State& before) override {
    State state = before;
    data_ = before.memory;
    require(uc_context_restore(engine_, initial_));
    transfer(state, uc_reg_write);
    const uc_err error = uc_emu_start(engine_, code_address, code_page, 0, 0);
    transfer(state, uc_reg_read);
    state.memory = data_;
    require(uc_reg_read(engine_, UC_X86_REG_EIP, &state.next));
    if (error == UC_ERR_OK) {
      --state.next;  // it has run a `hlt`
    } else if (error != UC_ERR_FETCH_UNMAPPED && error != UC_ERR_FETCH_PROT) {
      return before;  // Unicorn's state after a fault is not exact
    }
    return state;
  }

 private:
  static constexpr std::uint8_t hlt = 0xf4;

  template <class Access>
  void transfer(State& state, Access access) {
    for (int i = 0; i < 8; ++i) {
      require(access(engine_, general_ids[i], &state.general[i]));
      require(access(engine_, UC_X86_REG_XMM0 + i, &state.xmm[i]));
    }
    require(access(engine_, UC_X86_REG_EFLAGS, &state.flags));
  }

  alignas(page_size) Page data_{};
  uc_engine* engine_ = nullptr;
  uc_context* initial_ = nullptr;
};

}  // namespace

std::unique_ptr<Processor> emulated_x86_processor() { return std::make_unique<Emulator>(); }

}  // namespace malrefine::x86
