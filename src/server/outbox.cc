#include "server/outbox.h"

#include <utility>

namespace once::server {
namespace {

constexpr size_t kPieceBytes = 64 << 10;
// Enough for the syncs that usually overlap; a slow disk's longer list is freed afterwards.
constexpr size_t kUsualHeld = 16;

}  // namespace

bool Outbox::Piece::Join(const Piece& next) {
  if (loan.owner != nullptr || own.size() + next.view().size() > kPieceBytes) return false;
  own += next.view();
  return true;
}

void Outbox::Add(std::string bytes, internal::Position position) {
  Hold({.own = std::move(bytes)}, position);
}

void Outbox::Add(std::string_view bytes, resp::Loan loan, internal::Position position) {
  const size_t offset = loan.offset;
  Add(std::string(bytes.substr(0, offset)), position);
  Hold({.own = {}, .loan = std::move(loan)}, position);
  Add(std::string(bytes.substr(offset)), position);
}

void Outbox::Hold(Piece piece, internal::Position position) {
  if (piece.view().empty()) return;
  bytes_ += piece.view().size();
  if (has_held() && held_.back().position == position && held_.back().piece.Join(piece)) return;
  held_.push_back({std::move(piece), position});
}

void Outbox::Release(internal::Position synced) {
  auto held = held_.begin();
  for (; held != held_.end() && held->position <= synced; ++held) {
    if (!has_ready() || !ready_.back().Join(held->piece)) ready_.push_back(std::move(held->piece));
  }
  held_.erase(held_.begin(), held);
  if (held_.empty() && held_.capacity() > kUsualHeld) held_ = std::vector<Held>();
}

void Outbox::DropHeld() {
  for (const Held& held : held_) bytes_ -= held.piece.view().size();
  held_.clear();
}

std::string_view Outbox::Ready() const {
  return has_ready() ? ready_.front().view().substr(sent_of_front_) : std::string_view();
}

void Outbox::Consume(size_t bytes) {
  bytes_ -= bytes;
  sent_of_front_ += bytes;
  if (sent_of_front_ < ready_.front().view().size()) return;
  ready_.pop_front();
  sent_of_front_ = 0;
}

}  // namespace once::server
