package once;

import static once.Fixtures.MINUTE;
import static once.Fixtures.assertFails;
import static once.Fixtures.bytes;
import static once.OnceException.Code.FAILED_PRECONDITION;
import static once.OnceException.Code.INVALID_ARGUMENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import once.testing.TestStore;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Each call crosses to C++ and back whole, on each kind of store. The rules are tested in C++. */
@ParameterizedClass
@ValueSource(strings = {"memory", "folder", "guest", "test", "once", "redis"})
class PartsTest {
  private static final Request PAY = Request.of("ann", "pay", "10 EUR").withNote("order 7");

  private final List<AutoCloseable> opened = new ArrayList<>();
  @Parameter String kind;
  private Store store;

  @BeforeEach
  void open(@TempDir Path dir) throws IOException {
    store =
        keep(
            switch (kind) {
              case "memory" -> Store.inMemory();
              case "folder" -> Store.open(dir);
              case "guest" -> {
                keep(Store.share(dir));
                yield Store.share(dir);
              }
              case "test" -> keep(new TestStore()).store();
              default -> Store.connect(keep(new Server(dir)).url(kind));
            });
  }

  private <T extends AutoCloseable> T keep(T resource) {
    opened.add(0, resource);
    return resource;
  }

  @AfterEach
  void close() throws Exception {
    for (AutoCloseable resource : opened) {
      resource.close();
    }
  }

  @Test
  void tokens() {
    Tokens tokens = store.tokens();
    Token token = tokens.issue("ann", MINUTE);
    assertThat(Token.parse(token.text().toUpperCase(Locale.ROOT))).contains(token);
    assertThat(Token.parse("nonsense")).isEmpty();
    assertTrue(tokens.consume(token.text(), "bob").refused());
    assertTrue(tokens.consume("nonsense", "ann").refused());
    assertTrue(tokens.consume(token.text(), "ann").won());
    assertTrue(tokens.consume(token, "ann").refused());
    assertTrue(
        tokens.consumeAsync(tokens.issueAsync("ann", MINUTE).join().text(), "ann").join().won());

    List<Token> many = tokens.issueMany("ann", MINUTE, 200);
    assertTrue(tokens.revoke(many.get(0)).won());
    assertThat(tokens.consumeManyAsync(many.subList(0, 3), List.of("ann", "bob", "ann")).join())
        .map(Outcome::won)
        .containsExactly(false, false, true);
    assertThat(tokens.consumeMany(many, "ann")).filteredOn(Outcome::won).hasSize(198);
    assertFails(INVALID_ARGUMENT, () -> tokens.issueMany("ann", MINUTE, -1));
    assertFails(INVALID_ARGUMENT, () -> tokens.issue("", MINUTE));
  }

  @Test
  void keys() {
    Keys keys = store.keys();
    assertTrue(keys.claim("a", MINUTE).won());
    assertTrue(keys.claimAsync("a", bytes("other"), Keys.FOREVER).join().refused());
    assertTrue(keys.compareAndSwap("a", bytes("1"), bytes("2")).won());
    assertTrue(keys.compareAndDelete("a", bytes("1")).refused());
    assertTrue(keys.expire("a", Keys.FOREVER).won());
    assertThat(keys.getAndDelete("a").value()).isEqualTo(bytes("2"));
    assertThrows(IllegalStateException.class, () -> keys.getAndDelete("a").value());
    assertThat(keys.get("a")).isEmpty();
    assertTrue(keys.erase("a").refused());
  }

  @Test
  void valuesOfEachSize() {
    var random = new SplittableRandom(1);
    for (int size : new int[] {0, 1, 100, 250, 1000, 2048, 2049, 5000, 300_000}) {
      byte[] first = new byte[size];
      byte[] second = new byte[size];
      random.nextBytes(first);
      random.nextBytes(second);
      store.keys().putAsync("k", first, MINUTE).join();
      assertThat(store.keys().get("k")).contains(first);
      assertTrue(store.keys().compareAndSwap("k", first, second).won());
      assertThat(store.keys().getAsync("k").join()).contains(second);
    }
  }

