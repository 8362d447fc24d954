// The real processor. A stub loads every register, jumps to the instruction and saves them again.
//
// The rest of the code page is `hlt`, so a jump ends in a signal just as a fault does. The handler
// notes where it happened and resumes in the stub. 32-bit code runs in Linux's compatibility
// segment.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "processor.h"

namespace malrefine::x86 {
namespace {

constexpr std::uint16_t code_segment_32 = 0x23, code_segment_64 = 0x33;
constexpr std::array signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};

// The standard layout of `xsave`, up to AVX.
struct alignas(64) SaveArea {
  std::uint16_t x87_control, x87_status;
  std::uint8_t x87_tags;
  std::array<std::uint64_t, 2> x87_pointers;
  std::uint32_t mxcsr, mxcsr_mask;
  std::array<Wide, 8> x87;
  std::array<Wide, 16> xmm;
  std::array<Wide, 6> unused;
  std::array<std::uint64_t, 8> header;
  std::array<Wide, 16> ymm_high;
};

struct Frame {
  std::array<std::uint64_t, 16> general;
  std::uint64_t flags, host_stack;
  std::uint32_t entry, segment;
  std::uint64_t next;
  SaveArea vectors;
};
static_assert(offsetof(Frame, flags) == 128 && offsetof(Frame, entry) == 144 &&
              offsetof(Frame, vectors) == 192 && offsetof(SaveArea, ymm_high) == 576);

}  // namespace

extern "C" {
Frame stub_frame;
void stub_enter();
void stub_leave();
void stub_leave_on_host_stack();
}

asm(R"(
  .macro each_register action
    .set .Lat, 0
    .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
      \action \name
      .set .Lat, .Lat + 8
    .endr
  .endm
  .macro load_register name
    mov stub_frame + .Lat(%rip), %\name
  .endm
  .macro save_register name
    .ifnc \name, rsp
      mov %\name, stub_frame + .Lat(%rip)
    .endif
  .endm

  .pushsection .text
stub_enter:
  .irp name, rbx, rbp, r12, r13, r14, r15
    push %\name
  .endr
  push $0x1f80
  mov %rsp, stub_frame + 136(%rip)
  mov $7, %eax
  xor %edx, %edx
  fninit
  xrstor64 stub_frame + 192(%rip)
  cmpl $0x33, stub_frame + 148(%rip)
  je 1f
  mov %ss, %eax
  .irp name, ds, es, gs
    mov %eax, %\name
  .endr
1:
  pushq stub_frame + 128(%rip)
  popfq
  each_register load_register
  ljmpl *stub_frame + 144(%rip)

stub_leave:
  mov %rsp, stub_frame + 32(%rip)
  mov stub_frame + 136(%rip), %rsp
stub_leave_on_host_stack:
  each_register save_register
  pushfq
  popq stub_frame + 128(%rip)
  push $0x202
  popfq
  mov $7, %eax
  xor %edx, %edx
  xsave64 stub_frame + 192(%rip)
  fninit
  vzeroupper
  ldmxcsr (%rsp)
  .irp name, rax, r15, r14, r13, r12, rbp, rbx
    pop %\name
  .endr
  ret
  .popsection
)");

namespace {

volatile std::sig_atomic_t running = 0;

void on_signal(int number, siginfo_t* /*info*/, void* context) {
  if (running == 0) {
    std::signal(number, SIG_DFL);  // a crash of the test itself
    return;
  }
  running = 0;
  auto& saved = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  stub_frame.next = saved[REG_RIP];
  stub_frame.general[cell::rsp] = saved[REG_RSP];
  saved[REG_RSP] = static_cast<greg_t>(stub_frame.host_stack);
  saved[REG_RIP] = reinterpret_cast<greg_t>(&stub_leave_on_host_stack);
  saved[REG_CSGSFS] = (saved[REG_CSGSFS] & ~greg_t{0xffff}) | code_segment_64;
}

std::uint8_t* map_page(Address address, int protection) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* const wanted = reinterpret_cast<void*>(address);
  if (mmap(wanted, page_size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != wanted)
    throw std::runtime_error("cannot map a scratch page");
  return static_cast<std::uint8_t*>(wanted);
}

class Native final : public Processor {
 public:
  explicit Native(Arch arch) : arch_(arch) {
    std::fill_n(code_, page_size, hlt);
    const stack_t stack{.ss_sp = signal_stack_.data(), .ss_size = signal_stack_.size()};
    sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (const int number : signals) sigaction(number, &action, nullptr);
  }

