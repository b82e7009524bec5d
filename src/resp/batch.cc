#include "resp/batch.h"

#include <algorithm>

#include "engine/tokens.h"
#include "once/token.h"
#include "resp/reply.h"
#include "rules/requests.h"

namespace once::resp {
namespace {

// A key's summary has arrived by the time that this many more keys have been read.
constexpr size_t kSummaryLead = 4;

}  // namespace

Parser::Status Batch::Fill(Parser& parser, std::string_view input, bool authenticated,
                           int database) {
  Clear();
  database_ = database;
  // The limits for the next command depend on whether this one is a good AUTH.
  const size_t most = authenticated ? kMostCommands : 1;
  Parser::Status status = Parser::Status::kCommand;
  while (items_.size() < most && status == Parser::Status::kCommand) {
    const size_t first_word = words_.views.size();
    const Parser::Result result = parser.Next(input.substr(used_), authenticated, words_);
    status = result.status;
    used_ += result.used;
    if (words_.views.size() > first_word) Add(first_word);
  }
  for (const internal::Key& key : std::span(keys_).last(std::min(keys_.size(), kSummaryLead))) {
    engine_.PrefetchSlot(key);
  }
  if (keys_.size() > 1) PrefetchBoxes();
  return status;
}

// An entry that does not fit its slot costs a second miss. Looking takes the shard's lock, so it
// stops at the first key that has no box: the keys of one batch tend to be alike.
void Batch::PrefetchBoxes() {
  for (const internal::Key& key : std::span(keys_).first(std::min(keys_.size(), kMostCommands))) {
    if (!engine_.PrefetchBox(key)) return;
  }
}

inline void Batch::Add(size_t first_word) {
  const Args args = Args(words_.views).subspan(first_word);
  const Command* const command = commands_.Find(args);
  const size_t first_key = keys_.size();
  const internal::Key* request = nullptr;
  if (command != nullptr && command->Accepts(args.size())) {
    command->ForEachKey(args, [&](std::string_view text) {
      // Made in place: copying a key that has just been written stalls on store forwarding.
      new (&keys_.emplace_back()) auto(engine_.MakeKey(internal::Database(database_), text));
      engine_.PrefetchSummary(keys_.back());
      if (keys_.size() > kSummaryLead) engine_.PrefetchSlot(keys_[keys_.size() - 1 - kSummaryLead]);
    });
    if (command->Has(kNamesToken)) {
      engine_.PrefetchToken(internal::TokenKey(engine_, internal::TokenOrNil(args[1])));
    } else if (command->Has(kNamesRequest) && internal::CheckRequestName(args[1], args[2]).ok()) {
      request = &requests_[request_count_++].emplace(engine_, args).key;
      engine_.Prefetch(*request);
    }
  }
  items_.push_back(
      {command, request, first_word, words_.views.size(), first_key, keys_.size(), used_});
}

void Batch::Clear() {
  ClearForReuse(words_.views, 64 << 10);
  ClearForReuse(keys_, 64 << 10);
  words_.unquoted.clear();
  items_.clear();
  while (request_count_ > 0) requests_[--request_count_].reset();
  used_ = 0;
}

}  // namespace once::resp
