package once;

import static once.Fixtures.MINUTE;
import static once.Fixtures.assertFails;
import static once.OnceException.Code.FAILED_PRECONDITION;
import static once.OnceException.Code.RESOURCE_EXHAUSTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;

/** Futures, listeners and virtual threads. */
class ThreadsTest {
  @TempDir Path dir;

  @Test
  void continuationsMayBlockCallAndCloseTheStore() {
    Store store = Store.open(dir);
    Lease lease = store.locks().acquire("l", MINUTE).value();
    CompletableFuture<Acquisition> waiter = store.locks().acquireAsync("l", MINUTE, MINUTE);
    CompletableFuture<String> thread =
        waiter.thenApply(
            lock -> {
              assertTrue(store.keys().claim("a", MINUTE).won());
              assertTrue(store.keys().claimAsync("b", MINUTE).join().won());
              store.close();
              return Thread.currentThread().getName();
            });
    lease.close();
    // A thread that joins a future may run what depends on it, so this one does not join `waiter`.
    assertThat(thread.join()).isEqualTo("once-callback");
  }

  @Test
  void continuationsThatBlockDoNotHoldUpOtherFutures() throws InterruptedException {
    try (Store store = Store.open(dir)) {
      int count = 20;
      var all = new CountDownLatch(count);
      for (int i = 0; i < count; i++) {
        try (Acquisition held = store.locks().acquire("l" + i, MINUTE)) {
          assertTrue(held.won());
          store
              .locks()
              .acquireAsync("l" + i, MINUTE, MINUTE)
              .thenRun(
                  () -> {
                    all.countDown();
                    try {
                      all.await();
                    } catch (InterruptedException e) {
                      throw new AssertionError(e);
                    }
                  });
        }
      }
      all.await();
      assertTrue(store.keys().claimAsync("k", MINUTE).join().won());
    }
  }

  @Test
  void aWinThatNobodyReceivesIsGivenBack() throws InterruptedException {
    try (Store store = Store.open(dir)) {
      Request request = Request.of("ann", "k", "").withWait(MINUTE);
      long fence;
      try (RequestGuard guard = store.requests().begin(request).guard()) {
        fence = guard.fence();
        store.requests().beginAsync(request).cancel(false);
        guard.release();
      }
      // The fencing numbers skip the one that the cancelled call took.
      for (long skipped = 0; skipped == 0; ) {
        Thread.sleep(20);
        try (RequestGuard guard = store.requests().begin(request).guard()) {
          skipped = guard.fence() - fence - 1;
          fence = guard.fence();
          assertTrue(guard.release().won());
        }
      }
    }
  }

  @Test
  void aTakeoverThatNobodyReceivesLeavesTheRequestUnknown() throws InterruptedException {
    try (Store store = Store.open(dir)) {
      Request request = Request.of("ann", "k", "").withWait(MINUTE);
      RequestGuard first = store.requests().begin(request).guard();
      store.requests().beginAsync(request.withTakeover(true)).cancel(false);
      first.abandon();
      while (store.requests().inspect("ann", "k").orElseThrow().fence() == first.fence()) {
        Thread.sleep(5);
      }
      assertThat(store.requests().begin(request).answer().kind()).isEqualTo(Answer.Kind.UNKNOWN);
    }
  }

  @Test
  void aLeaseIsRenewedUntilTheGuardIsAbandoned() throws InterruptedException {
    Request request = Request.of("ann", "k", "").withRenew(true).withLease(Duration.ofMillis(600));
    try (Store store = Store.inMemory();
        RequestGuard guard = store.requests().begin(request).guard()) {
      Thread.sleep(700);
      assertTrue(guard.abandonAsync().join().won());
      assertThat(store.requests().begin(request).answer().kind()).isEqualTo(Answer.Kind.UNKNOWN);
    }
  }

  @Test
  void theEventsOfOpeningComeBeforeTheStore() {
    var events = new CopyOnWriteArrayList<StoreEvent.Kind>();
    Options options = Options.defaults().withOnEvent(event -> events.add(event.kind()));
    Store.open(dir, options).close();
    assertThat(events).containsExactly(StoreEvent.Kind.CREATED);
    Store.open(dir, options).close();
    assertThat(events).endsWith(StoreEvent.Kind.RECOVERED);
  }

  @Test
  void aListenerMayCloseItsStore() {
    var opened = new CompletableFuture<Store>();
    var closed = new CompletableFuture<StoreEvent>();
    Store store =
        Store.inMemory(
            Options.defaults()
                .withMaxMemoryBytes(1 << 20)
                .withOnEvent(
                    event -> {
                      opened.join().close();
                      closed.complete(event);
                    }));
    opened.complete(store);
    assertThrows(OnceException.class, () -> store.keys().put("k", new byte[2 << 20], MINUTE));
    assertThat(closed.join().cause().orElseThrow().code()).isEqualTo(RESOURCE_EXHAUSTED);
    assertFails(FAILED_PRECONDITION, store::stats);
  }

  // The build gives virtual threads one carrier, so a call that pinned it would stop all others.

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void virtualThreadsShareSyncs() throws Exception {
    try (Store store = Store.open(dir)) {
      ExecutorService threads = virtualThreads();
      long before = store.stats().syncs();
      List<Future<Outcome>> claims =
          IntStream.range(0, 1000)
              .mapToObj(i -> threads.submit(() -> store.keys().claim("k" + i, MINUTE)))
              .toList();
      for (Future<Outcome> claim : claims) {
        assertTrue(claim.get().won());
      }
      assertThat(store.stats().syncs() - before).isLessThan(claims.size());
    }
  }

  @Test
  @EnabledForJreRange(min = JRE.JAVA_21)
  void aSilentServerPinsNoCarrier() throws Exception {
    RemoteOptions patient = RemoteOptions.defaults().withTimeout(MINUTE.multipliedBy(2));
    try (var server = new Server(dir);
        Store store = Store.connect(server.url("once"), patient)) {
      ExecutorService threads = virtualThreads();
      RequestGuard guard = store.requests().begin(Request.of("ann", "k", "")).guard();
      server.signal("STOP");
      List<Future<?>> calls =
          List.of(
              threads.submit(
                  () -> store.tokens().consume("3f2b8c1e-7a4d-4e9b-a1c6-5d0e8f7b2a93", "ann")),
              threads.submit(() -> guard.complete(null)),
              threads.submit(store::stats),
              threads.submit(() -> Store.connect(server.url("once"), patient).close()));
      threads
          .submit(
              () -> {
                Thread.sleep(200);
                return null;
              })
          .get();
      assertThat(calls).noneMatch(Future::isDone);
      server.signal("CONT");
      for (Future<?> call : calls) {
        call.get();
      }
    }
  }

  private static ExecutorService virtualThreads() throws ReflectiveOperationException {
    return (ExecutorService)
        Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
  }
}
