// An output while it is being made, in a hidden folder beside it.
//
// Its files are only ever appended to. A few times a second, a mark notes how long they are and
// where in the inputs that is. A run that finds a mark for the same inputs cuts the files back to
// it and goes on, and so ends with the bytes of a run that was never stopped.
#pragma once

#include <chrono>
#include <functional>

#include "base/file.h"
#include "table/part.h"
#include "table/pieces.h"

namespace malrefine::table {

class Journal {
 public:
  // The fingerprint stands for the inputs and options, and is empty if there can be no resuming.
  // Throws std::runtime_error if another run is using the folder, or it cannot be written.
  Journal(const std::string& folder, const std::string& fingerprint);

  [[nodiscard]] Place place() const { return mark_.place; }
  [[nodiscard]] File& rows() { return rows_; }

  // Something that the user is to hear of, also after resuming.
  struct Event {
    enum class Kind : char { problem = 'p', passed_over = 'o', duplicate = 'd' };
    Kind kind;
    data::Problem about;
  };

  void add(const About& row);
  void add(const Event& event);
  void for_each_row(const std::function<void(const About&)>& use);
  void for_each_event(const std::function<void(const Event&)>& use);

  // All that came before `place` has been added.
  void reach(Place place);

  // An empty file in the folder, for what is made at the end.
  [[nodiscard]] File new_file(const std::string& name) const;

  void remove();

 private:
  struct Mark {
    std::array<char, 16> format{"malrefine run 1"};
    std::array<char, 64> fingerprint{};
    Place place;
    std::array<std::uint64_t, 3> sizes{};
  };

  [[nodiscard]] std::array<File*, 3> files() { return {&rows_, &index_, &events_}; }
  void write_mark();

  std::string folder_;
  File marks_, rows_, index_, events_;
  Mark mark_;
  std::chrono::steady_clock::time_point marked_;
};

}  // namespace malrefine::table
