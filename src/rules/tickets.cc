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

// The names of a subject's generations.
class SubjectNames {
 public:
  SubjectNames(std::string_view purpose, std::string_view subject)
      : digest_(Sha256(subject)), with_purpose_(purpose, digest_) {}

  [[nodiscard]] Cohort cohort() const { return CohortOf(digest_); }
  [[nodiscard]] NamedEntry of_subject() const { return {kSubjectSpace, {digest_.data(), 16}}; }
  [[nodiscard]] NamedEntry of_purpose() const { return {kSubjectSpace, with_purpose_.text()}; }

  absl::Status Update(Entries& entries, const PurposeKey& ticket, JointRule rule) const {
    const std::array names = {NamedEntry{kTicketSpace, ticket.text()}, of_subject(), of_purpose()};
    return entries.Update(cohort(), names, rule);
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

  Redemption Decide() {
    const bool newest = !entry_.chain || IsNewest(hash_);
    if (newest && NewestIsLive(Word(View(hash_)))) return Win();
    if (presented_.use == Use::kPeek) return Redemption::Invalid();
    if (newest) {
      const bool spent = entry_.state == State::kSpent && entry_.bond == Word(View(hash_));
      return spent && now_ <= newest_deadline() ? Reuse() : Redemption::Invalid();
    }
    if (now_ > DeadlineOfRotated().value_or(-1)) return Redemption::Invalid();
    if (std::optional<std::string> successor = SuccessorInGrace()) {
      return Won(*std::move(successor));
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

  Redemption Win() {
    if (presented_.use == Use::kRotate) return Rotate();
    if (presented_.use == Use::kRedeem) {
      End(State::kSpent);
      changes_[kTicket].event = Event::kTicketRedeemed;
    }
    return Won({});
  }

  Redemption Rotate() {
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
    for (const std::size_t i : {kOfSubject, kOfPurpose})
      changes_[i] = Prolong(current_[i], deadline);
    return Won(std::move(successor));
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

  [[nodiscard]] Redemption Won(std::string successor) const {
    return Redemption::Won(
        {std::string(entry_.subject), std::string(entry_.payload), std::move(successor)});
  }
  Redemption Reuse() {
    changes_[kTicket].event = Event::kTicketReused;
    return Redemption::Reused(std::string(entry_.subject));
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
  if (absl::Status status = subject.Update(entries, key, rule); !status.ok()) return status;
  return text;
}

Redemption PresentTicket(Entries& entries, const Presentation& presented) {
  Redemption result = Redemption::Invalid();
  const std::optional<TicketText> ticket = TicketText::Parse(presented.ticket);
  if (!ticket) return result;
  const PurposeKey key(presented.purpose, Sha256(ticket->chain()));

  // A chain's subject never changes, so it is safe to read ahead of the update.
  std::optional<SubjectNames> subject;
  absl::Status status = entries.Glance(
      ticket->route(), ticket->nonce(), {kTicketSpace, key.text()}, [&](std::string_view value) {
        const std::optional<TicketEntry> entry = TicketEntry::Decode(value);
        if (entry) {
          subject.emplace(presented.purpose, entry->subject);
        } else {
          result = Redemption(UnknownFormatError());
        }
      });
  if (status.ok() && subject) {
    const Digest hash = Sha256(presented.ticket);
    Digest fresh{};
    if (presented.use == Use::kRotate) entries.Draw(fresh);
    Scratch scratch;
    const auto rule = [&](std::span<const Current> current, std::span<Change> changes) {
      const std::optional<TicketEntry> entry = TicketEntry::Decode(current[kTicket].value);
      result = entry ? Judgement(presented, hash, fresh, *entry, current, changes, scratch).Decide()
                     : Redemption::Invalid();
    };
    status = subject->Update(entries, key, rule);
  }
  if (!status.ok()) result = Redemption(std::move(status));
  return result;
}

absl::Status RevokeTickets(Entries& entries, std::string_view subject,
                           std::optional<std::string_view> purpose) {
  const SubjectNames names(purpose.value_or(""), subject);
  const NamedEntry name = purpose ? names.of_purpose() : names.of_subject();
  const auto rule = [](std::span<const Current> current, std::span<Change> changes) {
    if (current[0].exists) changes[0] = Change::Erase();
  };
  return entries.Update(names.cohort(), {&name, 1}, rule);
}

}  // namespace once::internal
