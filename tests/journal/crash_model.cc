#include "crash_model.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "rules/request_entry.h"

namespace once::internal {
namespace {

bool IsDoneRequest(const EntryName& name, const Content& content) {
  return name.first == kRequestSpace && RequestEntry::Decode(content.value).done();
}

// Recovery may move the deadline of a done request, and nothing else.
bool Same(const EntryName& name, const Content& left, const Content& right) {
  return IsDoneRequest(name, left) ? left.value == right.value : left == right;
}

bool Has(const std::multimap<EntryName, Content>& entries, const EntryName& name,
         const Content& content) {
  const auto [begin, end] = entries.equal_range(name);
  return std::any_of(begin, end, [&](const auto& one) { return Same(name, one.second, content); });
}

std::string Show(const EntryName& name, const Content& content) {
  return absl::StrCat("'", absl::CHexEscape(name.second), "' of space ",
                      static_cast<int>(name.first), " (", content.value.size(), " bytes, ",
                      content.fields.size(), " fields, deadline ", content.deadline, ")");
}

}  // namespace

void CrashModel::Write(Contents contents, std::uint64_t fence) {
  states_.push_back({contents, std::max(fence, states_.back().highest_fence)});
  live_ = std::move(contents);
}

void CrashModel::Advance(Millis span) {
  now_ += span;
  std::erase_if(live_, [this](const auto& entry) {
    if (entry.second.deadline >= now_) return false;
    untold_.insert(entry);
    return true;
  });
}

void CrashModel::TellAbsent(const EntryName& name) {
  while (auto entry = untold_.extract(name)) told_.insert(std::move(entry));
}

absl::Status CrashModel::Check(const Recovered& recovered, std::size_t answered) const {
  if (recovered.highest_fence < states_[answered].highest_fence) {
    return absl::DataLossError("the fencing numbers went back");
  }
  if (const Resumption& allowed = recovered.allowed;
      recovered.now < allowed.earliest || recovered.now > allowed.latest) {
    return absl::DataLossError(absl::StrCat("the store resumed at ", recovered.now, ", not from ",
                                            allowed.earliest, " to ", allowed.latest));
  }
  for (const auto& [name, content] : recovered.contents) {
    if (Has(told_, name, content)) {
      return absl::DataLossError(Show(name, content) + " was answered as expired, and is back");
    }
  }
  std::string message = "the recovered store equals no state since the last answer";
  for (std::size_t index = answered; index < states_.size(); ++index) {
    const std::string mismatch = Mismatch(states_[index].contents, recovered);
    if (mismatch.empty()) return absl::OkStatus();
    absl::StrAppend(&message, "\n  in state ", index, ", ", mismatch);
  }
  return absl::DataLossError(message);
}

std::string CrashModel::Mismatch(const Contents& state, const Recovered& recovered) const {
  for (const auto& [name, content] : state) {
    const bool done = IsDoneRequest(name, content);
    const Millis least_life = content.deadline - (done ? now_ + recovered.downtime_within_boots
                                                       : std::max(now_, recovered.now));
    const auto found = recovered.contents.find(name);
    if (found == recovered.contents.end()) {
      if (least_life >= 0) return Show(name, content) + " is lost";
      continue;
    }
    const Content& kept = found->second;
    const bool timely = done && !recovered.allowed.vouched
                            ? kept.deadline - recovered.now >= least_life
                            : kept.deadline == content.deadline;
    if (!timely || !Same(name, content, kept)) {
      return absl::StrCat(Show(name, content), " became ", Show(name, kept));
    }
  }
  for (const auto& [name, content] : recovered.contents) {
    if (!state.contains(name) && !Has(untold_, name, content)) {
      return Show(name, content) + " should be absent";
    }
  }
  return "";
}

void CrashModel::Resume(Recovered recovered, std::size_t answered) {
  // What expired in the downtime is untold too.
  const Millis reached = std::max(recovered.now, now_ + recovered.downtime_within_boots);
  for (std::size_t index = answered; index < states_.size(); ++index) {
    for (const auto& [name, content] : states_[index].contents) {
      if (content.deadline < reached && !Has(untold_, name, content) &&
          !Has(told_, name, content)) {
        untold_.emplace(name, content);
      }
    }
  }
  // What is live, or could be written anew because time has gone back, has not expired. A done
  // request's deadline says nothing here, since a run that wrote no anchor may have moved it.
  std::erase_if(untold_, [&](const auto& entry) {
    const auto& [name, content] = entry;
    if (!IsDoneRequest(name, content)) return content.deadline >= recovered.now;
    const auto found = recovered.contents.find(name);
    return found != recovered.contents.end() && Same(name, content, found->second);
  });
  now_ = recovered.now;
  states_ = {{recovered.contents, states_[answered].highest_fence}};
  live_ = std::move(recovered.contents);
}

std::string Difference(const Contents& expected, const Contents& found) {
  const auto [left, right] = std::ranges::mismatch(expected, found);
  if (left == expected.end() && right == found.end()) return "";
  return absl::StrCat(
      "expected ", left == expected.end() ? "no more" : Show(left->first, left->second),
      ", but found ", right == found.end() ? "no more" : Show(right->first, right->second));
}

}  // namespace once::internal
