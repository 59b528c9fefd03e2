#include "config/rules.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"
#include "config/idle_gpus.h"

namespace pinfold::config {
namespace {

Result<uint64_t> pids_limit(const std::string& text) {
  if (const auto count = parse_integer<int>(text); count > 0) return static_cast<uint64_t>(*count);
  return Error{concat(quote(text), " is not a count"), "write a whole number from 1 up", EINVAL};
}

// private = ["tmp", "shm"], or as the option has it, private = "tmp,shm"
Status read_private(const Value& value, std::optional<PrivateAreas>& areas) {
  if (value.type != Value::Type::array) return into(areas, parse_private_areas)(value);
  areas.emplace();
  return read_each(value, Value::Type::array, [&](const Value& item) -> Status {
    const Status added = areas->add(TRY(as_text(item)));
    return added ? added : at(item, added.error());
  });
}

std::vector<Key> setting_keys(JobSettings& settings) {
  return {
      {"mode", into(settings.mode, parse_mode)},
      {"swap", into(settings.swap, parse_size)},
      {"memory_margin", into(settings.memory_margin, parse_margin)},
      {"pids", into(settings.pids, pids_limit)},
      {"private", [&](const Value& value) { return read_private(value, settings.private_areas); }},
      {"oom_kills", into(settings.oom_kills, parse_oom_kills)},
      {"footer", [&](const Value& value) { return into(settings.footer.emplace())(value); }},
      {"idle_gpus_warn", into(settings.idle_gpus_warn, parse_idle_time)},
      {"idle_gpus_end", into(settings.idle_gpus_end, parse_idle_time)}};
}

Result<std::string> one_name(const std::string& text) {
  if (!text.empty() && trim(text) == text && text.find_first_of(",*") == std::string::npos) {
    return text;
  }
  return Error{concat(quote(text), " is not one name"),
               "write whole names without patterns, and several as [\"a\", \"b\"]", EINVAL};
}

// user = "ada", or user = ["ada", "bob"]
auto names_into(std::vector<std::string>& names) {
  return [&names](const Value& value) -> Status {
    const auto read = [&](const Value& item) { return into(names.emplace_back(), one_name)(item); };
    if (value.type != Value::Type::array) return read(value);
    if (!value.children.empty()) return read_each(value, Value::Type::array, read);
    return at(value, {"the list is empty, so no job matches", "add a name to it", EINVAL});
  };
}

// Whether each job that `later` matches is matched by `earlier` too.
bool covers(const Rule& earlier, const Rule& later) {
  return std::ranges::all_of(
      std::array{&Rule::queues, &Rule::accounts, &Rule::projects, &Rule::users}, [&](auto list) {
        const auto is_listed = [&](const std::string& name) {
          return std::ranges::count(earlier.*list, name) > 0;
        };
        return (earlier.*list).empty() ||
               (!(later.*list).empty() && std::ranges::all_of(later.*list, is_listed));
      });
}

Status read_rule(const Value& table, std::vector<Rule>& rules) {
  Rule rule{.line = table.line};
  std::vector<Key> keys{{"queue", names_into(rule.queues)},
                        {"partition", names_into(rule.queues)},
                        {"account", names_into(rule.accounts)},
                        {"project", names_into(rule.projects)},
                        {"user", names_into(rule.users)}};
  std::ranges::move(setting_keys(rule.settings), std::back_inserter(keys));
  TRY(read_table(table, keys));
  if (covers(rule, Rule{})) {
    return at(table, {"this rule names no jobs",
                      "give it a queue, partition, account, project or user; settings for all jobs "
                      "go at the top of the file",
                      EINVAL});
  }
  for (const Rule& earlier : rules) {
    if (!covers(earlier, rule)) continue;
    return at(table, {concat("no job can get this rule, since the one on line ", earlier.line,
                             " matches first"),
                      "put the narrower rule above the wider one, or join the two", EINVAL});
  }
  rules.push_back(std::move(rule));
  return {};
}

Status read_rules(const Value& value, std::vector<Rule>& rules) {
  const auto is_table = [](const Value& item) { return item.type == Value::Type::table; };
  if (value.type != Value::Type::array || !std::ranges::all_of(value.children, is_table)) {
    return at(value, {"not a list of rules", "write [[rules]] above each rule", EINVAL});
  }
  return read_each(value, Value::Type::array,
                   [&](const Value& table) { return read_rule(table, rules); });
}

}  // namespace

Subject Subject::of(const Labels& labels, std::string user, uid_t uid) {
  const auto label = [&](const char* name) {
    const auto found = labels.find(name);
    return found == labels.end() ? "" : found->second;
  };
  return {label(labels.contains("queue") ? "queue" : "partition"), label("account"),
          label("project"), std::move(user), uid};
}

bool Rule::matches(const Subject& job) const {
  const auto admits = [](const std::vector<std::string>& names, const std::string& name) {
    return names.empty() || std::ranges::count(names, name) > 0;
  };
  return admits(queues, job.queue) && admits(accounts, job.account) &&
         admits(projects, job.project) &&
         (admits(users, job.user) || (job.uid && admits(users, concat(*job.uid))));
}

const Rule* Rules::rule_for(const Subject& job) const {
  const auto rule = std::ranges::find_if(list, [&](const Rule& one) { return one.matches(job); });
  return rule == list.end() ? nullptr : &*rule;
}

JobSettings Rules::settings_for(const Subject& job) const {
  const Rule* rule = rule_for(job);
  return rule == nullptr ? defaults : rule->settings.over(defaults);
}

std::optional<Mode> Rules::only_mode() const {
  const Mode mode = defaults.mode.value_or(Mode::enforce);
  const auto agrees = [&](const Rule& rule) { return rule.settings.mode.value_or(mode) == mode; };
  return std::ranges::all_of(list, agrees) ? std::optional(mode) : std::nullopt;
}

PrivateAreas Rules::private_areas() const {
  PrivateAreas all = defaults.private_areas.value_or(PrivateAreas{});
  for (const Rule& rule : list) {
    const PrivateAreas more = rule.settings.private_areas.value_or(PrivateAreas{});
    all = {all.tmp || more.tmp, all.shm || more.shm, all.ipc || more.ipc};
  }
  return all;
}

std::vector<Key> keys_of(Rules& rules) {
  std::vector<Key> keys = setting_keys(rules.defaults);
  keys.push_back({"rules", [&](const Value& value) { return read_rules(value, rules.list); }});
  return keys;
}

bool says_watch_only(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  bool is_at_top = true;
  bool watches = false;
  for (const std::string_view whole_line : split(text, '\n')) {
    const std::string_view line = trim(whole_line.substr(0, whole_line.find('#')));
    if (line.find("enforce") != std::string_view::npos) return false;
    is_at_top = is_at_top && !line.starts_with('[');
    const auto sides = split(line, '=');
    if (!is_at_top || sides.size() != 2 || trim(sides[0]) != "mode") continue;
    watches = trim(sides[1]) == "\"watch\"" || trim(sides[1]) == "'watch'";
  }
  return watches;
}

}  // namespace pinfold::config
