#include "report/read/index.h"

#include <algorithm>

namespace pinfold::accounting {
namespace {

// Less reading than this is not worth a file.
constexpr uint64_t kLeastWorthSaving = kib(256).count;
// A long reading also saves on its way, which frees memory and helps the readers beside it.
constexpr uint64_t kLeastBetweenSaves = mib(32).count;
// On NFS only open() gets a file's newest size, so a file that may still grow is always opened.
constexpr std::chrono::hours kMayStillGrow{48};

}  // namespace

Result<std::optional<Line>> LineSelection::next(Lines& lines) {
  while (lines_left_in_row_ == 0 && next_row_ < indexed_rows_) {
    const IndexRow& row = rows_[next_row_++];
    if (filter_.may_want(row)) {
      TRY(lines.go_to(row.offset, row.line));
      lines_left_in_row_ = std::max(row.bad_lines, 1U);
    } else {
      ++reports_left_out_;
    }
  }
  if (lines_left_in_row_ > 0) {
    --lines_left_in_row_;
  } else if (!has_rest_) {
    return std::nullopt;
  } else if (!std::exchange(is_in_rest_, true) && rest_.offset > 0) {
    TRY(lines.go_to(rest_.offset, rest_.line));
  }
  return lines.next();
}

void LineSelection::note(const Line& line, const Result<Entry>& entry) {
  if (!mark_ || !is_in_rest_) return;
  if (!entry && rows_.size() > indexed_rows_ && rows_.back().bad_lines > 0) {
    ++rows_.back().bad_lines;
  } else {
    rows_.push_back(row_of(line, entry));
  }
}

std::optional<uint64_t> Index::rules_out(const struct stat& status) {
  const Timestamp now = std::chrono::system_clock::now();
  const IndexRecord* record = store_.find(status.st_ino);
  if (record == nullptr || !is_current(record->mark, status, now) ||
      status.st_mtime > std::chrono::system_clock::to_time_t(now - kMayStillGrow) ||
      filter_.may_want(record->summary)) {
    return std::nullopt;
  }
  seen_.push_back(status.st_ino);
  return record->summary.reports;
}

// False if the record is of no use.
bool Index::take_rows(const IndexRecord& record, FileChange change, LineSelection& selection) {
  if (change == FileChange::other) return false;
  if (change == FileChange::none && !filter_.may_want(record.summary)) {
    selection.reports_left_out_ = record.summary.reports;
    return true;
  }
  auto rows = store_.rows_of(record);
  if (!rows) {
    is_damaged_ = true;
    return false;
  }
  // The last line may have been half written.
  if (change == FileChange::appended && !rows->empty()) {
    selection.rest_ = rows->back();
    rows->pop_back();
  }
  selection.indexed_rows_ = rows->size();
  selection.rows_ = std::move(*rows);
  return true;
}

LineSelection Index::select(int file, const struct stat& status, std::string_view name) {
  seen_.push_back(status.st_ino);
  const IndexRecord* record = store_.find(status.st_ino);
  if (record == nullptr && !can_save_) return {};
  const auto found = compare_file(file, status, name, record == nullptr ? nullptr : &record->mark,
                                  std::chrono::system_clock::now());
  if (!found) return {};
  unsaved_bytes_ += found->bytes_read;
  LineSelection selection;
  selection.filter_ = filter_;
  if (record != nullptr && take_rows(*record, found->change, selection) &&
      found->change == FileChange::none) {
    selection.has_rest_ = false;
    if (found->mark != record->mark) {
      Update& update = updates_[status.st_ino] = {*record};
      update.record.mark = found->mark;
    }
  } else if (can_save_) {
    selection.mark_ = found->mark;
  }
  return selection;
}

void Index::learn(int file, LineSelection selection) {
  struct stat status {};
  std::vector<IndexRow>& rows = selection.rows_;
  if (!selection.mark_ || fstat(file, &status) != 0 || rows.size() > UINT32_MAX) return;
  const FileMark& mark = *selection.mark_;
  // The mark does not vouch for what was appended meanwhile.
  if (static_cast<uint64_t>(status.st_size) != mark.size)
    std::erase_if(rows, [&](const IndexRow& row) { return row.offset >= mark.size; });
  IndexRecord record{.mark = mark, .row_count = static_cast<uint32_t>(rows.size())};
  for (const IndexRow& row : rows) record.summary.add(row);
  if (!rows.empty() && rows.back().offset > selection.rest_.offset)
    unsaved_bytes_ += rows.back().offset - selection.rest_.offset;
  updates_[mark.inode] = {record, std::move(rows)};
  if (unsaved_bytes_ >= std::max(kLeastBetweenSaves, 32 * store_.size())) save(false);
}

void Index::close(bool has_seen_all_files) {
  std::ranges::sort(seen_);
  const bool some_are_gone =
      has_seen_all_files && std::ranges::any_of(store_.records(), [this](const auto& record) {
        return !std::ranges::binary_search(seen_, record.mark.inode);
      });
  const bool is_worth_it =
      !updates_.empty() && unsaved_bytes_ >= std::max(kLeastWorthSaving, store_.size());
  if (some_are_gone || is_worth_it || is_damaged_) save(has_seen_all_files);
}

void Index::save(bool without_unseen_files) {
  // Stored rows may have moved or gone. The checksum in an update's record tells.
  store_.reload();
  for (auto& [inode, update] : updates_) {
    if (const IndexRecord* stored = store_.find(inode)) update.record.first_row = stored->first_row;
  }
  std::vector<IndexRecord> records;
  for (const IndexRecord& record : store_.records()) {
    if (!updates_.contains(record.mark.inode) &&
        (!without_unseen_files || std::ranges::binary_search(seen_, record.mark.inode))) {
      records.push_back(record);
    }
  }
  for (const auto& [inode, update] : updates_) records.push_back(update.record);
  const auto new_rows = [this](const IndexRecord& record) {
    const auto update = updates_.find(record.mark.inode);
    return update != updates_.end() && update->second.rows ? &*update->second.rows : nullptr;
  };
  can_save_ = can_save_ && store_.replace(std::move(records), new_rows);
  updates_.clear();
  unsaved_bytes_ = 0;
  is_damaged_ = false;
}

}  // namespace pinfold::accounting
