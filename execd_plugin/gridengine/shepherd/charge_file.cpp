#include "execd_plugin/gridengine/shepherd/charge_file.h"

#include <unistd.h>

#include "base/text.h"

namespace pinfold::gridengine {
namespace {

constexpr const char* kChargeFile = "pinfold_charged";

}  // namespace

Result<ChargeFile> ChargeFile::lock(const Spool& job_directory) {
  ChargeFile result;
  result.file_ = TRY(job_directory.lock(kChargeFile));
  for (const auto& [key, value] : values_of(TRY(read_all(result.file_.get(), kChargeFile)))) {
    if (const auto amount = parse_integer<uint64_t>(value)) result.charged_[key] = *amount;
  }
  return result;
}

// Figures only grow, so the new text covers the old.
Status ChargeFile::save(const Charged& charged) {
  std::string text;
  for (const auto& [key, amount] : charged) text += concat(key, '=', amount, '\n');
  if (lseek(file_.get(), 0, SEEK_SET) != 0) return os_error("rewind", kChargeFile);
  TRY(write_all(file_.get(), text, kChargeFile));
  charged_ = charged;
  return {};
}

}  // namespace pinfold::gridengine
