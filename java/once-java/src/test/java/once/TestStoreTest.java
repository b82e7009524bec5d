package once;

import static once.Fixtures.MINUTE;
import static once.Fixtures.assertFails;
import static once.OnceException.Code.FAILED_PRECONDITION;
import static once.OnceException.Code.RESOURCE_EXHAUSTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import once.testing.TestStore;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class TestStoreTest {
  private final List<StoreEvent.Kind> events = new CopyOnWriteArrayList<>();

  @AutoClose
  private final TestStore test =
      new TestStore(
          Options.defaults()
              .withMaxMemoryBytes(1 << 24)
              .withOnEvent(event -> events.add(event.kind())));

  @Test
  @Timeout(value = 20, threadMode = Timeout.ThreadMode.SAME_THREAD)
  void timeMovesByAdvanceAndByWaiting() {
    Instant start = test.now();
    Token token = test.store().tokens().issue("ann", MINUTE);
    test.advance(MINUTE.plusMillis(1));
    assertTrue(test.store().tokens().consume(token, "ann").refused());
    try (Acquisition held = test.store().locks().acquire("l", Duration.ofHours(1))) {
      assertTrue(held.won());
      assertTrue(test.store().locks().acquire("l", MINUTE, MINUTE).refused());
    }
    assertThat(Duration.between(start, test.now())).isEqualTo(MINUTE.multipliedBy(2).plusMillis(1));
  }

  @Test
  void aFullStoreSaysSoInEveryWay() {
    test.fill();
    assertThat(events).containsExactly(StoreEvent.Kind.CREATED, StoreEvent.Kind.WRITES_REFUSED);
    assertFails(RESOURCE_EXHAUSTED, () -> test.store().keys().claim("k", MINUTE));
    assertThat(test.store().health().orElseThrow().code()).isEqualTo(RESOURCE_EXHAUSTED);
    Stats stats = test.store().stats();
    assertThat(stats.writeFailure()).isPresent();
    assertThat(stats.maxMemoryBytes()).isEqualTo(1 << 24);
    assertThat(stats.refusedForSpace()).isOne();
    assertThat(stats.syncsWithin().get(0).bound()).isEqualTo(Duration.ofNanos(100_000));
    test.heal();
    assertThat(events).endsWith(StoreEvent.Kind.WRITES_RESUMED);
  }

  @Test
  void whatWasAnsweredOutlivesACrash() {
    Store old = test.store();
    assertTrue(old.keys().claim("k", MINUTE).won());
    test.crash();
    assertThrows(OnceException.class, () -> old.keys().claim("k", MINUTE));
    test.reopen();
    assertTrue(test.store().keys().claim("k", MINUTE).refused());
    assertTrue(test.store().stats().recovered());
    test.close();
    assertFails(FAILED_PRECONDITION, () -> test.store().stats());
  }

  @Test
  void closingEndsTheWaitOfAnotherThread() {
    Store store = test.store();
    try (Acquisition held = store.locks().acquire("l", MINUTE)) {
      assertTrue(held.won());
      var wait = new FutureTask<>(() -> store.locks().acquire("l", MINUTE, MINUTE));
      var waiter = new Thread(wait);
      waiter.setDaemon(true);
      waiter.start();
      while (Arrays.stream(waiter.getStackTrace()).noneMatch(StackTraceElement::isNativeMethod)) {
        Thread.yield();
      }
      test.close();
      assertThat(assertThrows(ExecutionException.class, wait::get))
          .hasCauseInstanceOf(OnceException.class);
    }
  }
}
