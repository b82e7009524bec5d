package once;

import static once.Fixtures.MINUTE;
import static once.Fixtures.assertFails;
import static once.OnceException.Code.ABORTED;
import static once.OnceException.Code.FAILED_PRECONDITION;
import static once.OnceException.Code.INVALID_ARGUMENT;
import static once.OnceException.Code.NOT_FOUND;
import static once.OnceException.Code.UNAVAILABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import once.testing.TestStore;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Errors, secrets, and arguments at their edges. */
class MisuseTest {
  @AutoClose private final TestStore test = new TestStore();
  private final Store store = test.store();

  @Test
  void anErrorIsNeitherAWinNorARefusal() {
    Token token = store.tokens().issue("ann", MINUTE);
    test.fail();
    assertFails(UNAVAILABLE, () -> store.tokens().consume(token.text(), "ann"));
    assertFails(UNAVAILABLE, () -> store.requests().begin(Request.of("ann", "k", "")));
    assertFails(UNAVAILABLE, () -> store.tickets().issue("reset", "ann", MINUTE));
    assertFails(UNAVAILABLE, () -> store.codes().verify("sign-in", "ann", "1"));
    assertThat(store.keys().claimAsync("k", MINUTE)).isCompletedExceptionally();
    Outcome inBatch = store.tokens().consumeMany(List.of(token), "ann").get(0);
    assertFails(UNAVAILABLE, inBatch::won);
    assertFails(UNAVAILABLE, inBatch::refused);
    test.heal();
    assertTrue(store.tokens().consume(token, "ann").won());
  }

  @Test
  void workThatRanIsReportedEvenIfItIsNotRecorded() {
    Answer answer =
        store
            .requests()
            .run(
                Request.of("ann", "k", ""),
                fence -> {
                  test.fail();
                  return Report.done("paid");
                });
    assertThat(answer.kind()).isEqualTo(Answer.Kind.RAN_UNRECORDED);
    assertThat(answer.responseText()).contains("paid");
    assertThat(answer.failure().orElseThrow().code()).isEqualTo(UNAVAILABLE);
  }

  @Test
  void workThatWasTakenOverIsNotRecorded() {
    Request request = Request.of("ann", "k", "").withLease(MINUTE);
    Answer answer =
        store
            .requests()
            .run(
                request,
                fence -> {
                  test.advance(MINUTE.multipliedBy(2));
                  store.requests().run(request.withTakeover(true), later -> Report.done("second"));
                  return Report.done("first");
                });
    assertThat(answer.failure().orElseThrow().code()).isEqualTo(ABORTED);
  }

  @Test
  void noToStringShowsASecret() {
    Token token = store.tokens().issue("ann", MINUTE);
    Request request = Request.of("ann", token.text(), "").withIssued(true);
    Admission admission = store.requests().begin(request);
    IssuedCode code = store.codes().issue("sign-in", "ann", CodeOptions.defaults().withDigits(18));
    Redemption rotated =
        store.tickets().rotate("p", store.tickets().issue("p", "ann", MINUTE), MINUTE);
    Object[] shown = {
      token,
      request,
      admission,
      admission.guard(),
      store.requests().inspect("ann", token.text()),
      code,
      rotated,
      rotated.value()
    };
    assertThat(List.of(shown).toString())
        .doesNotContain(token.text(), code.value(), rotated.value().successor());
  }

  @Test
  void durationsRoundUpAndNeverWrap() {
    assertTrue(store.keys().claim("brief", Duration.ofNanos(1)).won());
    for (Duration bad :
        List.of(
            Duration.ZERO,
            Duration.ofNanos(-1),
            Duration.ofSeconds(Long.MAX_VALUE),
            Duration.ofSeconds(Long.MIN_VALUE),
            Duration.ofSeconds(1L << 61).plus(MINUTE))) {
      assertFails(INVALID_ARGUMENT, () -> store.keys().claim("k", bad));
      assertFails(INVALID_ARGUMENT, () -> store.tokens().issue("ann", bad));
      assertFails(
          INVALID_ARGUMENT, () -> store.requests().begin(Request.of("a", "k", "").withLease(bad)));
    }
  }

  @Test
  void nullIsRefusedBeforeTheStoreSeesIt() {
    String ticket = store.tickets().issue("p", "ann", MINUTE);
    assertThrows(NullPointerException.class, () -> store.tokens().consume((String) null, "ann"));
    assertThrows(NullPointerException.class, () -> store.keys().claim("k", null));
    assertThrows(
        NullPointerException.class, () -> store.tickets().rotate("p", ticket, MINUTE, null));
    assertTrue(store.keys().claim("k", MINUTE).won());
  }

  @Test
  void badOptionsAndPlacesAreNamed(@TempDir Path dir) {
    assertFails(INVALID_ARGUMENT, () -> Store.inMemory(Options.defaults().withMaxMemoryBytes(-1)));
    assertFails(NOT_FOUND, () -> Store.open(dir, Options.defaults().withMustExist(true)));
    assertFails(INVALID_ARGUMENT, () -> Store.connect("nonsense"));
    assertFails(INVALID_ARGUMENT, () -> test.advance(Duration.ofSeconds(-1)));
    try (Store first = Store.open(dir)) {
      assertTrue(first.stats().durable());
      assertThat(assertFails(FAILED_PRECONDITION, () -> Store.open(dir)))
          .hasMessageContaining(dir.toString());
    }
    assertThat(Recovery.check(dir).files()).isPositive();
    assertThat(Recovery.salvage(dir).damage()).isEmpty();
  }
}
