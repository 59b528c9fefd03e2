// The options that the life cycle's commands share.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/fd.h"
#include "job/lifecycle.h"
#include "options/parser.h"

namespace pinfold::cli {

// A live job, with the host that it points to.
struct OpenJob {
  std::unique_ptr<const job::Host> host;
  job::Run run;
};

// --job and --run-id.
class JobChoice {
 public:
  explicit JobChoice(Parser& parser);
  // After parsing. The error is `gone` if there is no such job or run.
  Result<OpenJob> open(Config config) const;

 private:
  const Parser& parser_;
  std::optional<JobId> id_;
  std::string run_id_;
};

// Adds --state-dir and --spool-dir, and parses, so `parser` can parse nothing more. A helper's
// environment is bare, so it cannot work out a user's default directories.
Result<Config> parse_as_helper(Parser& parser, Arguments arguments);

void add_user_option(Parser& parser, std::optional<proc::Account>& user);
// --time and the request's options.
void add_launch_options(Parser& parser, job::Launch& launch);

// --report and --quiet.
class EndingOutput {
 public:
  explicit EndingOutput(Parser& parser);
  // Before the job runs: a bad path then costs nothing, and the job cannot redirect root's write.
  Status open();
  Status write(const job::Ending& ending) const;
  // The rest of the footer. The summary has told what the job used.
  void advise(const job::Ending& ending) const;

 private:
  std::string path_;
  Fd file_;
  bool quiet_ = false;
};

}  // namespace pinfold::cli