  @Test
  void records() {
    Records records = store.records();
    long first = records.create("stock", bytes("7"), Keys.FOREVER).value();
    long second = records.updateAsync("stock", first, bytes("6")).join().value();
    assertTrue(records.erase("stock", first).refused());
    assertTrue(records.erase("stock", second).won());

    StateMachine order = StateMachine.startingAt("unpaid").allow("unpaid", "paid");
    assertTrue(records.create("order", order, bytes("a hat"), MINUTE).won());
    long version = records.moveAsync("order", order, "paid").join().value();
    assertTrue(records.move("order", order, "paid").refused());
    assertThat(records.get("order").orElseThrow())
        .extracting(VersionedRecord::value, VersionedRecord::state, VersionedRecord::version)
        .containsExactly(bytes("a hat"), "paid", version);
  }

  @Test
  void locks() {
    long fence;
    CompletableFuture<Acquisition> waiter;
    try (Acquisition lock = store.locks().acquire("report", MINUTE)) {
      fence = lock.value().fence();
      assertTrue(store.locks().acquire("report", MINUTE, Duration.ofMillis(5)).refused());
      assertTrue(lock.value().renew(MINUTE).won());
      waiter = store.locks().acquireAsync("report", MINUTE, MINUTE);
    }
    try (Lease lease = waiter.join().value()) {
      assertThat(lease.fence()).isGreaterThan(fence);
      assertTrue(lease.releaseAsync().join().won());
      assertTrue(lease.renew(MINUTE).refused());
    }
  }

  @Test
  void aRequestRunsOnce() {
    Requests requests = store.requests();
    assertThat(requests.run(PAY, fence -> Report.nothingHappened()).kind())
        .isEqualTo(Answer.Kind.NOTHING_HAPPENED);
    try (Admission first = requests.beginAsync(PAY).join()) {
      Answer duplicate = requests.begin(PAY).answer();
      assertThat(duplicate.kind()).isEqualTo(Answer.Kind.RUNNING);
      assertThat(duplicate.leaseLeft()).isBetween(Duration.ofSeconds(10), Duration.ofSeconds(31));
      CompletableFuture<Admission> waiter = requests.beginAsync(PAY.withWait(MINUTE));
      assertTrue(first.guard().renew(MINUTE).won());
      assertTrue(first.guard().completeAsync(bytes("paid")).join().won());
      assertThat(waiter.join().answer().responseText()).contains("paid");
    }
    assertThat(requests.run(PAY, fence -> Report.done("again")).kind())
        .isEqualTo(Answer.Kind.REPLAYED);
    assertThat(requests.begin(Request.of("ann", "pay", "9 EUR")).answer().kind())
        .isEqualTo(Answer.Kind.MISMATCH);

    Request issued =
        Request.of("ann", store.tokens().issue("ann", MINUTE).text(), "").withIssued(true);
    assertThat(requests.run(issued, fence -> Report.done("")).kind()).isEqualTo(Answer.Kind.RAN);
    assertThat(requests.begin(Request.of("ann", "forged", "").withIssued(true)).answer().kind())
        .isEqualTo(Answer.Kind.INVALID);
  }

  @Test
  void workThatThrowsIsUnknownUntilItIsResolved() {
    Requests requests = store.requests();
    assertThrows(
        IOException.class,
        () ->
            requests.run(
                PAY,
                fence -> {
                  throw new IOException();
                }));
    assertThat(requests.begin(PAY.withWait(MINUTE)).answer().kind()).isEqualTo(Answer.Kind.UNKNOWN);

    var unknown = new ArrayList<RequestInfo>();
    String cursor = UnknownRequests.FIRST;
    UnknownRequests page;
    do {
      page = requests.listUnknown(cursor);
      unknown.addAll(page.requests());
      cursor = page.cursor();
    } while (!page.isLast());
    assertThat(unknown)
        .singleElement()
        .extracting(RequestInfo::scope, RequestInfo::key, RequestInfo::note, RequestInfo::state)
        .containsExactly("ann", "pay", "order 7", RequestInfo.State.UNKNOWN);

    assertTrue(requests.resolveAsRetry("ann", "pay", unknown.get(0).fence() + 1).refused());
    assertTrue(requests.resolveAsDone(unknown.get(0), bytes("paid")).won());
    assertThat(requests.inspect("ann", "pay").orElseThrow().response()).contains(bytes("paid"));
  }