  ~Native() override {
    for (const int number : signals) std::signal(number, SIG_DFL);
    const stack_t none{.ss_flags = SS_DISABLE};
    sigaltstack(&none, nullptr);
    munmap(code_, page_size);
    munmap(data_, page_size);
  }

  [[nodiscard]] bool is_emulated() const override { return false; }

  void load(Bytes instruction) override {
    std::uint8_t* at = code_ + (code_address - code_page);
    std::fill_n(at, 64, hlt);
    const auto append = [&](auto... values) {
      ((std::memcpy(at, &values, sizeof values), at += sizeof values), ...);
    };
    for (const std::byte byte : instruction) append(byte);
    end_ = code_address + instruction.size();
    if (arch_ == Arch::x86)  // a far jump to the bytes after it
      append(std::uint8_t{0xea}, static_cast<std::uint32_t>(end_ + 7), code_segment_64);
    append(std::uint16_t{0x25ff}, std::uint32_t{0},
           reinterpret_cast<Address>(&stub_leave));  // jmp [rip]
  }

  [[nodiscard]] State run(const State& before) override {
    const Untracked& other = before.untracked;
    stub_frame = {.general = before.general,
                  .flags = before.flags,
                  .entry = code_address,
                  .segment = arch_ == Arch::x64 ? code_segment_64 : code_segment_32,
                  .next = end_,
                  .vectors = {.x87_control = other.x87_control,
                              .x87_status = other.x87_status,
                              .x87_tags = other.x87_tags,
                              .mxcsr = other.mxcsr,
                              .x87 = other.x87,
                              .xmm = before.xmm,
                              .header = {7},
                              .ymm_high = other.ymm_high}};
    std::memcpy(data_, before.memory.data(), page_size);
    running = 1;
    stub_enter();
    running = 0;

    const SaveArea& saved = stub_frame.vectors;
    State after{.general = stub_frame.general,
                .xmm = saved.xmm,
                .flags = stub_frame.flags,
                .untracked = {saved.ymm_high, saved.x87, saved.x87_control, saved.x87_status,
                              saved.x87_tags, saved.mxcsr},
                .next = stub_frame.next};
    std::memcpy(after.memory.data(), data_, page_size);
    if (arch_ == Arch::x86) {
      // What 32-bit code cannot name is undefined after the switch back.
      for (auto& value : after.general) value &= 0xffff'ffff;
      std::ranges::copy(std::span(other.ymm_high).last(8), after.untracked.ymm_high.begin() + 8);
    }
    return after;
  }

 private:
  static constexpr std::uint8_t hlt = 0xf4;

  Arch arch_;
  Address end_ = 0;
  std::uint8_t* code_ = map_page(code_page, PROT_READ | PROT_WRITE | PROT_EXEC);
  std::uint8_t* data_ = map_page(data_page, PROT_READ | PROT_WRITE);
  std::vector<std::byte> signal_stack_ = std::vector<std::byte>(1 << 17);
};

// Whether 32-bit code runs, reaches memory and faults as it should, and stays 32-bit code across
// the kernel's interruptions.
bool x86_code_works() {
  Native processor(Arch::x86);
  // again: inc ebx; loop again; mov [eax], ebx
  processor.load(as_bytes("\x43\xe2\xfd\x89\x18"));
  constexpr std::uint64_t rounds = 1 << 25;
  const State stored = processor.run({.general = {data_page, rounds}});
  const State faulted = processor.run({.general = {0, 1}});
  return stored.next == code_address + 5 && stored.general[cell::rbx] == rounds &&
         stored.memory[3] == rounds >> 24 && faulted.next == code_address + 3;
}

// A kernel without the segment may kill the process that asks.
bool kernel_runs_x86_code() {
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    _exit(x86_code_works() ? 0 : 1);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

std::unique_ptr<Processor> native_processor(Arch arch) {
  static const bool runs_x86 = kernel_runs_x86_code();
  return arch == Arch::x64 || runs_x86 ? std::make_unique<Native>(arch) : nullptr;
}

}  // namespace malrefine::x86
