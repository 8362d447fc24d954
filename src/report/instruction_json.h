// An instruction in a scan's JSON.
#pragma once

#include "base/json.h"
#include "x86/program.h"
#include "x86/text.h"

namespace malrefine::report {

class InstructionJson {
 public:
  explicit InstructionJson(const x86::Program& program)
      : program_(program), formatter_(program.image->arch) {}

  // Leaves the object open.
  void start(JsonBuilder& json, x86::InstructionId id) {
    const x86::Decoded instruction = program_.at(id);
    text_.clear();
    append_address(text_, instruction.address);
    put(json, R"({"address":)", text_);
    put(json, R"(,"offset":)", program_.offset(id));
    text_.clear();
    append_hex(text_, program_.bytes(id));
    put(json, R"(,"bytes":)", text_);
    put(json, R"(,"text":)", formatter_.text_of(instruction));
  }

 private:
  const x86::Program& program_;
  x86::Formatter formatter_;
  std::string text_;
};

}  // namespace malrefine::report
