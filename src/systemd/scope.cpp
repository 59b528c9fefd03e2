#include "systemd/scope.h"

#include <systemd/sd-bus.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <memory>

#include "base/text.h"
#include "base/units.h"

namespace pinfold::systemd {
namespace {

constexpr const char* kService = "org.freedesktop.systemd1";
constexpr const char* kPath = "/org/freedesktop/systemd1";
constexpr const char* kManager = "org.freedesktop.systemd1.Manager";
constexpr uint64_t kPatienceMicroseconds = 30'000'000;

// The innermost slice, of those that the manager we ask knows: a user's manager runs in
// user@UID.service and has only the slices beneath it, and the system's has only those above.
std::string slice_of(std::string_view cgroup, bool user_manager) {
  std::string slice = user_manager ? "app.slice" : "-.slice";
  bool beneath_user_manager = false;
  for (const std::string_view part : split(cgroup, '/')) {
    if (part.starts_with("user@")) beneath_user_manager = true;
    if (part.ends_with(".slice") && beneath_user_manager == user_manager) slice = part;
  }
  return slice;
}

struct PendingStart {
  std::string unit;
  std::optional<std::string> result;
};

int on_job_removed(sd_bus_message* message, void* data, sd_bus_error* /*error*/) {
  auto& pending = *static_cast<PendingStart*>(data);
  const char* unit = nullptr;
  const char* result = nullptr;
  if (sd_bus_message_read(message, "uoss", nullptr, nullptr, &unit, &result) >= 0 &&
      pending.unit == unit) {
    pending.result = result;
  }
  return 0;
}

}  // namespace

Status delegate_scope(pid_t pid, std::string_view own_cgroup) {
  const bool user_manager = geteuid() != 0;
  if (user_manager) setenv("XDG_RUNTIME_DIR", concat("/run/user/", geteuid()).c_str(), 0);
  sd_bus* opened = nullptr;
  int code = user_manager ? sd_bus_open_user(&opened) : sd_bus_open_system(&opened);
  const std::unique_ptr<sd_bus, decltype(&sd_bus_flush_close_unref)> bus(opened,
                                                                         sd_bus_flush_close_unref);
  if (code < 0) return os_error(-code, "reach systemd");

  PendingStart pending{concat("pinfold-", pid, '-', uptime().count(), ".scope")};
  code = sd_bus_match_signal(bus.get(), nullptr, kService, kPath, kManager, "JobRemoved",
                             on_job_removed, &pending);
  if (code < 0) return os_error(-code, "listen to systemd");
  sd_bus_error error{};
  code = sd_bus_call_method(bus.get(), kService, kPath, kManager, "StartTransientUnit", &error,
                            nullptr, "ssa(sv)a(sa(sv))", pending.unit.c_str(), "fail", 5,  //
                            "PIDs", "au", 1, static_cast<uint32_t>(pid),                   //
                            "Slice", "s", slice_of(own_cgroup, user_manager).c_str(),      //
                            "Delegate", "b", 1,                                            //
                            "TasksMax", "t", UINT64_MAX,                                   //
                            "CollectMode", "s", "inactive-or-failed", 0);
  if (code < 0) {
    Error refusal{concat("systemd refuses to make a scope: ",
                         error.message == nullptr ? "no reason" : error.message)};
    sd_bus_error_free(&error);
    return refusal;
  }
  while (!pending.result) {
    code = sd_bus_process(bus.get(), nullptr);
    if (code == 0) code = sd_bus_wait(bus.get(), kPatienceMicroseconds);
    if (code <= 0) return os_error(code == 0 ? ETIMEDOUT : -code, "wait for", pending.unit);
  }
  if (pending.result == "done") return {};
  return Error{concat("systemd could not start ", pending.unit, ": ", *pending.result)};
}

}  // namespace pinfold::systemd
