// What tickets and codes do in every kind of store. The cases that need an exact clock are in
// tests/requests.

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "remote/stores.h"
#include "support/credentials.h"

namespace once {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

class TicketBehaviour : public StoreTest {
 protected:
  std::string New(std::string_view purpose = "reset", std::string_view subject = "ann",
                  const TicketOptions& with = {}) {
    return store->tickets().Issue(purpose, subject, 1h, with).value();
  }
  std::string Peek(std::string_view ticket, std::string_view purpose = "reset") {
    return Words(store->tickets().Peek(purpose, ticket));
  }
  std::string Redeem(std::string_view ticket, std::string_view purpose = "reset") {
    return Words(store->tickets().Redeem(purpose, ticket));
  }
  Redemption Rotate(std::string_view ticket, std::chrono::milliseconds grace = 1h) {
    return store->tickets().Rotate("reset", ticket, 1h, grace);
  }
  std::string Next(std::string_view ticket, std::chrono::milliseconds grace = 1h) {
    return Rotate(ticket, grace).value().successor;
  }
};
INSTANTIATE_TEST_SUITE_P(Each, TicketBehaviour, testing::ValuesIn(AllStores()));

TEST_P(TicketBehaviour, WinsOnceAndIsThenReused) {
  const Stats before = store->stats();
  const std::string ticket = New("reset", "ann", {.payload = "/next"});
  EXPECT_EQ(Peek(ticket), "valid ann /next");
  EXPECT_EQ(Peek(ticket), "valid ann /next");
  EXPECT_EQ(Peek(ticket, "sign-in"), "invalid");
  EXPECT_EQ(Redeem(ticket, "sign-in"), "invalid");
  EXPECT_EQ(Words(store->tickets().Rotate("sign-in", ticket, 1h)), "invalid");
  EXPECT_EQ(Redeem(ticket), "won ann /next");
  EXPECT_EQ(Peek(ticket), "invalid");
  EXPECT_EQ(Redeem(ticket), "reused ann");
  EXPECT_EQ(Words(Rotate(ticket)), "reused ann");
  EXPECT_EQ(Redeem(ticket, "sign-in"), "invalid");
  EXPECT_THROW(static_cast<void>(Rotate(ticket).value()), std::bad_optional_access);
  const Stats after = store->stats();
  EXPECT_EQ(after.tickets_issued - before.tickets_issued, 1);
  EXPECT_EQ(after.tickets_redeemed - before.tickets_redeemed, 1);
  EXPECT_EQ(after.tickets_reused - before.tickets_reused, 3);
}

TEST_P(TicketBehaviour, AnAlteredTicketIsInvalidAndChangesNothing) {
  const std::string first = New();
  const std::string middle = Next(first);
  const std::string newest = Next(middle);
  for (const std::string& ticket : {New(), first, middle, newest}) {
    for (std::size_t i = 0; i < ticket.size(); ++i) {
      std::string altered = ticket;
      altered[i] = ticket[i] == 'A' ? 'B' : 'A';
      EXPECT_EQ(Words(Rotate(altered)), "invalid") << i;
      EXPECT_EQ(Redeem(ticket.substr(0, i)), "invalid") << i;
    }
    EXPECT_EQ(Redeem(ticket + "="), "invalid");
  }
  for (const std::string& text : {std::string(40, '\0'), std::string(72, '\xff'), "{a}\r\n"s,
                                  newest + std::string(1 << 20, 'x')}) {
    EXPECT_EQ(Redeem(text), "invalid");
  }
  EXPECT_EQ(Redeem(newest), "won ann ");
}

TEST_P(TicketBehaviour, TakesAnyBytesUpToTheLimits) {
  const std::string name = "{\0}\r\n"s + std::string(Tickets::kMaxNameBytes - 5, 'n');
  const std::string payload(Tickets::kMaxPayloadBytes, '\0');
  const std::string ticket = New(name, name, {.payload = payload});
  const Tickets& tickets = store->tickets();
  for (const absl::Status& status : {
           tickets.Issue("", "ann", 1h).status(),
           tickets.Issue("reset", "", 1h).status(),
           tickets.Issue(name + "x", "ann", 1h).status(),
           tickets.Issue("reset", name + "x", 1h).status(),
           tickets.Issue(name, name, 0s, {.replace = true}).status(),
           tickets.Issue(name, name, 1h, {.payload = payload + "x", .replace = true}).status(),
           tickets.Peek("", ticket).status(),
           tickets.Redeem("", ticket).status(),
           tickets.Rotate(name, ticket, 0s).status(),
           tickets.Rotate(name, ticket, 1h, -1ms).status(),
           tickets.Revoke("", name),
           tickets.RevokeAll(""),
       }) {
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    EXPECT_EQ(status.ToString().find(ticket), std::string::npos);
  }
  const TicketInfo info = tickets.Rotate(name, ticket, 1h).value();
  EXPECT_EQ(info.subject, name);
  EXPECT_EQ(tickets.Redeem(name, info.successor).value().payload, payload);
}

TEST_P(TicketBehaviour, ReplaceVoidsOnlyTheSubjectsEarlierTicketsOfThatPurpose) {
  const std::string spent = New();
  EXPECT_EQ(Redeem(spent), "won ann ");
  const std::string earlier = New();
  const std::string rotated = Next(New());
  const std::string of_bob = New("reset", "bob");
  const std::string invitation = New("invite");
  const std::string replacing = New("reset", "ann", {.replace = true});
  const std::string later = New();
  EXPECT_EQ(Redeem(earlier), "invalid");
  EXPECT_EQ(Redeem(rotated), "invalid");
  EXPECT_EQ(Redeem(spent), "reused ann");
  EXPECT_EQ(Redeem(of_bob), "won bob ");
  EXPECT_EQ(Redeem(invitation, "invite"), "won ann ");
  EXPECT_EQ(Redeem(replacing), "won ann ");
  EXPECT_EQ(Redeem(later), "won ann ");
}

TEST_P(TicketBehaviour, RevokedTicketsStayVoidAfterNewIssues) {
  const std::string reset = New();
  const std::string invitation = New("invite");
  const std::string of_bob = New("reset", "bob");
  ASSERT_TRUE(store->tickets().Revoke("reset", "ann").ok());
  const std::string second = New();
  EXPECT_EQ(Peek(reset), "invalid");
  EXPECT_EQ(Peek(second), "valid ann ");
  EXPECT_EQ(Peek(invitation, "invite"), "valid ann ");
  ASSERT_TRUE(store->tickets().RevokeAll("ann").ok());
  EXPECT_EQ(Redeem(New()), "won ann ");
  EXPECT_EQ(Redeem(second), "invalid");
  EXPECT_EQ(Redeem(invitation, "invite"), "invalid");
  EXPECT_EQ(Redeem(of_bob), "won bob ");
  EXPECT_TRUE(store->tickets().RevokeAll("nobody").ok());
}

TEST_P(TicketBehaviour, InItsGraceATicketGetsTheSameSuccessorUntilThatIsSpent) {
  const std::string first = New("reset", "ann", {.payload = "p"});
  const std::string second = Next(first);
  EXPECT_EQ(Words(Rotate(first, 0s)), "won ann p " + second);
  EXPECT_EQ(Peek(first), "invalid");
  EXPECT_EQ(Peek(second), "valid ann p");
  const std::string third = Next(second);
  EXPECT_EQ(Next(second), third);
  EXPECT_EQ(Words(Rotate(first)), "reused ann");
  EXPECT_EQ(Words(Rotate(second)), "reused ann");
  EXPECT_EQ(Redeem(third), "invalid");
}

TEST_P(TicketBehaviour, TheGraceEndsWithTheSuccessor) {
  const std::string redeemed = New();
  const std::string successor = Next(redeemed);
  EXPECT_EQ(Redeem(successor), "won ann ");
  EXPECT_EQ(Words(Rotate(redeemed)), "reused ann");
  EXPECT_EQ(Redeem(successor), "reused ann");
  const std::string revoked = New();
  const std::string voided = Next(revoked);
  ASSERT_TRUE(store->tickets().RevokeAll("ann").ok());
  EXPECT_EQ(Words(Rotate(revoked)), "reused ann");
  EXPECT_EQ(Words(Rotate(voided)), "invalid");
}

TEST_P(TicketBehaviour, AReuseVoidsItsOwnChainAndNoOther) {
  const std::string other = Next(New());
  const std::string no_grace = Next(New());
  const std::string voided = Next(no_grace, 0s);
  EXPECT_EQ(Words(Rotate(no_grace)), "reused ann");
  EXPECT_EQ(Peek(voided), "invalid");
  const std::string in_grace = New();
  const std::string voided_by_redeem = Next(in_grace);
  EXPECT_EQ(Redeem(in_grace), "reused ann");
  EXPECT_EQ(Peek(voided_by_redeem), "invalid");
  EXPECT_EQ(Peek(other), "valid ann ");
}

TEST_P(TicketBehaviour, EachTicketHasItsOwnDeadline) {
  const std::string lasting = New();
  const std::string brief = store->tickets().Issue("reset", "ann", kBrief).value();
  const std::string parent = New();
  const std::string child = store->tickets().Rotate("reset", parent, kBrief).value().successor;
  OutlastBrief();
  EXPECT_EQ(Redeem(brief), "invalid");
  EXPECT_EQ(Redeem(child), "invalid");
  EXPECT_EQ(Words(Rotate(parent)), "reused ann");
  EXPECT_EQ(Redeem(lasting), "won ann ");
}

TEST_P(TicketBehaviour, RacesHaveOneWinner) {
  for (int round = 0; round < 10; ++round) {
    const std::string ticket = New();
    EXPECT_EQ(CountWinners([&] { return Redeem(ticket) == "won ann "; }), 1);

    std::mutex mutex;
    std::set<std::string> seen;
    const auto note = [&](std::string text) {
      const std::lock_guard lock(mutex);
      return seen.insert(std::move(text)).second;
    };
    const std::string parent = New();
    EXPECT_EQ(CountWinners([&] { return note(Next(parent)); }), 1);
    const std::string strict = New();
    EXPECT_EQ(CountWinners([&] { return Rotate(strict, 0s).won(); }), 1);

    seen.clear();
    CountWinners([&] { return note(New("reset", "ann", {.replace = true})); });
    EXPECT_EQ(std::ranges::count_if(seen, [&](auto& link) { return Redeem(link) != "invalid"; }),
              1);

    // Racing first issues must agree on the subject's generations.
    seen.clear();
    CountWinners([&] { return note(New("reset", std::to_string(round))); });
    for (const std::string& link : seen) EXPECT_NE(Peek(link), "invalid");
  }
}

TEST_P(TicketBehaviour, NoRotationOutrunsARevocation) {
  for (int round = 0; round < 10; ++round) {
    std::string newest = New();
    std::atomic<int> rotations = 0;
    std::atomic<bool> revoked = false;
    std::jthread rotator([&] {
      for (bool late = false; !late; ++rotations) {
        late = revoked;
        Redemption next = Rotate(newest);
        EXPECT_FALSE(late && next.won());
        if (next.won()) newest = std::move(next).value().successor;
      }
    });
    while (rotations < 2) std::this_thread::yield();
    EXPECT_TRUE(store->tickets().RevokeAll("ann").ok());
    revoked = true;
  }
}

TEST_P(TicketBehaviour, EachCallHasACallbackForm) {
  const Tickets& tickets = store->tickets();
  const std::string first =
      Eventual<absl::StatusOr<std::string>>([&](auto done) {
        tickets.Issue("reset"s, "ann"s, 1h, {.payload = "p"s}, std::move(done));
      }).value();
  EXPECT_EQ(Words(Eventual<TicketPeek>(
                [&](auto done) { tickets.Peek("reset", first, std::move(done)); })),
            "valid ann p");
  const Redemption rotated = Eventual<Redemption>(
      [&](auto done) { tickets.Rotate("reset", first, 1h, 0s, std::move(done)); });
  EXPECT_EQ(Words(Eventual<Redemption>([&](auto done) {
              tickets.Redeem("reset", rotated.value().successor, std::move(done));
            })),
            "won ann p");
  const std::string reset = New();
  const std::string invitation = New("invite");
  EXPECT_TRUE(Eventual<absl::Status>([&](auto done) {
                tickets.Revoke("reset"s, "ann"s, std::move(done));
              }).ok());
  EXPECT_EQ(Peek(reset) + ", " + Peek(invitation, "invite"), "invalid, valid ann ");
  EXPECT_TRUE(
      Eventual<absl::Status>([&](auto done) { tickets.RevokeAll("ann"s, std::move(done)); }).ok());
  EXPECT_EQ(Peek(invitation, "invite"), "invalid");
}

// A subject of the test's own, since stores at one once:// URL share their state.
class CodeBehaviour : public StoreTest {
 protected:
  IssuedCode New(const CodeOptions& with = {.digits = 12, .resend = 0s}) {
    return store->codes().Issue("sign-in", subject, with);
  }
  Verification Verify(std::string_view typed) {
    return store->codes().Verify("sign-in", subject, typed);
  }

