#include "engine/adoption.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "engine/sweeps.h"
#include "engine/tokens.h"
#include "engine/transaction.h"
#include "rules/checks.h"
#include "rules/codes.h"
#include "rules/request_entry.h"
#include "rules/request_name.h"
#include "rules/ticket_entry.h"

namespace once::internal {
namespace {

constexpr std::pair<std::string_view, Space> kKinds[] = {
    {"t:", kTokenSpace}, {"k:", Database(0)},  {"q:", kRequestSpace}, {"r:", kRecordSpace},
    {"l:", kLockSpace},  {"T:", kTicketSpace}, {"S:", kSubjectSpace}, {"C:", kCodeSpace}};

// No real time or fencing number is this high, and sums of smaller ones cannot overflow.
constexpr std::int64_t kImplausible = std::int64_t{1} << 53;

std::optional<std::uint64_t> ParseCounter(std::string_view text) {
  std::uint64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end || number >= kImplausible) return std::nullopt;
  return number;
}

// A redis:// client writes Unix times into its entries. This turns one into the store's time, and
// returns false if it is implausible. Zero stands for no time.
struct ToStoreTime {
  bool operator()(Millis& time) const {
    if (time < 0 || time >= kImplausible) return false;
    if (time != 0) time = std::max<Millis>(time - wall_offset, 1);
    return true;
  }

  Millis wall_offset;
};

// The results of these two view `scratch`.
std::optional<std::string_view> ConvertRequest(std::string_view value, ToStoreTime convert,
                                               Scratch& scratch) {
  RequestEntry request = RequestEntry::Decode(value);
  RequestEntry::Header& header = request.header;
  if (header.stage == RequestEntry::Stage::kUnreadable || header.keep < 0 ||
      header.keep > kMaxTtlMs || !convert(header.started) || !convert(header.lease_end) ||
      !convert(header.token_deadline)) {
    return std::nullopt;
  }
  return request.Encode(scratch);
}

std::optional<std::string_view> ConvertTicket(std::string_view value, ToStoreTime convert,
                                              Scratch& scratch) {
  std::optional<TicketEntry> ticket = TicketEntry::Decode(value);
  if (!ticket) return std::nullopt;
  std::optional<TicketEntry::Chain>& chain = ticket->chain;
  if (chain && !(convert(chain->newest_deadline) && convert(chain->first_deadline) &&
                 convert(chain->grace_end))) {
    return std::nullopt;
  }
  return ticket->Encode(scratch);
}

// A redis:// client's fencing numbers follow the wall clock, and so are ahead of the engine's.
absl::Status RaiseFences(Engine& engine, std::uint64_t highest_counter, Position& position) {
  Transaction transaction(engine);
  transaction.LockAll();
  const auto wall_micros = static_cast<std::uint64_t>(engine.clock().WallNanos() / 1000);
  engine.RaiseFences(std::max(highest_counter, wall_micros));
  transaction.TakeFence(engine.MakeKey(kLockSpace, ""));  // Puts the new floor in the journal.
  return transaction.Commit(position);
}

// Adopts one key.
class Move {
 public:
  Move(Engine& engine, Adoption& adoption, std::string_view key, const HostedKey& hosted)
      : engine_(engine),
        adoption_(adoption),
        hosted_(hosted),
        from_(engine.MakeKey(Database(adoption.database), key)),
        transaction_(engine) {}

  absl::Status Run(Position& position) {
    const Token token = TokenOrNil(hosted_.name);
    const Key to = hosted_.space == kTokenSpace
                       ? TokenKey(engine_, token)
                       : engine_.MakeKey(hosted_.space.value_or(from_.space), hosted_.name);
    transaction_.Lock(std::array{from_, to});
    transaction_.IgnoreMemoryLimit();
    const std::optional<Entry> entry = transaction_.Get(from_);
    if (!entry) return absl::OkStatus();
    if (entry->type() != Type::kString || !Place(to, *entry)) {
      // A token's key has the token in it, which must not be shown.
      const std::size_t hidden = hosted_.space == kTokenSpace ? hosted_.name.size() : 0;
      adoption_.left.emplace_back(from_.text.substr(0, from_.text.size() - hidden));
      return absl::OkStatus();
    }
    transaction_.Erase(from_);
    return transaction_.Commit(position);
  }

