// The results of an audit, for a terminal.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace malrefine::report {

[[nodiscard]] std::string audit_tables(const nlohmann::ordered_json& results);

}  // namespace malrefine::report
