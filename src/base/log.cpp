#include "base/log.h"

#include "base/text.h"

namespace pinfold::log {
namespace {

// A process has one log, and any code may need it.
Writer current_writer = nullptr;

void write_line(Level level, const std::string& message) {
  constexpr size_t kLongestMessage = 2048;
  if (current_writer != nullptr) current_writer(level, printable(message, kLongestMessage));
}

}  // namespace

void set_writer(Writer writer) {
  current_writer = writer;
}

void info(const std::string& message) {
  write_line(Level::info, message);
}

void warning(const std::string& message) {
  write_line(Level::warning, message);
}

void error(const std::string& message) {
  write_line(Level::error, message);
}

void notice(const std::string& message) {
  write_line(Level::notice, message);
}

}  // namespace pinfold::log
