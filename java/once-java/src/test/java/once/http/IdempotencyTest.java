package once.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import once.OnceException;
import once.Store;
import once.testing.TestStore;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class IdempotencyTest {
  private static final String CALLER = "zo\u00eb\0\uD83C\uDF70";
  private static final Response PAID =
      new Response(
          201,
          List.of(new Header("Location", "/7"), new Header("Set-Cookie", "a=b")),
          new byte[] {0, -1, 'x'});

  private final Store store = Store.inMemory();

  @AfterEach
  void close() {
    store.close();
  }

  private static Incoming pay(String key, String body) {
    return new Incoming(CALLER, "POST", "/pay?pin=1", List.of(key), body.getBytes(UTF_8));
  }

  private static int statusOf(Gate gate) {
    return gate.refusal().orElseThrow().status();
  }

  @Test
  void aResponseIsStoredInTheDocumentedFormAndReplayed() {
    var idempotency = new Idempotency(store, Policy.keys());
    try (Gate gate = idempotency.begin(pay("\"k\"", "cake"))) {
      assertEquals("k", gate.key());
      assertEquals(409, statusOf(idempotency.begin(pay("k", "cake"))));
      assertTrue(idempotency.finish(gate, PAID).won());
    }
    byte[] stored = store.requests().inspect(CALLER, "k").orElseThrow().response().orElseThrow();
    assertEquals("201\r\nLocation: /7\r\n\r\n", new String(stored, 0, stored.length - 3, UTF_8));
    assertArrayEquals(stored, idempotency.encode(PAID));

    Response replay = idempotency.begin(pay("k", "cake")).refusal().orElseThrow();
    assertArrayEquals(PAID.body(), replay.body());
    assertEquals(
        List.of(new Header("Location", "/7"), new Header("Idempotent-Replayed", "true")),
        replay.headers());
    assertEquals(422, statusOf(idempotency.begin(pay("k", "pie"))));
  }

  @Test
  void aClosedGateLeavesItsRequestUnknownUnlessItIsAWebhook() {
    var keyed = new Idempotency(store, Policy.keys());
    keyed.begin(pay("k", "")).close();
    Gate retry = keyed.begin(pay("k", ""));
    assertTrue(retry.unknown());
    assertEquals("k", retry.key());
    assertThrows(IllegalStateException.class, () -> keyed.finish(retry, PAID));

    var hooks = new Idempotency(store, Policy.webhooks());
    assertEquals("webhook-id", hooks.header());
    hooks.begin(pay("event", "")).close();
    assertTrue(hooks.begin(pay("event", "")).refusal().isEmpty());
  }

  @Test
  void futuresServeAnIssuedTokenOnADurableStore(@TempDir Path folder) {
    try (Store durable = Store.open(folder)) {
      var forms = new Idempotency(durable, Policy.issuedTokens().withWait(Duration.ofMinutes(1)));
      Incoming submit = pay(new String(forms.issueAsync(CALLER).join().body(), UTF_8), "");
      assertTrue(forms.releaseAsync(forms.beginAsync(submit).join()).join().won());

      Gate first = forms.beginAsync(submit).join();
      CompletableFuture<Gate> duplicate = forms.beginAsync(submit);
      assertFalse(duplicate.isDone());
      assertTrue(forms.finishAsync(first, PAID).join().won());
      assertEquals(201, statusOf(duplicate.join()));
    }
  }

  @Test
  void theHookHearsWhatTheClientDoesNot() throws Exception {
    var heard = new CompletableFuture<Failure>();
    try (TestStore test = new TestStore()) {
      var idempotency = new Idempotency(test.store(), Policy.keys().withOnFailure(heard::complete));
      test.fail();
      assertEquals(503, statusOf(idempotency.begin(pay("k", ""))));
      Failure failure = heard.get(30, TimeUnit.SECONDS);
      assertEquals(Failure.Step.BEGIN, failure.step());
      assertEquals(OnceException.Code.UNAVAILABLE, failure.cause().code());
      assertEquals(
          List.of(CALLER, "k", "POST /pay"),
          List.of(failure.caller(), failure.key(), failure.route()));
      assertEquals(failure.line(), failure.toString());
      assertFalse(failure.line().contains("pin"));
    }
  }

  @Test
  void aGateThatOutlivesItsStoreThrows() {
    var idempotency = new Idempotency(store, Policy.keys().withRenew(true));
    try (Gate gate = idempotency.begin(pay("k", ""))) {
      store.close();
      assertThrows(OnceException.class, () -> idempotency.finish(gate, PAID));
    }
  }

  @Test
  void thePolicyChoosesTheHeadersOfAReplay() {
    Policy policy =
        Policy.keys().withReplayedHeaders(List.of("X-A")).withAlsoReplayed(List.of("X-B"));
    List<Header> headers =
        List.of(new Header("Location", "/7"), new Header("X-A", "a"), new Header("X-B", "b"));
    byte[] stored = new Idempotency(store, policy).encode(new Response(201, headers, new byte[0]));
    assertEquals("201\r\nX-A: a\r\nX-B: b\r\n\r\n", new String(stored, UTF_8));
  }

  @Test
  void noToStringShowsACookieAKeyOrAQuery() {
    String shown = List.of(PAID, pay("secret", "")).toString();
    for (String secret : List.of("a=b", "secret", "pin")) {
      assertFalse(shown.contains(secret), shown);
    }
  }

  @Test
  void closingTheStoreAnswersAWaitingDuplicateAndFreesTheFolder(@TempDir Path folder) {
    Store durable = Store.open(folder);
    var idempotency = new Idempotency(durable, Policy.keys().withWait(Duration.ofMinutes(1)));
    try (Gate first = idempotency.begin(pay("k", ""))) {
      assertTrue(first.refusal().isEmpty());
      CompletableFuture<Gate> duplicate = idempotency.beginAsync(pay("k", ""));
      durable.close();
      Store.open(folder).close();
      assertEquals(503, statusOf(duplicate.join()));
    }
  }
}
