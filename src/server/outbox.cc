#include "server/outbox.h"

#include <utility>

namespace once::server {
namespace {

// Small pieces are joined up to this size, so that one write takes them all.
constexpr size_t kPieceBytes = 64 << 10;
// Enough for the syncs that usually overlap; a slow disk's longer list is freed afterwards.
constexpr size_t kUsualHeld = 16;

bool FitTogether(const std::string& first, const std::string& second) {
  return first.size() + second.size() <= kPieceBytes;
}

}  // namespace

void Outbox::Add(std::string bytes, internal::Position position) {
  if (bytes.empty()) return;
  bytes_ += bytes.size();
  if (has_held() && held_.back().position == position && FitTogether(held_.back().bytes, bytes)) {
    held_.back().bytes += bytes;
  } else {
    held_.push_back({std::move(bytes), position});
  }
}

void Outbox::Release(internal::Position synced) {
  auto held = held_.begin();
  for (; held != held_.end() && held->position <= synced; ++held) {
    if (has_ready() && FitTogether(ready_.back(), held->bytes)) {
      ready_.back() += held->bytes;
    } else {
      ready_.push_back(std::move(held->bytes));
    }
  }
  held_.erase(held_.begin(), held);
  if (held_.empty() && held_.capacity() > kUsualHeld) held_ = std::vector<Held>();
}

void Outbox::DropHeld() {
  for (const Held& held : held_) bytes_ -= held.bytes.size();
  held_.clear();
}

std::string_view Outbox::Ready() const {
  return has_ready() ? std::string_view(ready_.front()).substr(sent_of_front_) : std::string_view();
}

void Outbox::Consume(size_t bytes) {
  bytes_ -= bytes;
  sent_of_front_ += bytes;
  if (sent_of_front_ < ready_.front().size()) return;
  ready_.pop_front();
  sent_of_front_ = 0;
}

}  // namespace once::server
