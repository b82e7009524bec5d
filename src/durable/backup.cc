#include "durable/backup.h"

#include <algorithm>
#include <optional>

#include "durable/anchor.h"
#include "durable/replay.h"
#include "rules/request_entry.h"

namespace once::internal {
namespace {

// An event loop serves nobody else while it reads a page.
constexpr std::size_t kPageSlots = 512;

// Writes what takes the place of a request that is not done.
void Disown(const Key& key, RequestEntry request, Millis deadline, Millis now, Effects& out) {
  if (request.released()) return out.Erase(key);
  request.attempt = {};
  request.header.lease_end = std::min(request.header.lease_end, now - 1);
  // A deadline that has long passed keeps a verdict of "retry" from putting the token back.
  request.header.token_deadline = std::min<Millis>(request.header.token_deadline, 1);
  Scratch scratch;
  out.Put(key, request.Encode(scratch), deadline);
}

}  // namespace

Backup::Backup(Engine& engine) : engine_(engine), dump_(engine, kPageSlots) {}

Backup::~Backup() {
  if (log_ != nullptr) log_->tap().Close();
}

absl::StatusOr<std::unique_ptr<Backup>> Backup::Start(Engine& engine) {
  std::unique_ptr<Backup> backup(new Backup(engine));
  auto* const log = dynamic_cast<DurableLog*>(engine.log());
  const auto most_behind =
      std::clamp<std::size_t>(engine.table().max_bytes() / 16, 4 << 20, 128 << 20);
  if (log != nullptr && !log->tap().Open(most_behind)) {
    return absl::FailedPreconditionError("another backup of this store is under way");
  }
  backup->log_ = log;
  return backup;
}

absl::StatusOr<std::string> Backup::NextPage(Position& position) {
  const std::string_view entries = dump_.NextPage();
  const std::optional<std::string> logged = log_ != nullptr ? log_->tap().Take() : "";
  if (!logged) {
    return absl::ResourceExhaustedError("the backup fell too far behind the store's writes");
  }
  const Millis now = engine_.clock().Now();
  const auto every_key = [](std::string_view) { return true; };
  std::string page;
  page.reserve(entries.size() + logged->size());
  absl::Status status = Sift(engine_, entries, now, every_key, page);
  status.Update(Sift(engine_, *logged, now, every_key, page));
  if (!status.ok()) return status;
  if (!done()) return page;

  Anchor anchor = TakeAnchor(engine_, ReadBootId());
  anchor.owner_secret = {};
  Effects last;
  last.Note(anchor);
  page += last.bytes();
  if (log_ == nullptr) return page;
  if (status = log_->status(); !status.ok()) return status;
  position = std::max(position, log_->journal().appended());
  return page;
}

absl::Status Sift(Engine& engine, std::string_view effects, Millis now, KeyFilter keeps_key,
                  std::string& out) {
  Effect effect;
  Effects changed;
  while (!effects.empty()) {
    const char* const start = effects.data();
    if (!DecodeEffect(effects, effect)) return MalformedEffectError();
    const std::string_view encoded(start, effects.data());
    if (effect.kind == EffectKind::kFence) continue;  // The anchor has the highest.
    if (effect.kind == EffectKind::kAnchor) {
      out += encoded;
    } else if (effect.space >= Database(0) && effect.space < Database(kDatabases)) {
      if (!effect.has_key() || keeps_key(effect.key)) out += encoded;
    } else if (effect.space == kRequestSpace) {
      const RequestEntry request =
          RequestEntry::Decode(effect.kind == EffectKind::kPut ? effect.value : "");
      if (!request.open() && !request.released()) {
        out += encoded;
        continue;
      }
      Disown(engine.MakeKey(kRequestSpace, effect.key), request, effect.deadline, now, changed);
      out += changed.bytes();
      changed.Reset();
    }
  }
  return absl::OkStatus();
}

}  // namespace once::internal
