#include "agent/searches.h"

#include <algorithm>
#include <system_error>

namespace pinfold::agent {

Searches::~Searches() {
  {
    const Lock lock(mutex_);
    for (Search& search : searches_) search.is_given_up = true;
  }
  changed_.notify_all();
  for (Search& search : searches_) search.thread.join();
}

std::optional<Searches::Page> Searches::page(uid_t user, const std::string& question, uint64_t skip,
                                             Work work) {
  const auto deadline = std::chrono::steady_clock::now() + limits_.patience;
  Lock lock(mutex_);
  const auto waiting = std::ranges::find_if(searches_, [&](const Search& search) {
    return !search.is_asked_for && !search.is_given_up && search.user == user &&
           search.skip == skip && search.question == question;
  });
  Search* search = waiting == searches_.end() ? nullptr : &*waiting;
  if (search == nullptr && changed_.wait_until(lock, deadline, [&] { return make_room(user); }))
    search = start(user, question, skip, std::move(work));
  if (search == nullptr) return std::nullopt;

  search->is_asked_for = true;
  changed_.wait_until(lock, deadline, [&] { return search->is_full || search->is_complete; });
  search->is_asked_for = false;
  changed_.notify_all();
  // To released clients, an empty page is the last one.
  if (search->page.lines.empty() && !search->is_complete) return std::nullopt;
  Page page = std::exchange(search->page, {.unreadable_files = search->page.unreadable_files});
  if (!search->is_complete) page.next = search->skip = search->found;
  search->is_full = false;
  search->is_given_up = search->is_complete;
  return page;
}

// A search that is given up here starts again when its next page is asked for.
bool Searches::make_room(uid_t user) {
  searches_.remove_if([](Search& search) {
    if (search.has_ended) search.thread.join();
    return search.has_ended;
  });
  const bool has_most =
      std::ranges::count(searches_, user, &Search::user) >= limits_.most_of_one_user;
  if (!has_most && std::ssize(searches_) < limits_.most) return true;
  // One that is still reading would not end before it finds a line.
  const auto oldest = std::ranges::find_if(searches_, [&](const Search& search) {
    return !search.is_asked_for && (search.is_full || search.is_complete) &&
           (!has_most || search.user == user);
  });
  if (oldest != searches_.end() && !std::exchange(oldest->is_given_up, true)) changed_.notify_all();
  return false;
}

Searches::Search* Searches::start(uid_t user, const std::string& question, uint64_t skip,
                                  Work work) {
  Search& search = searches_.emplace_back(Search{.user = user, .question = question, .skip = skip});
  try {
    search.thread = std::thread([this, &search, work = std::move(work)] { run(search, work); });
  } catch (const std::system_error&) {
    searches_.pop_back();
    return nullptr;
  }
  return &search;
}

void Searches::run(Search& search, const Work& work) {
  const uint64_t unreadable_files =
      work([&](std::string_view line, uint64_t so_far) { return add(search, line, so_far); });
  Lock lock(mutex_);
  search.page.unreadable_files = unreadable_files;
  search.is_complete = true;
  await_request(lock, search);
  std::string().swap(search.page.lines);
  search.has_ended = true;
  changed_.notify_all();
}

Status Searches::add(Search& search, std::string_view line, uint64_t unreadable_files) {
  Lock lock(mutex_);
  search.page.unreadable_files = unreadable_files;
  search.is_full = search.page.lines.size() >= limits_.page.count;
  if (search.is_full) await_request(lock, search);
  if (search.is_given_up) return Error{"nobody waits for the answer"};
  if (++search.found > search.skip) search.page.lines.append(line) += '\n';
  return {};
}

// Returns once the page has been taken, or the search is given up.
void Searches::await_request(Lock& lock, Search& search) {
  changed_.notify_all();
  const auto is_over = [&] {
    return search.is_given_up || !(search.is_full || search.is_complete);
  };
  while (!changed_.wait_for(lock, limits_.keep, is_over)) search.is_given_up = !search.is_asked_for;
}

}  // namespace pinfold::agent