  const std::string subject = Issue().ToString();
};
INSTANTIATE_TEST_SUITE_P(Each, CodeBehaviour, testing::ValuesIn(AllStores()));

TEST_P(CodeBehaviour, WinsOnceForItsSubjectAndPurpose) {
  EXPECT_EQ(Words(Verify("123456")), "invalid");
  const std::string code = store->codes().Issue("sign-in", subject).value();
  ASSERT_EQ(code.size(), 6);
  EXPECT_EQ(Words(store->codes().Verify("pay", subject, code)), "invalid");
  EXPECT_EQ(Words(store->codes().Verify("sign-in", subject + "x", code)), "invalid");
  EXPECT_EQ(Words(Verify(code + "0")), "wrong 4");
  EXPECT_EQ(Words(Verify(" " + code.substr(0, 3) + " - \u2011" + code.substr(3) + "\n")), "won");
  EXPECT_EQ(Words(Verify(code)), "invalid");
  const IssuedCode too_soon = store->codes().Issue("sign-in", subject);
  EXPECT_TRUE(too_soon.refused());
  EXPECT_GT(too_soon.wait(), 0s);
  EXPECT_LE(too_soon.wait(), 30s);
}

TEST_P(CodeBehaviour, ANewCodeBringsNoNewAttempts) {
  const Stats before = store->stats();
  const std::string old = New().value();
  EXPECT_EQ(Words(Verify("")), "wrong 4");
  EXPECT_EQ(Words(Verify(old + std::string(1 << 20, ' '))), "wrong 3");
  const std::string code = New({.digits = 12, .attempts = 50, .resend = 0s}).value();
  EXPECT_EQ(Words(Verify(old)), "wrong 2");
  EXPECT_EQ(Words(Verify(code + "\0"s)), "wrong 1");
  EXPECT_EQ(Words(Verify("letters")), "wrong 0");
  const Verification locked = Verify(code);
  EXPECT_TRUE(locked.locked() && locked.refused());
  EXPECT_GT(locked.wait(), 13min);
  EXPECT_GT(New().wait(), 13min);
  EXPECT_LE(New().wait(), 15min);
  const Stats after = store->stats();
  EXPECT_EQ(after.codes_issued - before.codes_issued, 2);
  EXPECT_EQ(after.codes_wrong - before.codes_wrong, 5);
  EXPECT_EQ(after.code_lockouts - before.code_lockouts, 1);
}

TEST_P(CodeBehaviour, CodesAndLockoutsEnd) {
  const std::string expired = New({.ttl = kBrief, .resend = 0s}).value();
  OutlastBrief();
  EXPECT_EQ(Words(Verify(expired)), "invalid");
  const std::string voided = New({.attempts = 1, .resend = 0s, .lockout = kBrief}).value();
  EXPECT_EQ(Words(Verify("")), "wrong 0");
  OutlastBrief();
  EXPECT_EQ(Words(Verify(voided)), "invalid");
  ASSERT_TRUE(New({.attempts = 1, .resend = 0s, .lockout = 1h}).won());
  EXPECT_EQ(Words(Verify("")), "wrong 0");
  EXPECT_GT(Verify("").wait(), 110min);
}

TEST_P(CodeBehaviour, BadArgumentsChangeNothing) {
  const std::string code = New().value();
  for (const absl::Status& status : {
           New({.ttl = 0s}).status(),
           New({.digits = 3}).status(),
           New({.digits = 19}).status(),
           New({.attempts = 0}).status(),
           New({.resend = -1ms}).status(),
           New({.lockout = 0s}).status(),
           store->codes().Issue("", subject).status(),
           store->codes().Issue("sign-in", std::string(4097, 's')).status(),
           store->codes().Verify("sign-in", "", code).status(),
       }) {
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  }
  EXPECT_EQ(Words(Verify(code)), "won");
}

TEST_P(CodeBehaviour, RacesGainNoWinAndNoAttempt) {
  EXPECT_EQ(CountWinners([&] { return store->codes().Issue("pay", subject).won(); }), 1);
  for (int round = 0; round < 10; ++round) {
    const std::string code = New().value();
    EXPECT_EQ(CountWinners([&] { return Verify(code).won(); }), 1);
  }
  ASSERT_TRUE(New({.attempts = 3, .resend = 0s}).won());
  EXPECT_EQ(CountWinners([&] {
              static_cast<void>(New());
              return Verify("").wrong();
            }),
            3);
}

TEST_P(CodeBehaviour, EachCallHasACallbackForm) {
  const IssuedCode code = Eventual<IssuedCode>(
      [&](auto done) { store->codes().Issue("sign-in"s, subject, {}, std::move(done)); });
  EXPECT_EQ(Words(Eventual<Verification>([&](auto done) {
              store->codes().Verify("sign-in"s, subject, code.value(), std::move(done));
            })),
            "won");
}

}  // namespace
}  // namespace once
