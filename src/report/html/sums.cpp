#include "report/html/sums.h"

#include <algorithm>
#include <map>

#include "report/html/blocks.h"
#include "report/html/plots.h"
#include "report/render/sums.h"
#include "terminal/figures.h"

namespace pinfold::render {
namespace {

using accounting::Hours;
using accounting::Key;
using accounting::Total;
using accounting::Totals;

// What a job holds for a time, and the part of it that was not used.
struct HeldResource {
  const char* name;
  std::optional<double> Hours::*held;
  std::optional<double> Hours::*idle;
};
constexpr std::array<HeldResource, 3> kHeldResources{
    {{"Requested CPU hours", &Hours::requested_cpu, &Hours::wasted_cpu},
     {"Memory in GiB-hours", &Hours::memory_gib, &Hours::wasted_memory_gib},
     {"GPU hours", &Hours::gpu, &Hours::idle_gpu}}};

class SumsPage {
 public:
  explicit SumsPage(const Totals& totals) : totals_(totals), all_(totals.all()) {}

  [[nodiscard]] std::string document(size_t most_wasters, const std::string& filters,
                                     const std::string& left_out) const {
    const bool has_wasters = totals_.plan().finds_waste;
    const std::string title =
        concat(has_wasters ? "Waste by " : "Use by ", join(totals_.plan().keys, " and "));
    html::Markup body =
        html::heading(title, period() + (filters.empty() ? "" : "; only " + filters));
    if (!left_out.empty())
      body += html::notes({concat("This page leaves out ", left_out, '.')}, html::Tone::warning);
    body += cards();
    if (has_wasters) body += html::section("Top wasters", wasters(most_wasters));
    for (size_t key = 0; key < totals_.plan().keys.size(); ++key)
      body += html::section(concat("By ", totals_.plan().keys[key]), charts(key));
    return html::document(title, body + html::section("All figures", table()));
  }

 private:
  static constexpr size_t kMostBars = 12;
  static constexpr size_t kMostMonths = 36;
  static constexpr size_t kMostRows = 2000;

  // "1,234,567.89", since a page is only read by people.
  static std::string grouped(std::optional<double> amount, int digits) {
    std::string text = shown(amount, digits);
    for (size_t at = std::min(text.find('.'), text.size()); at > 3; at -= 3)
      text.insert(at - 3, 1, ',');
    return text;
  }
  static std::string rounded(std::optional<double> hours) {
    return grouped(hours, hours >= 100.0 || hours == 0.0 ? 0 : 1);
  }

  static std::string label(const Totals::Names& names) {
    std::vector<std::string> parts;
    for (const std::string& name : names)
      parts.push_back(name.empty() ? "(none)" : shown_text(name));
    return join(parts, ", ");
  }

  [[nodiscard]] html::Column key_column() const {
    std::string name = join(totals_.plan().keys, ", ");
    name.front() = static_cast<char>(toupper(name.front()));
    return {name};
  }

  [[nodiscard]] std::string period() const {
    const accounting::Periods& periods = totals_.plan().periods;
    const auto moment = [](const char* word, const std::string& time) {
      if (time.empty()) return time;
      const std::string clock = time.substr(11, 5);
      return concat(word, time.substr(0, 10), clock == "00:00" ? "" : ' ' + clock);
    };
    const std::string span = moment(" from ", periods.since) + moment(" until ", periods.until);
    return concat(counted(all_.reports, "report"), span, span.empty() ? "" : " (UTC)",
                  periods.split ? "; hours are split between the periods in which a job ran" : "");
  }

  [[nodiscard]] html::Markup cards() const {
    std::vector<html::Card> all;
    if (totals_.has_costs()) all.push_back({"Cost", grouped(all_.cost, 2), currency()});
    for (const auto& [name, held, idle] : kHeldResources) {
      if (!(all_.hours.*held > 0.0)) continue;
      const auto part = ratio(all_.hours.*idle, all_.hours.*held);
      all.push_back({name, rounded(all_.hours.*held),
                     part ? percent(1 - *part) + " used" : "use not measured",
                     part ? std::optional(1 - *part) : std::nullopt});
    }
    const auto failed = ratio(all_.failed, all_.reports);
    all.push_back({"Failed", grouped(all_.failed, 0), percent(failed) + " of the reports", failed});
    return html::cards(all);
  }

  [[nodiscard]] const std::string& currency() const { return totals_.plan().rates.currency; }

