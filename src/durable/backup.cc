#include "durable/backup.h"

#include <algorithm>
#include <optional>

#include "durable/anchor.h"
#include "durable/replay.h"
#include "engine/adoption.h"
#include "rules/request_entry.h"

namespace once::internal {
namespace {

// An event loop serves nobody else while it reads a page.
constexpr std::size_t kPageSlots = 512;

// Appends what a restored store may have of an effect on a request. `now` is on the same clock as
// the times in the request.
void SiftRequest(Engine& engine, const Effect& effect, std::string_view encoded, Source source,
                 Millis now, std::string& out) {
  if (effect.kind != EffectKind::kPut) {
    // A client can make a collection under a hosted request's name, or append to its entry.
    if (effect.kind != EffectKind::kSetMembers && effect.kind != EffectKind::kAppend)
      out += encoded;
    return;
  }
  RequestEntry request = RequestEntry::Decode(effect.value);
  if (!request.open() && !request.released()) {
    const bool known = effect.space == kRequestSpace || request.done();
    if (known) out += encoded;
    return;
  }
  // The key of a released request is a live token. Only the log needs it, to undo an earlier put.
  if (request.released() && source == Source::kDump) return;
  const Key key = engine.MakeKey(effect.space, effect.key);
  Effects changed;
  if (request.released()) {
    changed.Erase(key);
  } else {
    request.attempt = {};
    request.header.lease_end = std::min(request.header.lease_end, now - 1);
    // A deadline that has long passed keeps a verdict of "retry" from putting the token back.
    request.header.token_deadline = std::min<Millis>(request.header.token_deadline, 1);
    Scratch scratch;
    changed.Put(key, request.Encode(scratch), effect.deadline);
  }
  out += changed.bytes();
}

}  // namespace

Backup::Backup(Engine& engine) : engine_(engine), dump_(engine, kPageSlots) {}

Backup::~Backup() {
  if (log_ != nullptr) log_->tap().Close(reader_);
}

absl::StatusOr<std::unique_ptr<Backup>> Backup::Start(Engine& engine) {
  std::unique_ptr<Backup> backup(new Backup(engine));
  auto* const log = dynamic_cast<DurableLog*>(engine.log());
  if (log == nullptr) return backup;
  const auto most_behind =
      std::clamp<std::size_t>(engine.table().max_bytes() / 16, 4 << 20, 128 << 20);
  const std::optional<Tap::Reader> reader = log->tap().Open(most_behind, engine.clock().Now());
  if (!reader) return absl::FailedPreconditionError("another backup of this store is under way");
  backup->reader_ = *reader;
  backup->log_ = log;
  return backup;
}

absl::StatusOr<std::string> Backup::NextPage(Position& position) {
  const std::string_view entries = dump_.NextPage();
  const std::optional<std::string> logged =
      log_ != nullptr ? log_->tap().Take(reader_, engine_.clock().Now()) : "";
  if (!logged) {
    return absl::ResourceExhaustedError(
        "the backup fell too far behind the store's writes, or paused and gave way to another");
  }
  const Millis now = engine_.clock().Now();
  const auto every_key = [](std::string_view) { return true; };
  std::string page;
  page.reserve(entries.size() + logged->size());
  absl::Status status = Sift(engine_, entries, Source::kDump, now, every_key, page);
  status.Update(Sift(engine_, *logged, Source::kLog, now, every_key, page));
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

absl::Status Sift(Engine& engine, std::string_view effects, Source source, Millis now,
                  KeyFilter keeps_key, std::string& out) {
  const Millis wall_now = engine.clock().WallNanos() / Clock::kNanosPerMilli;
  Effect effect;
  while (!effects.empty()) {
    const char* const start = effects.data();
    if (!DecodeEffect(effects, effect)) return MalformedEffectError();
    const std::string_view encoded(start, effects.data());
    if (effect.kind == EffectKind::kFence) continue;  // The anchor has the highest.
    if (effect.kind == EffectKind::kAnchor) {
      out += encoded;
    } else if (effect.space == kRequestSpace) {
      SiftRequest(engine, effect, encoded, source, now, out);
    } else if (effect.space < Database(0) || effect.space >= Database(kDatabases)) {
      continue;
    } else if (const auto hosted = HostedKey::Parse(effect.has_key() ? effect.key : ""); !hosted) {
      if (!effect.has_key() || keeps_key(effect.key)) out += encoded;
    } else if (hosted->space == kRequestSpace) {
      SiftRequest(engine, effect, encoded, source, wall_now, out);
    } else if (hosted->space == Database(0) && (keeps_key(hosted->name) || keeps_key(effect.key))) {
      out += encoded;
    }
  }
  return absl::OkStatus();
}

}  // namespace once::internal
