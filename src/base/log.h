// The log. Code that can pass a failure on returns it; code that must carry on logs it here.
//
// Nothing is written until a program has called to_syslog() of "log/syslog.h". Every long-lived
// program does. libpinfold.so does not, since the log of its process belongs to the daemon.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace pinfold::log {

enum class Level { info, warning, error, notice };

using Writer = void (*)(Level level, const std::string& message);
// Call it before any thread starts.
void set_writer(Writer writer);

void info(const std::string& message);
void warning(const std::string& message);
void error(const std::string& message);
// A warning that says why we are slow. A command shows it to the person who is waiting, too.
void notice(const std::string& message);

// The warning "`what`: <cause>; <remedy>", if `result` is a failure.
template <typename T>
void if_failed(const Result<T>& result, std::string_view what) {
  if (!result) warning(result.error().during(what).text());
}

}  // namespace pinfold::log
