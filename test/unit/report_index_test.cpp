#include <fcntl.h>
#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "agent/searches.h"
#include "base/fd.h"
#include "base/text.h"
#include "report/read/file_mark.h"
#include "scratch_directory.h"

namespace pinfold::index_test {
namespace {

using namespace std::chrono_literals;
using accounting::FileChange;
using agent::Searches;

class MarkedFile : public testing::Test {
 protected:
  // Writes the file anew under the same inode, and compares it with its last mark.
  FileChange change_to(const std::string& content, Duration later = {}) {
    return look_at(scratch_.write("reports.jsonl", content), later);
  }
  FileChange look(Duration later) { return look_at(scratch_.path() + "/reports.jsonl", later); }

  uint64_t bytes_read = 0;

 private:
  FileChange look_at(const std::string& path, Duration later) {
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    fstat(file.get(), &status);
    const auto found = accounting::compare_file(file.get(), status, "reports.jsonl", &mark_,
                                                std::chrono::system_clock::now() + later);
    mark_ = found->mark;
    bytes_read = found->bytes_read;
    return found->change;
  }

  ScratchDirectory scratch_;
  accounting::FileMark mark_;
};

TEST_F(MarkedFile, AnEditInTheMiddleIsSeen) {
  std::string content(mib(2).count, 'a');
  change_to(content);
  EXPECT_EQ(change_to(content), FileChange::none);
  content[content.size() / 2] = 'b';
  EXPECT_EQ(change_to(content), FileChange::other);
  content.resize(kib(100).count);
  EXPECT_EQ(change_to(content), FileChange::other);
  content[content.size() / 2] = 'b';
  EXPECT_EQ(change_to(content + "more"), FileChange::other);
}

TEST_F(MarkedFile, ALargeFileThatGrowsIsComparedInFullEachHour) {
  std::string content(mib(2).count, 'a');
  change_to(content);
  EXPECT_EQ(change_to(content += "more"), FileChange::appended);
  EXPECT_LT(bytes_read, kib(20).count);
  EXPECT_EQ(look(61min), FileChange::none);
  EXPECT_GT(bytes_read, content.size());
  EXPECT_EQ(look(200min), FileChange::none);
  EXPECT_EQ(bytes_read, 0U);

  content[content.size() / 2] = 'b';
  EXPECT_EQ(change_to(content + "more", 62min), FileChange::appended);
  EXPECT_EQ(look(122min), FileChange::other);
}

// Finds the lines 0 to 9.
Searches::Work digits(std::atomic<int>& starts) {
  return [&starts](const Searches::Found& found) {
    ++starts;
    for (int digit = 0; digit < 10 && found(concat(digit), 0); ++digit) {
    }
    return 7;
  };
}

constexpr agent::SearchLimits kFourLines{.page = {8}, .patience = 1h, .keep = 1h};

TEST(Searches, OneSearchServesAllItsPagesAndNoOtherUser) {
  std::atomic<int> starts = 0;
  Searches searches(kFourLines);
  EXPECT_EQ(searches.page(1, "q", 0, digits(starts))->next, 4U);
  EXPECT_EQ(searches.page(1, "q", 4, digits(starts))->lines, "4\n5\n6\n7\n");
  EXPECT_EQ(starts, 1);
  EXPECT_EQ(searches.page(2, "q", 8, digits(starts))->lines, "8\n9\n");
  EXPECT_EQ(searches.page(1, "other", 8, digits(starts))->lines, "8\n9\n");
  EXPECT_EQ(starts, 3);
  const auto last = searches.page(1, "q", 8, digits(starts));
  EXPECT_EQ(std::tuple(last->lines, last->next, last->unreadable_files),
            std::tuple("8\n9\n", std::nullopt, 7U));
  EXPECT_EQ(starts, 3);
}

TEST(Searches, AUserWhoLeavesManyBehindLosesOnlyTheirOwn) {
  std::atomic<int> starts = 0;
  Searches searches(kFourLines);
  searches.page(1, "q", 0, digits(starts));
  for (int i = 0; i < 100; ++i) searches.page(2, concat(i), 0, digits(starts));
  EXPECT_EQ(searches.page(1, "q", 4, digits(starts))->next, 8U);
  EXPECT_EQ(starts, 101);
  EXPECT_EQ(searches.page(2, "0", 4, digits(starts))->lines, "4\n5\n6\n7\n");
  EXPECT_EQ(starts, 102);
}

TEST(Searches, ASlowSearchGoesOnBetweenRequests) {
  std::atomic<int> starts = 0;
  std::promise<void> go;
  const std::future<void> gone = go.get_future();
  const Searches::Work slow = [&](const Searches::Found& found) {
    gone.wait();
    return digits(starts)(found);
  };
  Searches searches({.patience = 1ms, .keep = 1h});
  EXPECT_FALSE(searches.page(1, "q", 0, slow));
  EXPECT_FALSE(searches.page(1, "q", 0, slow));
  go.set_value();
  std::string lines;
  for (std::optional<uint64_t> skip = 0; skip;) {
    const auto page = searches.page(1, "q", *skip, slow);
    if (!page) continue;
    lines += page->lines;
    skip = page->next;
  }
  EXPECT_EQ(lines, "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n");
  EXPECT_EQ(starts, 1);
}

TEST(Searches, ASearchThatNobodyComesBackForEnds) {
  std::promise<void> ended;
  Searches searches({.page = {8}, .patience = 1h, .keep = 1ms});
  const auto endless = [&](const Searches::Found& found) {
    while (found("line", 0)) {
    }
    ended.set_value();
    return 0;
  };
  EXPECT_EQ(searches.page(1, "q", 0, endless)->next, 2U);
  EXPECT_EQ(ended.get_future().wait_for(1min), std::future_status::ready);
}

}  // namespace
}  // namespace pinfold::index_test
