// One job's use of the devices, summed from readings. It has no effects, and all of it can be
// saved, so that a helper that follows a crashed one goes on where that one stopped.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "device/identity.h"
#include "device/reading.h"
#include "device/tally.h"
#include "resource/device.h"
#include "resource/grant.h"

namespace pinfold::device {

inline constexpr size_t kMaxListedProcesses = 256;

struct DeviceAccount {
  struct Process {
    Identity identity;
    UseTally use;
    bool present = true;  // in the last reading
  };

  std::string id;
  bool granted = true;
  std::optional<Bytes> share;
  std::optional<Bytes> capacity;
  bool whole_card = false;  // rather than a share, a MIG instance or a partition
  bool has_reading = false;
  std::optional<std::string> health;
  UseTally use;
  Load latest;
  // The device's own utilization times seconds, for as long as that may have been the job's doing.
  double possible_work = 0;
  Duration awaited{};  // the time for which a late reading will stand
  std::optional<double> joules;
  std::optional<double> last_joules;
  uint64_t process_count = 0;
  std::map<std::pair<pid_t, uint64_t>, Process> processes;  // by pid and start time
};

struct Account {
  std::vector<DeviceAccount> devices;  // the granted ones, then any others that the job has used
  Duration sampled{};                  // the uptime of the last sample

  // Every figure is unknown at first. `inventory` may lack the granted devices.
  [[nodiscard]] static Account open(const Grant& grant, const std::vector<Device>& inventory);

  // Gives a health note to each device that has left the inventory, or to all if the driver has
  // just crashed their reader.
  void note_unreadable(const std::vector<Device>& inventory, bool crashed);
  // The readings stand for the `span` before them. `also_granted` are the devices that other jobs
  // have, for the readings that cannot show those jobs' processes.
  void add(const std::vector<Reading>& readings, const Members& members, Duration span,
           const std::set<std::string>& also_granted = {});

  [[nodiscard]] std::set<std::string> device_ids() const;
  [[nodiscard]] bool over_share() const;
  // Where there are too many processes to list, those that held the most memory stay.
  [[nodiscard]] std::vector<Usage> usage() const;
};

void to_json(Json& json, const Account& account);
void from_json(const Json& json, Account& account);

}  // namespace pinfold::device
