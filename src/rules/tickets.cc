// A ticket can win only while two entries of `kSubjectSpace` hold the random generations that it
// was issued under: one for its subject, and one for its subject and purpose. A revocation erases
// one of them. Its cost is thus constant, it needs no room, and losing an entry only voids tickets.

#include "rules/tickets.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/secrets.h"
#include "rules/ticket_entry.h"

namespace once::internal {
namespace {

using State = TicketEntry::State;
using Use = Presentation::Use;
using Generation = std::array<char, 8>;

// The order of the entries in an update.
constexpr std::size_t kTicket = 0;
constexpr std::size_t kOfSubject = 1;
constexpr std::size_t kOfPurpose = 2;
constexpr std::size_t kAllThree = 3;

// The names of a subject's generations.
class SubjectNames {
 public:
  SubjectNames(std::string_view purpose, std::string_view subject)
      : digest_(Sha256(subject)), with_purpose_(purpose, digest_) {}

  [[nodiscard]] Cohort cohort() const { return CohortOf(digest_); }
  [[nodiscard]] std::string_view of_subject() const { return {digest_.data(), 16}; }
  [[nodiscard]] std::string_view of_purpose() const { return with_purpose_.text(); }

  void NameIn(Entries& entries) const {
    entries.Name(kOfSubject, kSubjectSpace, of_subject());
    entries.Name(kOfPurpose, kSubjectSpace, of_purpose());
  }

 private:
  Digest digest_;
  PurposeKey with_purpose_;
};

bool HasGeneration(const Current& current) { return current.value.size() == sizeof(Generation); }
std::uint64_t Word(std::string_view bytes) { return Load<std::uint64_t>(bytes.data()); }

// A generation lasts as long as its latest ticket.
Change Prolong(const Current& generation, Millis deadline) {
  return generation.deadline < deadline ? Change::SetDeadline(deadline) : Change::Keep();
}

absl::Status UnknownFormatError() {
  return absl::DataLossError("the ticket's entry has an unknown format");
}

enum class Finding : std::uint8_t { kInvalid, kReused, kWon };

// One run of the rule for a presented ticket.
class Judgement {
 public:
  // `fresh` has a new salt and seal key if the use is a rotation.
  Judgement(const Presentation& presented, const Digest& hash, const Digest& fresh,
            const TicketEntry& entry, std::span<const Current> current, std::span<Change> changes,
            Scratch& scratch)
      : presented_(presented),
        ticket_(presented.ticket),
        hash_(hash),
        fresh_(fresh),
        entry_(entry),
        current_(current),
        changes_(changes),
        scratch_(scratch),
        now_(current[kTicket].now) {}

  // A rotation that wins sets `successor`.
  Finding Decide(std::string& successor) {
    const bool newest = !entry_.chain || IsNewest(hash_);
    if (newest && NewestIsLive(Word(View(hash_)))) return Win(successor);
    if (presented_.use == Use::kPeek) return Finding::kInvalid;
    if (newest) {
      const bool spent = entry_.state == State::kSpent && entry_.bond == Word(View(hash_));
      return spent && now_ <= newest_deadline() ? Reuse() : Finding::kInvalid;
    }
    if (now_ > DeadlineOfRotated().value_or(-1)) return Finding::kInvalid;
    if (std::optional<std::string> same = SuccessorInGrace()) {
      successor = *std::move(same);
      return Finding::kWon;
    }
    if (entry_.state == State::kLive) End(State::kVoided);
    return Reuse();
  }

 private:
  [[nodiscard]] Millis newest_deadline() const {
    return entry_.chain ? entry_.chain->newest_deadline : current_[kTicket].deadline;
  }
  [[nodiscard]] std::uint64_t generation() const {
    return Word(current_[kOfSubject].value) ^ Word(current_[kOfPurpose].value);
  }

  // These three need a chain.
  [[nodiscard]] bool IsNewest(const Digest& hash) const {
    const std::string_view newest = View(entry_.chain->newest_hash);
    return SameSecret(View(hash).substr(0, newest.size()), newest);
  }
  // Empty unless the ticket is one that this chain has rotated.
  [[nodiscard]] std::optional<Millis> DeadlineOfRotated() const {
    if (Word(View(hash_)) == entry_.chain->first_hash) return entry_.chain->first_deadline;
    return ticket_.SealedDeadline(View(entry_.chain->seal_key));
  }
  // Only the ticket that was rotated last leads to the newest one.
  [[nodiscard]] std::optional<std::string> SuccessorInGrace() const {
    const TicketEntry::Chain& chain = *entry_.chain;
    if (presented_.use != Use::kRotate || now_ >= chain.grace_end ||
        !NewestIsLive(Word(View(chain.newest_hash)))) {
      return std::nullopt;
    }
    std::string successor =
        ticket_.Successor(View(chain.salt), chain.newest_deadline, View(chain.seal_key));
    if (!IsNewest(Sha256(successor))) return std::nullopt;
    return successor;
  }

