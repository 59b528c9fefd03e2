#include "options/parser.h"

#include <getopt.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/install_paths.h"
#include "base/text.h"
#include "terminal/output.h"

namespace pinfold::cli {
namespace {

// An option with this for its value may be given without one.
constexpr std::string_view kOptionalNumber = "[N]";

// A synopsis begins with one of pinfold's commands, or with a program of its own.
std::string_view program_prefix(const Usage& usage) {
  return usage.synopsis.starts_with("pinfold-") ? "" : "pinfold ";
}

}  // namespace

void Parser::flag(const char* name, std::string_view help, bool& target) {
  option(name, {}, help, [&target](const std::string&) {
    target = true;
    return Status();
  });
}

void Parser::option(const char* name, std::string_view value, std::string_view help,
                    Handler handle) {
  options_.push_back({name, value, help, std::move(handle)});
}

void Parser::option(const char* name, std::string_view value, std::string_view help,
                    std::string& target) {
  option(name, value, help, [&target, value](const std::string& text) -> Status {
    if (text.empty()) return Error{"the value is empty", concat("give ", value), EINVAL};
    target = text;
    return {};
  });
}

Result<Invocation> Parser::parse(Arguments arguments) {
  option("config", "FILE", "read this configuration (default: $PINFOLD_CONFIG)", config_file_);
  if (program_prefix(usage_).empty()) {
    option("version", {}, "show the version", [this](const std::string&) -> Status {
      TRY(print(concat(words(usage_.synopsis).front(), ' ', kVersion, '\n')));
      std::exit(0);
    });
  }
  option("help", {}, "show this help", [this](const std::string&) -> Status {
    TRY(print(help()));
    std::exit(0);
  });
  std::vector<std::string> operands = TRY(read_options(arguments));
  if (usage_.operands == Operands::none && !operands.empty()) {
    return misuse(concat("unexpected argument ", quote(operands.front())));
  }
  if (usage_.operands == Operands::command && operands.empty()) {
    return misuse("there is no command to run");
  }
  return Invocation{TRY(load_config(config_file_)), std::move(operands)};
}

Result<std::vector<std::string>> Parser::read_options(Arguments arguments) const {
  std::vector<::option> table;
  table.reserve(options_.size() + 1);
  for (const Option& known : options_) {
    const int value = known.value == kOptionalNumber ? optional_argument : required_argument;
    table.push_back({known.name, known.value.empty() ? no_argument : value, nullptr, 0});
  }
  table.push_back({});

  // Neither mode reorders the arguments: "+" stops at an operand, and "-" hands it over as 1.
  const char* mode = usage_.operands == Operands::command ? "+:h" : "-:h";
  std::vector<std::string> operands;
  optind = 0;
  while (true) {
    const size_t position = std::max(optind, 1);
    int index = static_cast<int>(options_.size()) - 1;  // -h is --help, the last
    const int found = getopt_long(static_cast<int>(arguments.size()), arguments.data(), mode,
                                  table.data(), &index);
    if (found == -1) break;
    if (found == 1) {
      operands.emplace_back(optarg);
      continue;
    }
    const std::string_view argument = arguments[position];
    const std::string_view typed = argument.substr(0, argument.find('='));
    if (found == ':') return misuse(concat(printable(typed), " needs a value"));
    // An abbreviation would stop working when a later release adds an option that begins alike.
    if (found == '?' || (found == 0 && typed.substr(2) != options_[index].name)) {
      return misuse(concat("unknown option ", quote(argument)));
    }
    // getopt_long takes an optional value only after "=".
    if (options_[index].value == kOptionalNumber && optarg == nullptr &&
        static_cast<size_t>(optind) < arguments.size() &&
        parse_integer<int64_t>(arguments[optind])) {
      optarg = arguments[optind++];
    }
    const Status handled = options_[index].handle(optarg == nullptr ? "" : optarg);
    if (!handled) return handled.error().during(typed);
  }
  operands.insert(operands.end(), arguments.begin() + optind, arguments.end());
  return operands;
}

Error Parser::misuse(std::string cause) const {
  return {std::move(cause),
          concat("see '", program_prefix(usage_), words(usage_.synopsis).front(), " --help'"),
          EINVAL, ErrorKind::bad_request};
}

std::string Parser::help() const {
  Rows rows;
  for (const Option& known : options_) {
    rows.push_back(
        {std::string(trim(concat("--", known.name, ' ', known.value))), std::string(known.help)});
  }
  std::string text = concat("Usage: ", program_prefix(usage_), usage_.synopsis, "\n\n",
                            usage_.description, "\n\nOptions:\n", table(rows, "  "));
  if (!usage_.examples.empty())
    text += concat("\nExamples:\n  ", join(usage_.examples, "\n  "), '\n');
  return text;
}

Result<unsigned> parse_count(std::string_view text) {
  const auto count = parse_integer<int>(text);
  if (count && *count > 0) return static_cast<unsigned>(*count);
  return Error{concat(quote(text), " is not a count"), "write a whole number from 1 to 2147483647",
               EINVAL};
}

}  // namespace pinfold::cli
