#include "remote/reply.h"

#include <hiredis.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "remote/text.h"

namespace once::remote {
namespace {

constexpr std::size_t kMaxMessageBytes = 300;

absl::StatusCode CodeOf(std::string_view word) {
  if (word == "OOM") return absl::StatusCode::kResourceExhausted;
  if (word == "NOAUTH" || word == "WRONGPASS") return absl::StatusCode::kUnauthenticated;
  if (word == "NOPERM") return absl::StatusCode::kPermissionDenied;
  if (word == "WRONGTYPE") return absl::StatusCode::kFailedPrecondition;
  return absl::StatusCode::kUnavailable;
}

}  // namespace

bool ReplyView::Is(int type) const { return reply_ != nullptr && reply_->type == type; }

bool ReplyView::nil() const { return Is(REDIS_REPLY_NIL); }

std::optional<std::int64_t> ReplyView::integer() const {
  if (!Is(REDIS_REPLY_INTEGER)) return std::nullopt;
  return reply_->integer;
}

std::optional<std::string_view> ReplyView::text() const {
  if (!Is(REDIS_REPLY_STRING) && !Is(REDIS_REPLY_STATUS)) return std::nullopt;
  return std::string_view(reply_->str, reply_->len);
}

std::string_view ReplyView::error() const {
  return Is(REDIS_REPLY_ERROR) ? std::string_view(reply_->str, reply_->len) : std::string_view();
}

std::string_view ReplyView::error_code() const { return error().substr(0, error().find(' ')); }

std::size_t ReplyView::size() const { return Is(REDIS_REPLY_ARRAY) ? reply_->elements : 0; }

ReplyView ReplyView::operator[](std::size_t index) const {
  return ReplyView(index < size() ? reply_->element[index] : nullptr);
}

ReplyView ReplyView::Field(std::string_view name) const {
  for (std::size_t i = 0; i < size(); i += 2) {
    if ((*this)[i].text() == name) return (*this)[i + 1];
  }
  return ReplyView();
}

absl::Status ReplyView::Unexpected() const {
  const std::string_view message = error();
  if (message.empty()) return absl::InternalError("the server's reply has an unexpected form");
  const std::size_t end = std::min({message.find(" '"), message.find(" `"), kMaxMessageBytes});
  return {CodeOf(error_code()),
          absl::StrCat("the server said: ", absl::CHexEscape(Piece(message.substr(0, end))))};
}

void Reply::Free::operator()(redisReply* reply) const { freeReplyObject(reply); }

}  // namespace once::remote