  // Comparing one word takes constant time.
  [[nodiscard]] bool NewestIsLive(std::uint64_t hash) const {
    return entry_.state == State::kLive && now_ <= newest_deadline() &&
           HasGeneration(current_[kOfSubject]) && HasGeneration(current_[kOfPurpose]) &&
           entry_.bond == (hash ^ generation());
  }

  Finding Win(std::string& successor) {
    if (presented_.use == Use::kRotate) successor = Rotate();
    if (presented_.use == Use::kRedeem) {
      End(State::kSpent);
      changes_[kTicket].event = Event::kTicketRedeemed;
    }
    return Finding::kWon;
  }

  // Returns the successor.
  std::string Rotate() {
    const std::string_view salt = View(fresh_).substr(0, 16);
    const Millis deadline = now_ + presented_.ttl;
    TicketEntry next = entry_;
    if (!next.chain) {
      next.chain = {.first_hash = Word(View(hash_)), .first_deadline = newest_deadline()};
      CopyTo(next.chain->seal_key.data(), View(fresh_).substr(salt.size()));
    }
    TicketEntry::Chain& chain = *next.chain;
    std::string successor = ticket_.Successor(salt, deadline, View(chain.seal_key));
    const Digest hash = Sha256(successor);
    View(hash).copy(chain.newest_hash.data(), chain.newest_hash.size());
    chain.newest_deadline = deadline;
    chain.grace_end = presented_.grace > 0 ? now_ + presented_.grace : 0;
    chain.salt = {};
    if (presented_.grace > 0) CopyTo(chain.salt.data(), salt);
    next.bond = Word(View(hash)) ^ generation();

    // The entry outlasts every ticket of its chain, since each is reused until its own deadline.
    changes_[kTicket] =
        Change::Put(next.Encode(scratch_), std::max(deadline, current_[kTicket].deadline));
    changes_[kTicket].event = Event::kTicketRotated;
    for (const std::size_t i : {kOfSubject, kOfPurpose}) {
      changes_[i] = Prolong(current_[i], deadline);
    }
    return successor;
  }

  // Keeps only what reporting a reuse needs.
  void End(State state) {
    TicketEntry next = {.state = state,
                        .bond = Word(View(hash_)),
                        .chain = entry_.chain,
                        .subject = entry_.subject};
    if (next.chain) next.chain->salt = {};
    changes_[kTicket] = PutEvenIfFull(next.Encode(scratch_), current_[kTicket].deadline);
  }

  Finding Reuse() {
    changes_[kTicket].event = Event::kTicketReused;
    return Finding::kReused;
  }