  @Test
  void tickets() {
    Tickets tickets = store.tickets();
    String old = tickets.issue("reset", "ann", MINUTE);
    String ticket =
        tickets.issue(
            "reset", "ann", MINUTE, TicketOptions.defaults().withPayload("p").withReplace(true));
    assertThat(tickets.peek("reset", old)).isEmpty();
    assertThat(tickets.peek("reset", ticket).orElseThrow().payloadText()).isEqualTo("p");
    TicketInfo rotated = tickets.rotateAsync("reset", ticket, MINUTE).join().value();
    assertThat(tickets.redeem("reset", rotated.successor()).value().subject()).isEqualTo("ann");
    Redemption again = tickets.redeem("reset", rotated.successor());
    assertTrue(again.refused());
    assertThat(again.reusedSubject()).contains("ann");

    String link = tickets.issue("link", "ann", MINUTE);
    String invitation = tickets.issue("invitation", "ann", MINUTE);
    tickets.revoke("link", "ann");
    assertThat(tickets.redeem("link", link)).hasToString("refused");
    assertThat(tickets.peek("invitation", invitation)).isPresent();
    tickets.revokeAllAsync("ann").join();
    assertThat(tickets.peek("invitation", invitation)).isEmpty();
  }

  @Test
  void codes() {
    Codes codes = store.codes();
    assertTrue(codes.verify("sign-in", "ann", codes.issue("sign-in", "ann").value()).won());
    CodeOptions options =
        CodeOptions.defaults().withDigits(8).withAttempts(2).withLockout(Duration.ofHours(1));
    String code = codes.issueAsync("sign-in", "bob", options).join().value();
    assertThat(code).hasSize(8);
    assertThat(codes.issue("sign-in", "bob").retryAfter()).isPositive();
    assertThat(codes.verify("sign-in", "bob", "x").attemptsLeft()).isOne();
    assertTrue(codes.verify("sign-in", "bob", "x").wrong());
    Verification locked = codes.verifyAsync("sign-in", "bob", code).join();
    assertTrue(locked.refused() && locked.locked());
    assertThat(locked.retryAfter()).isGreaterThan(Duration.ofMinutes(50));
  }

  @Test
  void monitoring() {
    store.tokens().issueMany("ann", MINUTE, 3);
    assertThat(store.stats().issued()).isEqualTo(3);
    assertThat(store.prometheusText()).contains("once_issued_total 3\n");
    assertThat(store.health()).isEmpty();
  }

  @Test
  void afterCloseEachCallFailsAndEachWaitEnds() throws Exception {
    Lease lease = store.locks().acquire("report", MINUTE).value();
    RequestGuard guard = store.requests().begin(PAY).guard();
    CompletableFuture<Acquisition> waiter = store.locks().acquireAsync("report", MINUTE, MINUTE);
    close();
    assertThat(assertThrows(CompletionException.class, waiter::join))
        .hasCauseInstanceOf(OnceException.class);
    assertFails(FAILED_PRECONDITION, () -> store.tokens().consume("any", "ann"));
    assertThat(store.keys().claimAsync("a", MINUTE)).isCompletedExceptionally();
    assertFails(FAILED_PRECONDITION, lease::release);
    assertFails(FAILED_PRECONDITION, () -> guard.complete(null));
    assertThat(store.health()).isPresent();
    lease.close();
    guard.close();
    guard.close();
    assertFails(FAILED_PRECONDITION, guard::release);
  }
}
