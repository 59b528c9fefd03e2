#include "log/syslog.h"

// spdlog and fmt are compiled in, since the programs on the launch path load only libc and libm.
// Without locales and real numbers, fmt does not need the C++ library's locales.
#define FMT_HEADER_ONLY 1
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#define FMT_USE_FLOAT 0
#define FMT_USE_DOUBLE 0
#define FMT_USE_LONG_DOUBLE 0

#include <poll.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/dup_filter_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/fd.h"
#include "base/log.h"
#include "base/text.h"

namespace pinfold::log {
namespace {

// spdlog's own sink calls syslog(3), which waits while the log daemon's queue is full. We log while
// we hold the host's lock, and just before we kill a job, so this one drops the line instead.
class SyslogSink final : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    const int priority = message.level == spdlog::level::info   ? LOG_INFO
                         : message.level == spdlog::level::warn ? LOG_WARNING
                                                                : LOG_ERR;
    const std::string line =
        concat('<', LOG_DAEMON | priority, '>', program_invocation_short_name, '[', getpid(),
               "]: ", std::string_view(message.payload.data(), message.payload.size()));
    const sockaddr_un address{AF_UNIX, "/dev/log"};
    const Fd link(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sendto(link.get(), line.data(), line.size(), MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address), sizeof address);
  }

  void flush_() override {}
};

enum class Stderr : bool { no, yes };

spdlog::logger* make_logger(Stderr also) {
  namespace sinks = spdlog::sinks;
  const auto filter = std::make_shared<sinks::dup_filter_sink_mt>(std::chrono::minutes(1));
  filter->add_sink(std::make_shared<SyslogSink>());
  if (also == Stderr::yes) filter->add_sink(std::make_shared<sinks::stderr_sink_mt>());
  auto* logger = new spdlog::logger(program_invocation_short_name, filter);
  logger->set_pattern("%Y-%m-%dT%T.%e%z %n: %l: %v");
  return logger;
}

template <Stderr kAlso>
void write_message(Level level, const std::string& message) {
  // Never destroyed, since a thread that was left behind may log while the process exits.
  static spdlog::logger* const logger = make_logger(kAlso);
  // In the order of Level.
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::info, spdlog::level::warn,
                                                   spdlog::level::err, spdlog::level::warn};
  logger->log(kLevels[static_cast<size_t>(level)], spdlog::string_view_t(message));
}

void write_for_command(Level level, const std::string& message) {
  write_message<Stderr::no>(level, message);
  // We may hold a lock, so a stream that is full or has no reader goes without.
  pollfd stream{STDERR_FILENO, POLLOUT, 0};
  if (level != Level::notice || poll(&stream, 1, 0) != 1 || stream.revents != POLLOUT) return;
  write_all(STDERR_FILENO, concat("pinfold: ", message, '\n'), "standard error").ignore();
}

// systemd names the stream in this variable, which a child with another stream inherits too.
bool stderr_is_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status {};
  return stream != nullptr && fstat(STDERR_FILENO, &status) == 0 &&
         stream == concat(status.st_dev, ':', status.st_ino);
}

}  // namespace

void to_syslog() {
  set_writer(write_message<Stderr::no>);
}

void to_syslog_as_command() {
  set_writer(write_for_command);
}

void to_syslog_and_stderr() {
  set_writer(stderr_is_journal() ? write_message<Stderr::no> : write_message<Stderr::yes>);
}

}  // namespace pinfold::log
