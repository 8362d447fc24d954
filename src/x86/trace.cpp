#include "x86/trace.h"

#include "base/parallel.h"
#include "x86/imports.h"
#include "x86/own_address.h"

namespace malrefine::x86 {
namespace {

template <class T>
void gather(std::vector<T>& all, std::vector<T>& part) {
  std::ranges::sort(part);
  const auto middle = all.insert(all.end(), part.begin(), part.end());
  std::ranges::inplace_merge(all, middle);
  all.erase(std::ranges::unique(all).begin(), all.end());
  part.clear();
}

bool is_relocated(const Image& image, Address field) {
  return std::ranges::binary_search(image.relocations, field, {}, &Relocation::address);
}

}  // namespace

Leads Tracer::trace(const std::vector<Position>& roots) {
  parallel_ranges(roots.size(), 16, [&](std::size_t begin, std::size_t end) {
    Worker& worker = workers_.local();
    for (std::size_t i = begin; i < end; ++i) {
      for (worker.pending.push_back(roots[i]); !worker.pending.empty();) {
        const Position at = worker.pending.back();
        worker.pending.pop_back();
        trace_run(worker, at);
      }
    }
  });
  Leads all;
  for (Worker& worker : workers_) {
    std::erase_if(worker.leads.callees, [&](Position at) { return survey_.length(at) != 0; });
    gather(all.callees, worker.leads.callees);
    gather(all.indirect_jumps, worker.leads.indirect_jumps);
    gather(all.system_calls, worker.leads.system_calls);
    gather(all.mentions, worker.leads.mentions);
  }
  return all;
}

void Tracer::trace_run(Worker& worker, Position at) {
  Bytes bytes = survey_.space.bytes_at(at);
  Decoded instruction = survey_.space.at(at);
  while (survey_.length(at) == 0) {
    const FormId id = survey_.decoder.decode(bytes);
    if (id == 0) return;
    const Form& form = survey_.decoder.form(id);
    instruction.form = &form;
    if (form.refers || form.op == Op::push_address) add_references(worker, at, instruction);
    if (form.landing) survey_.set(at, mark::leader | mark::entered);
    const bool continues =
        (form.flow == Flow::next && !form.system_call) || follow(worker, at, instruction);
    survey_.add_span(at, form.length | (continues ? Survey::continues : 0));
    if (!continues) return;
    at += form.length;
    bytes = bytes.subspan(form.length);
    instruction = {nullptr, bytes.data(), instruction.end()};
  }
}

// Returns whether control reaches the next instruction.
bool Tracer::follow(Worker& worker, Position at, const Decoded& instruction) {
  const Form& form = *instruction.form;
  const Position next = at + form.length;
  const Position target =
      form.has_target() ? survey_.space.position_of(instruction.target()) : none;
  survey_.set(next, mark::leader);
  if (form.flow == Flow::next) {
    worker.leads.system_calls.push_back(at);
    return false;
  }
  if (form.flow == Flow::indirect_jump) worker.leads.indirect_jumps.push_back(at);
  if (form.flow != Flow::call && form.flow != Flow::indirect_call) {
    if (target != none) {
      add_jump(worker, at, target);
      if (survey_.length(target) == 0) worker.pending.push_back(target);
    }
    return form.falls_through();
  }

  if (target != none) {
    if (!survey_.has(target, mark::called)) worker.leads.callees.push_back(target);
    survey_.set(target, mark::leader | mark::entered | mark::called | mark::function);
    // A callee that begins by popping its return address was called to pass the bytes after it.
    const Decoded first = survey_.decode(target);
    if (first.form != nullptr && first.form->op == Op::pop) {
      worker.leads.mentions.push_back({.source = at, .target = next, .doubtful = true});
      return false;
    }
    if (loads_return_address(first) && !finds_got(survey_, survey_.decode(next)))
      worker.leads.mentions.push_back({.source = at, .target = next, .doubtful = true});
  }
  if ((survey_.span(next) & Survey::function_end) != 0) return false;
  const Import* import = import_reached(survey_, instruction);
  return import == nullptr || !never_returns(*import);
}

void Tracer::add_jump(Worker& worker, Position from, Position to) {
  survey_.set(to, mark::leader);
  survey_.add_jump(worker.jumps.emplace_back(from, to));
}

void Tracer::add_references(Worker& worker, Position at, const Decoded& instruction) {
  const Image& image = survey_.image;
  const Form& form = *instruction.form;
  const MemoryOperand& memory = form.memory;
  const auto mention = [&](Address address, bool doubtful) {
    const Position target = survey_.space.position_of(address);
    if (target != none) worker.leads.mentions.push_back({at, target, doubtful});
  };
  const auto is_address_at = [&](Address value, Address place) {
    if (image.relocatable) return is_relocated(image, place);
    return survey_.space.wrap(value) >= lowest_plausible_address;
  };
  const auto is_address = [&](Address value, unsigned field) {
    return is_address_at(value, instruction.address + field);
  };

  if (form.op == Op::push_address) {
    mention(instruction.end(), true);
    return;
  }
  if (form.immediate_size >= 4 && !form.has_target()) {
    const Address value = instruction.immediate();
    const bool copies = form.op == Op::move || form.op == Op::push;
    if (survey_.space.position_of(value) != none) {
      if (is_address(value, form.immediate_offset)) {
        if (copies || image.relocatable) mention(value, false);
      } else if (copies && image.format == Format::raw) {
        mention(value, true);
      }
    }
  }
  if (form.displacement_size < 4 || memory.address_width == 0 || memory.per_thread) return;

  Address address = instruction.memory_offset();
  if (memory.has_registers()) {
    if (memory.base == cell::rsp) return;
    // Position-independent 32-bit code keeps the address of the GOT in any register.
    const bool from_table = image.arch == Arch::x86 && image.global_offset_table != 0 &&
                            memory.base != cell::none && image.relocatable;
    if (from_table) {
      address = survey_.space.wrap(address + image.global_offset_table);
    } else if (address < image.base || !is_address(address, form.displacement_offset)) {
      return;
    }
  }
  // A variable that starts as an address in the code may be used to read there.
  if (memory.read && memory.size == image.word_size() && memory.index == cell::none &&
      (form.op == Op::move || form.op == Op::push)) {
    const Address held = image.pointer_at(address).value_or(0);
    if (held != 0 && is_address_at(held, address)) mention(held, true);
  }
  if (!memory.accessed() || memory.has_registers()) survey_.add_reference(address);
  if (!memory.accessed()) {
    mention(address,
            image.format == Format::raw && !memory.relative && address < lowest_plausible_address);
  } else if (!memory.has_registers()) {
    survey_.mark_data({address, address + std::max<unsigned>(memory.size, 1)});
  } else if (const Position first = survey_.space.position_of(address); first != none) {
    survey_.set(first, mark::data_onward);
    survey_.mark_data({address, address + memory.size});
  }
}

}  // namespace malrefine::x86
