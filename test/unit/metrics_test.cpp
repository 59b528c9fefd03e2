// Prometheus' text format, and the address that it is served at.
#include <gtest/gtest.h>

#include <cmath>

#include "config/endpoint.h"
#include "status/exposition.h"

namespace pinfold::status {
namespace {

TEST(Exposition, SamplesAreGroupedAndExactAndUnknownOnesLeftOut) {
  Exposition page;
  page.gauge("b_bytes", "B.", LabelSet().with("x", "1"), Bytes{(uint64_t{1} << 52) + 1});
  page.counter("a_total", "A.", {}, Duration(std::chrono::milliseconds(1500)));
  page.gauge("b_bytes", "B.", LabelSet().with("x", "2").with("y", ""), Bytes{1000000});
  page.gauge("b_bytes", "B.", LabelSet().with("x", "3"), std::optional<Bytes>());
  page.gauge("c", "C.", {}, NAN);
  EXPECT_EQ(page.text(),
            "# HELP a_total A.\n# TYPE a_total counter\na_total 1.5\n"
            "# HELP b_bytes B.\n# TYPE b_bytes gauge\n"
            "b_bytes{x=\"1\"} 4503599627370497\nb_bytes{x=\"2\",y=\"\"} 1000000\n");
}

TEST(Exposition, AnyBytesStayOneBoundedValue) {
  EXPECT_EQ(LabelSet().with("n", "\"} 1\nup{a=\"\xff\\").text(), R"(n="\"} 1\\nup{a=\"\\xff\\")");
  EXPECT_LE(LabelSet().with("n", std::string(1 << 20, 'x')).text().size(), 260U);
}

TEST(Endpoint, IsNumbersAndAPort) {
  for (const char* text : {"127.0.0.1:9753", "0.0.0.0:1", "[::]:65535", "[fd00::7]:80"}) {
    EXPECT_TRUE(config::parse_endpoint(text)) << text;
  }
  for (const char* text : {"", "9753", ":9753", "node7:9753", "127.0.0.1", "127.0.0.1:0",
                           "127.0.0.1:65536", "::1:80", "[::1]", "[]:80", "[127.0.0.1]:80"}) {
    EXPECT_FALSE(config::parse_endpoint(text)) << text;
  }
}

}  // namespace
}  // namespace pinfold::status