  const Presentation& presented_;
  const TicketText ticket_;
  const Digest& hash_;  // Of the presented ticket.
  const Digest& fresh_;
  const TicketEntry& entry_;
  const std::span<const Current> current_;
  const std::span<Change> changes_;
  Scratch& scratch_;
  const Millis now_;
};

}  // namespace

absl::Status Check(const NewTicket& ticket) {
  if (absl::Status named = CheckLabels(ticket.purpose, ticket.subject); !named.ok()) return named;
  if (ticket.payload.size() > Tickets::kMaxPayloadBytes) {
    return BadArgument("payload", "exceeds the limit of 64 KiB");
  }
  return CheckTtl("TTL", ticket.ttl);
}

absl::Status Check(const Presentation& presented) {
  absl::Status status = CheckLabel("purpose", presented.purpose);
  if (presented.use == Use::kRotate) {
    status.Update(CheckTtl("TTL", presented.ttl));
    status.Update(CheckPeriod("grace", presented.grace));
  }
  return status;
}

absl::Status CheckRevocation(std::string_view subject, std::optional<std::string_view> purpose) {
  return purpose ? CheckLabels(*purpose, subject) : CheckLabel("subject", subject);
}

absl::StatusOr<std::string> IssueTicket(Entries& entries, const NewTicket& ticket) {
  const SubjectNames subject(ticket.purpose, ticket.subject);
  subject.NameIn(entries);
  std::array<char, 2 * sizeof(Generation)> fresh;
  entries.Draw(fresh);
  std::string text(TicketText::kFirstSize, '\0');
  entries.Draw(text);
  const auto random_route = Load<Cohort>(text.data());
  TicketText::Spell(text);
  const absl::StatusOr<Cohort> route =
      entries.Route(subject.cohort(), TicketText(text).nonce(), random_route);
  if (!route.ok()) return route.status();
  TicketText::SpellNumber(*route, std::span(text).first(TicketText::kRouteSize));

  const PurposeKey key(ticket.purpose, Sha256(TicketText(text).chain()));
  entries.Name(kTicket, kTicketSpace, key.text());
  const Digest hash = Sha256(text);
  Scratch scratch;
  const auto rule = [&](std::span<const Current> current, std::span<Change> changes) {
    const Millis deadline = current[kTicket].now + ticket.ttl;
    TicketEntry entry = {
        .bond = Word(View(hash)), .subject = ticket.subject, .payload = ticket.payload};
    for (const std::size_t i : {kOfSubject, kOfPurpose}) {
      const bool keeps = HasGeneration(current[i]) && !(i == kOfPurpose && ticket.replace);
      const std::string_view generation =
          keeps ? current[i].value
                : View(fresh).substr((i - kOfSubject) * sizeof(Generation), sizeof(Generation));
      changes[i] = keeps ? Prolong(current[i], deadline) : Change::Put(generation, deadline);
      entry.bond ^= Word(generation);
    }
    changes[kTicket] = Change::Put(entry.Encode(scratch), deadline);
    changes[kTicket].event = Event::kTicketIssued;
  };
  absl::Status status = entries.Update(subject.cohort(), kAllThree, rule);
  if (!status.ok()) return status;
  return text;
}

Redemption PresentTicket(Entries& entries, const Presentation& presented) {
  const std::optional<TicketText> ticket = TicketText::Parse(presented.ticket);
  if (!ticket) return Redemption::Invalid();
  const PurposeKey key(presented.purpose, Sha256(ticket->chain()));
  entries.Name(kTicket, kTicketSpace, key.text());
  const Digest hash = Sha256(presented.ticket);

  // A chain's subject never changes, so it is safe to read ahead of the update.
  TicketInfo info;
  bool readable = true;
  absl::Status status = entries.Glance(ticket->route(), ticket->nonce(), [&](auto value) {
    const std::optional<TicketEntry> entry = TicketEntry::Decode(value);
    readable = entry.has_value();
    if (entry) info.subject.append(entry->subject);
  });
  if (!readable) status.Update(UnknownFormatError());
  if (!status.ok()) return Redemption(std::move(status));
  if (info.subject.empty()) return Redemption::Invalid();

  const SubjectNames subject(presented.purpose, info.subject);
  subject.NameIn(entries);
  Digest fresh{};
  if (presented.use == Use::kRotate) entries.Draw(fresh);
  Scratch scratch;
  Finding finding = Finding::kInvalid;
  const auto rule = [&](std::span<const Current> current, std::span<Change> changes) {
    const std::optional<TicketEntry> entry = TicketEntry::Decode(current[kTicket].value);
    finding = Finding::kInvalid;
    if (!entry) return;
    Judgement judgement(presented, hash, fresh, *entry, current, changes, scratch);
    finding = judgement.Decide(info.successor);
    if (finding == Finding::kWon) info.payload = entry->payload;
  };
  status = entries.Update(subject.cohort(), kAllThree, rule);
  if (!status.ok()) return Redemption(std::move(status));
  if (finding == Finding::kWon) return Redemption::Won(std::move(info));
  if (finding == Finding::kReused) return Redemption::Reused(std::move(info.subject));
  return Redemption::Invalid();
}

absl::Status RevokeTickets(Entries& entries, std::string_view subject,
                           std::optional<std::string_view> purpose) {
  const SubjectNames names(purpose.value_or(""), subject);
  entries.Name(0, kSubjectSpace, purpose ? names.of_purpose() : names.of_subject());
  const auto rule = [](std::span<const Current> current, std::span<Change> changes) {
    if (current[0].exists) changes[0] = Change::Erase();
  };
  return entries.Update(names.cohort(), 1, rule);
}

}  // namespace once::internal
