// A command's options, declared once for both parsing and --help. The parsing is getopt_long's,
// which costs a launch nothing.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "config/config.h"

namespace pinfold::cli {

// The command's name, then what followed it.
using Arguments = std::span<char*>;

enum class Operands {
  none,
  anywhere,  // may stand between options
  command,   // the first one ends the options
};

struct Usage {
  std::string_view synopsis;  // "run [OPTION]... -- COMMAND..."
  std::string_view description;
  std::vector<std::string_view> examples;
  Operands operands = Operands::none;
};

// What a command line holds besides the command's own options.
struct Invocation {
  Config config;
  std::vector<std::string> operands;
};

class Parser {
 public:
  using Handler = std::function<Status(const std::string& value)>;

  // Every command has --config and --help, and a program of its own also --version.
  explicit Parser(Usage usage) : usage_(std::move(usage)) {}

  void flag(const char* name, std::string_view help, bool& target);
  void option(const char* name, std::string_view value, std::string_view help, Handler handle);
  void option(const char* name, std::string_view value, std::string_view help, std::string& target);
  // Stores what `parse`, which returns a Result, makes of the value.
  template <typename T, typename Parse>
  void option(const char* name, std::string_view value, std::string_view help, T& target,
              Parse parse) {
    option(name, value, help, [&target, parse](const std::string& text) -> Status {
      target = TRY(parse(text));
      return {};
    });
  }

  // Runs the handlers and loads the configuration. For --help it prints the help and exits.
  Result<Invocation> parse(Arguments arguments);
  // The value of --config, also after parse() has failed to load that file.
  [[nodiscard]] const std::string& config_file() const { return config_file_; }
  // A complaint about the command line, which points to --help.
  [[nodiscard]] Error misuse(std::string cause) const;

 private:
  struct Option {
    const char* name;
    std::string_view value;  // empty for a flag
    std::string_view help;
    Handler handle;
  };

  Result<std::vector<std::string>> read_options(Arguments arguments) const;
  [[nodiscard]] std::string help() const;

  Usage usage_;
  std::vector<Option> options_;
  std::string config_file_;
};

// A whole number from 1 to 2^31 - 1.
Result<unsigned> parse_count(std::string_view text);

}  // namespace pinfold::cli