 private:
  // Returns whether the hosted key may now go.
  bool Place(const Key& to, const Entry& entry) {
    if (!hosted_.space) return hosted_.name != "fence" || ParseCounter(entry.value()).has_value();
    const OwnerTag owner(engine_, hosted_.space == kTokenSpace ? entry.value() : "");
    const std::optional<std::string_view> value =
        hosted_.space == kTokenSpace ? owner.value() : Convert(entry.value());
    if (!value || (hosted_.space == kTokenSpace && !Token::Parse(hosted_.name))) return false;

    Millis deadline = entry.deadline();
    if (const std::optional<Entry> rival = transaction_.Get(to)) {
      if (hosted_.space == kSubjectSpace) {
        ++adoption_.voided;
        return true;
      }
      // One claim that was made on both sides lasts for the longer of its two lives.
      if (rival->type() != Type::kString || rival->value() != *value) return false;
      deadline = std::max(deadline, rival->deadline());
    }
    transaction_.Put(to, *value, deadline);
    ++adoption_.moved;
    return true;
  }

  std::optional<std::string_view> Convert(std::string_view value) {
    const ToStoreTime convert{engine_.clock().WallOffset()};
    if (hosted_.space == kTicketSpace) return ConvertTicket(value, convert, scratch_);
    if (hosted_.space == kCodeSpace) {
      code_ = value;
      if (!ConvertCodeTimes(code_, convert)) return std::nullopt;
      return code_;
    }
    if (hosted_.space == kRequestSpace) {
      if (SplitRequestName(hosted_.name).key.empty()) return std::nullopt;
      return ConvertRequest(value, convert, scratch_);
    }
    // A claim that is named like a hosted key would be adopted again, perhaps as a token.
    const std::optional<HostedKey> inner = HostedKey::Parse(hosted_.name);
    if (hosted_.space == Database(0) && inner && inner->prefix == hosted_.prefix) return {};
    return value;
  }

  Engine& engine_;
  Adoption& adoption_;
  const HostedKey& hosted_;
  const Key from_;
  Scratch scratch_;
  std::string code_;
  Transaction transaction_;
};

}  // namespace

std::optional<HostedKey> HostedKey::Parse(std::string_view key) {
  constexpr std::size_t kTagBytes = 5;  // As in "{3f2}". A prefix has no braces.
  const std::size_t brace = key.find('{');
  if (brace == std::string_view::npos ||
      key.find_first_not_of("0123456789abcdef", brace + 1) != brace + kTagBytes - 1 ||
      key[brace + kTagBytes - 1] != '}') {
    return std::nullopt;
  }
  const std::string_view prefix = key.substr(0, brace);
  const std::string_view rest = key.substr(brace + kTagBytes);
  if (rest == "fence" || rest == "routing") return HostedKey{.prefix = prefix, .name = rest};
  for (const auto& [kind, space] : kKinds) {
    if (rest.starts_with(kind)) return HostedKey{prefix, space, rest.substr(kind.size())};
  }
  return std::nullopt;
}

absl::StatusOr<std::uint64_t> AdoptStep(Engine& engine, std::uint64_t cursor, Adoption& adoption,
                                        Position& position) {
  std::vector<std::string> found;
  std::optional<std::uint64_t> highest_counter;  // Set if any entry found has a fencing number.
  const auto visit = [&](Space space, std::string_view key, const Entry& entry) {
    if (space < Database(0) || space >= Database(kDatabases)) return;
    const std::optional<HostedKey> hosted = HostedKey::Parse(key);
    if (!hosted) return;
    if (hosted->prefix != adoption.prefix || space != Database(adoption.database)) {
      ++(hosted->prefix == adoption.prefix ? adoption.elsewhere : adoption.foreign);
      return;
    }
    found.emplace_back(key);
    if (hosted->space == kTokenSpace || hosted->space == Database(0)) return;
    const std::uint64_t counter = hosted->space ? 0 : ParseCounter(entry.value()).value_or(0);
    highest_counter = std::max(highest_counter.value_or(0), counter);
  };
  Transaction scan(engine);
  scan.LockCursor(cursor);
  const std::uint64_t next = scan.Scan(cursor, kSweepSlots, visit);
  scan.Rollback();

  absl::Status status;
  if (highest_counter) status = RaiseFences(engine, *highest_counter, position);
  for (const std::string& key : found) {
    const std::optional<HostedKey> hosted = HostedKey::Parse(key);
    if (status.ok() && hosted) status = Move(engine, adoption, key, *hosted).Run(position);
  }
  if (!status.ok()) return status;
  return next;
}

}  // namespace once::internal
