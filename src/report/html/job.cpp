#include "report/html/job.h"

#include "base/text.h"
#include "report/html/blocks.h"
#include "report/read/advice.h"
#include "report/read/whole.h"
#include "report/summary.h"

namespace pinfold::render {

std::string job_html(const std::vector<accounting::Run>& runs) {
  html::Markup body;
  std::string title = "No job";
  for (const accounting::Run& run : runs) {
    title = concat("Job ", accounting::whole_id(run.front()));
    body += html::heading(title, report::ending(*accounting::whole_of(run).decisive));
    body += html::section("Advice", html::notes(accounting::advise(run), html::Tone::plain));
  }
  return html::document(title, body);
}

}  // namespace pinfold::render
