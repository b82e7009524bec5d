// One connection's replies, from when they are made until the socket has taken them.

#ifndef ONCE_SERVER_OUTBOX_H_
#define ONCE_SERVER_OUTBOX_H_

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "resp/reply.h"
#include "rules/spaces.h"

namespace once::server {

// Bytes are first held, until the journal has synced what they depend on, and then ready.
class Outbox {
 public:
  // Holds `bytes` until `position`, which is no lower than any before.
  void Add(std::string bytes, internal::Position position);
  // The same for `bytes` with `loan` in its place among them.
  void Add(std::string_view bytes, resp::Loan loan, internal::Position position);
  // Makes ready whatever was held for `synced` or less.
  void Release(internal::Position synced);
  // Forgets the bytes that are held.
  void DropHeld();

  // The next bytes to send, or none. Until Consume, a later call starts with the same ones.
  std::string_view Ready() const;
  void Consume(size_t bytes);

  bool has_ready() const { return !ready_.empty(); }
  bool has_second_piece() const { return ready_.size() > 1; }
  bool has_held() const { return !held_.empty(); }
  // The position of the first held bytes. There must be some.
  internal::Position awaited() const { return held_.front().position; }
  // Held and ready together.
  size_t bytes() const { return bytes_; }

 private:
  // Its own bytes, or else a loan's.
  struct Piece {
    std::string_view view() const { return loan.owner != nullptr ? loan.bytes : own; }
    // Small pieces are joined, so that one write takes them all. Returns whether it did.
    bool Join(const Piece& next);

    std::string own;
    resp::Loan loan{};
  };
  struct Held {
    Piece piece;
    internal::Position position;
  };

  void Hold(Piece piece, internal::Position position);

  std::vector<Held> held_;
  // In pieces, so that a long backlog is never copied, and is freed as it drains.
  std::deque<Piece> ready_;
  size_t sent_of_front_ = 0;
  size_t bytes_ = 0;
};

}  // namespace once::server

#endif  // ONCE_SERVER_OUTBOX_H_