  // Months keep their order, and the latest are shown. Otherwise the largest come first.
  [[nodiscard]] static html::Markup chart(const std::string& title, html::BarChart chart,
                                          bool is_months) {
    std::vector<html::Bar>& bars = chart.bars;
    if (std::ranges::none_of(bars, [](const html::Bar& bar) { return bar.value > 0.0; })) return {};
    const size_t count = bars.size();
    if (is_months) {
      bars.erase(bars.begin(), bars.end() - static_cast<ptrdiff_t>(std::min(count, kMostMonths)));
    } else {
      std::erase_if(bars, [](const html::Bar& bar) { return !(bar.value > 0.0); });
      std::ranges::stable_sort(bars, std::greater(), &html::Bar::value);
      bars.resize(std::min(bars.size(), kMostBars));
    }
    const bool is_cut = bars.size() < count && bars.size() == (is_months ? kMostMonths : kMostBars);
    const std::string cut =
        concat(is_months ? ", the last " : ", the largest ", bars.size(), " of ", count);
    return html::element("p", html::element("b", title) + (is_cut ? cut : "")) +
           html::bar_chart(chart);
  }

  [[nodiscard]] html::Markup charts(size_t key) const {
    std::map<std::string, Total> sums;
    for (const auto& [names, group] : totals_.groups()) sums[names[key]] += group.total;
    const bool is_months = totals_.plan().keys[key] == Key::month;
    std::vector<html::Markup> all;
    html::BarChart costs;
    for (const auto& [name, total] : sums)
      costs.bars.push_back({label({name}), total.cost, grouped(total.cost, 2)});
    all.push_back(chart(currency().empty() ? "Cost" : "Cost in " + currency(), costs, is_months));
    for (const auto& [title, held, idle] : kHeldResources) {
      html::BarChart hours{.solid_name = "used", .striped_name = "idle"};
      for (const auto& [name, total] : sums) {
        const auto part = ratio(total.hours.*idle, total.hours.*held);
        hours.bars.push_back(
            {label({name}), total.hours.*held,
             rounded(total.hours.*held) + (part ? concat(", ", percent(part), " idle") : ""),
             (total.hours.*idle).value_or(0)});
      }
      all.push_back(chart(title, hours, is_months));
    }
    return html::columns(all);
  }

  [[nodiscard]] html::Markup wasters(size_t most) const {
    const std::string unit = totals_.waste_unit();
    html::BarChart chart{.solid_name = "not wasted", .striped_name = "wasted"};
    std::vector<std::vector<html::Markup>> rows;
    for (const auto& [names, waste] : totals_.wasters(most)) {
      const std::string amount = grouped(waste->amount(), totals_.has_costs() ? 2 : 1);
      chart.bars.push_back({label(*names), waste->given,
                            concat(amount, unit.empty() ? "" : " ", unit, ", ",
                                   percent(ratio(waste->amount(), waste->given))),
                            waste->amount()});
      const accounting::Waste::Part& main = waste->parts[waste->largest()];
      rows.push_back({label(*names), accounting::kWasteKinds[waste->largest()].words,
                      html::element("b", printable(main.job, 48)) + (' ' + main.finding)});
    }
    if (rows.empty()) return html::notes({"No waste was found."}, html::Tone::good);
    return html::bar_chart(chart) +
           html::table({key_column(), {"Main reason"}, {"Worst job"}}, rows) +
           html::remark("A bar is all that the jobs asked for. " + waste_rule(totals_));
  }

  [[nodiscard]] html::Markup table() const {
    std::vector<html::Column> head{
        key_column(), {"Reports", true}, {"Failed", true}, {"Core-hours", true}};
    for (const HeldResource& resource : kHeldResources) head.push_back({resource.name, true});
    if (totals_.has_costs()) head.push_back({"Cost", true});
    std::vector<std::vector<html::Markup>> rows;
    const auto add = [&](const html::Markup& name, const Total& total) {
      const Hours& hours = total.hours;
      rows.push_back(
          {name, grouped(total.reports, 0), grouped(total.failed, 0), rounded(hours.core)});
      for (const auto& [title, held, idle] : kHeldResources) {
        html::Markup& cell = rows.back().emplace_back(rounded(hours.*held));
        if (const auto part = ratio(hours.*idle, hours.*held))
          cell += html::element("div", {{"class", "detail"}}, percent(part) + " idle");
      }
      rows.back().emplace_back(grouped(total.cost, 2));
    };
    for (const auto& [names, group] : totals_.groups()) {
      if (rows.size() < kMostRows) add(label(names), group.total);
    }
    std::vector<std::string> gaps = gaps_in(totals_);
    if (totals_.groups().size() > kMostRows) {
      gaps.push_back(concat("These are the first ", kMostRows, " of ", totals_.groups().size(),
                            " rows. --csv gives all of them."));
    }
    if (rows.size() > 1) add(html::element("b", "All"), all_);
    return html::table(head, rows) + html::remark(join(gaps, " "));
  }

  const Totals& totals_;
  Total all_;
};

}  // namespace

std::string sums_html(const Totals& totals, size_t most_wasters, const std::string& filters,
                      const std::string& left_out) {
  return SumsPage(totals).document(most_wasters, filters, left_out);
}

}  // namespace pinfold::render
