#include "x86/decoder.h"

namespace malrefine::x86 {

Decoder::Decoder(Arch arch) : arch_(arch), forms_(max_forms / page), nodes_(max_nodes / page) {
  add_node();
  add(Form{});
  // `call $+5` is how code learns its own address. It never returns, so it is no call.
  Form push = describe(arch, as_bytes({"\xe8\0\0\0\0", 5})).value_or(Form{});
  push.flow = Flow::next;
  push.op = Op::push_address;
  add(push);
}

FormId Decoder::add(const Form& form) {
  if (form_count_ % page == 0) forms_[form_count_ / page] = std::make_unique<Form[]>(page);
  forms_[form_count_ / page][form_count_ % page] = form;
  return form_count_++;
}

std::uint32_t Decoder::add_node() {
  if (node_count_ % page == 0) nodes_[node_count_ / page] = std::make_unique<Node[]>(page);
  return node_count_++;
}

FormId Decoder::learn(Bytes bytes) {
  const auto described = describe(arch_, bytes);
  if (!described) return 0;
  const std::scoped_lock lock(mutex_);
  exhausted_ |= form_count_ == max_forms || node_count_ + described->key_length > max_nodes;
  if (exhausted_) return 0;

  const bool is_plain_call = described->flow == Flow::call && described->length == 5;
  const std::uint32_t facts =
      leaf | (is_plain_call ? plain_call : 0) | (described->length << length_shift);
  std::uint32_t entry = 0;
  for (unsigned i = 0; (entry & leaf) == 0; ++i) {
    auto& next = slot(entry, bytes[i]);
    entry = next.load(std::memory_order_relaxed);
    if (entry != 0) continue;
    entry = i + 1 == described->key_length ? add(*described) | facts : add_node();
    next.store(entry, std::memory_order_release);
  }
  return checked(entry, bytes);
}

}  // namespace malrefine::x86
