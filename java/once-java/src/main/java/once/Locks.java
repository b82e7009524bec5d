package once;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Operation;

/**
 * Named locks that are held for a limited time.
 *
 * <pre>{@code
 * try (Acquisition lock = store.locks().acquire("report", Duration.ofSeconds(30))) {
 *   if (lock.won()) {
 *     writeReport(lock.value().fence());
 *   }
 * }
 * }</pre>
 *
 * <p>A holder can stall and lose its lease without knowing. Pass the fencing number to the
 * resource, and have it refuse a number lower than one that it has seen.
 */
public final class Locks {
  private static final Operation<Acquisition> ACQUIRE =
      Operation.named("locks.acquire", Acquisition::new).ifUnclaimed(Acquisition::close);

  private final Handle store;

  Locks(Handle store) {
    this.store = store;
  }

  /** Takes the lock for {@code lease}, and is refused if it is held. Locks are not reentrant. */
  public Acquisition acquire(String name, Duration lease) {
    return acquireCall(name, lease, Duration.ZERO).get();
  }

  /** As {@link #acquire(String, Duration)}, without blocking. */
  public CompletableFuture<Acquisition> acquireAsync(String name, Duration lease) {
    return acquireCall(name, lease, Duration.ZERO).later();
  }

  /**
   * Takes the lock for {@code lease}, and is refused if it is still held after {@code wait}, which
   * is at most a day. Waiters are served in no particular order.
   */
  public Acquisition acquire(String name, Duration lease, Duration wait) {
    return acquireCall(name, lease, wait).get();
  }

  /** As {@link #acquire(String, Duration, Duration)}, without blocking. */
  public CompletableFuture<Acquisition> acquireAsync(String name, Duration lease, Duration wait) {
    return acquireCall(name, lease, wait).later();
  }

  private Call<Acquisition> acquireCall(String name, Duration lease, Duration wait) {
    return ACQUIRE.on(store).text(name).millis(lease).millis(wait).mayWait(wait);
  }
}
