#include "base/id_set.h"

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/text.h"

namespace pinfold {
namespace {

constexpr uint64_t bit(unsigned id) {
  return uint64_t{1} << id % 64;
}

}  // namespace

template <typename Tag>
IdSet<Tag>::IdSet(std::initializer_list<unsigned> ids) {
  for (const unsigned id : ids) insert(id);
}

template <typename Tag>
Result<IdSet<Tag>> IdSet<Tag>::parse(std::string_view text) {
  const auto refuse = [text](const std::string& why) {
    return Error{concat(quote(text), " is not a ", Tag::kName, " list: ", why),
                 "write numbers and rising ranges, such as 0-3,8", EINVAL};
  };
  IdSet set;
  if (trim(text).empty()) return set;
  for (const std::string_view range : split(text, ',')) {
    const size_t dash = range.find('-');
    const auto first = parse_integer<uint64_t>(trim(range.substr(0, dash)));
    const auto last = dash == std::string_view::npos
                          ? first
                          : parse_integer<uint64_t>(trim(range.substr(dash + 1)));
    if (!first || !last) return refuse(concat(quote(range), " is not a number or a range"));
    if (*first > *last) return refuse(concat(quote(range), " runs backwards"));
    if (*last > kMaxId) return refuse(concat(*last, " is above ", kMaxId));
    set.insert(*last);
    for (unsigned id = *first; id < *last;) {
      const bool whole_word = id % 64 == 0 && id + 64 <= *last;
      set.words_[id / 64] |= whole_word ? UINT64_MAX : bit(id);
      id += whole_word ? 64 : 1;
    }
  }
  return set;
}

template <typename Tag>
void IdSet<Tag>::insert(unsigned id) {
  if (id / 64 >= words_.size()) words_.resize(id / 64 + 1);
  words_[id / 64] |= bit(id);
}

template <typename Tag>
void IdSet<Tag>::erase(unsigned id) {
  if (!contains(id)) return;
  words_[id / 64] &= ~bit(id);
  trim_words();
}

template <typename Tag>
size_t IdSet<Tag>::size() const {
  size_t count = 0;
  for (const uint64_t word : words_) count += std::popcount(word);
  return count;
}

template <typename Tag>
bool IdSet<Tag>::contains(unsigned id) const {
  return id / 64 < words_.size() && (words_[id / 64] & bit(id)) != 0;
}

template <typename Tag>
bool IdSet<Tag>::contains(const IdSet& other) const {
  if (other.words_.size() > words_.size()) return false;
  for (size_t i = 0; i < other.words_.size(); ++i) {
    if ((other.words_[i] & ~words_[i]) != 0) return false;
  }
  return true;
}

template <typename Tag>
bool IdSet<Tag>::intersects(const IdSet& other) const {
  for (size_t i = 0; i < std::min(words_.size(), other.words_.size()); ++i) {
    if ((words_[i] & other.words_[i]) != 0) return true;
  }
  return false;
}

template <typename Tag>
std::vector<unsigned> IdSet<Tag>::ids() const {
  std::vector<unsigned> found;
  found.reserve(size());
  for (size_t i = 0; i < words_.size(); ++i) {
    for (uint64_t word = words_[i]; word != 0; word &= word - 1) {
      found.push_back(i * 64 + std::countr_zero(word));
    }
  }
  return found;
}

template <typename Tag>
std::string IdSet<Tag>::list() const {
  const std::vector<unsigned> all = ids();
  std::string text;
  for (size_t first = 0, last = 0; first < all.size(); first = ++last) {
    while (last + 1 < all.size() && all[last + 1] == all[last] + 1) ++last;
    text += concat(text.empty() ? "" : ",", all[first]);
    if (last > first) text += concat('-', all[last]);
  }
  return text;
}

template <typename Tag>
IdSet<Tag>& IdSet<Tag>::operator|=(const IdSet& other) {
  if (other.words_.size() > words_.size()) words_.resize(other.words_.size());
  for (size_t i = 0; i < other.words_.size(); ++i) words_[i] |= other.words_[i];
  return *this;
}

template <typename Tag>
IdSet<Tag>& IdSet<Tag>::operator&=(const IdSet& other) {
  if (other.words_.size() < words_.size()) words_.resize(other.words_.size());
  for (size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
  trim_words();
  return *this;
}

template <typename Tag>
IdSet<Tag>& IdSet<Tag>::operator-=(const IdSet& other) {
  for (size_t i = 0; i < std::min(words_.size(), other.words_.size()); ++i) {
    words_[i] &= ~other.words_[i];
  }
  trim_words();
  return *this;
}

template <typename Tag>
void IdSet<Tag>::trim_words() {
  while (!words_.empty() && words_.back() == 0) words_.pop_back();
}

template class IdSet<CpuTag>;
template class IdSet<NodeTag>;

}  // namespace pinfold
