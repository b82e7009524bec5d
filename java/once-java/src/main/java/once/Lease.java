package once;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Operation;
import once.internal.Reply;

/**
 * The hold on a lock, and the only way to renew or release it. Any thread may use it, and a call
 * waits for any that another thread is making on it. If it is collected, its lock is released.
 */
public final class Lease implements AutoCloseable {
  private static final Operation<Outcome> RENEW = Operation.named("lease.renew", Outcome::read);
  private static final Operation<Outcome> RELEASE = Operation.named("lease.release", Outcome::read);

  private final long fence;
  private final Handle handle;

  Lease(Reply reply) {
    fence = reply.number();
    handle = Handle.exclusive(reply, "lease");
  }

  /** Returns the fencing number, which is higher than that of every earlier holder of this lock. */
  public long fence() {
    return fence;
  }

  /** Makes the lease end {@code lease} from now. A refusal means that the lock is lost. */
  public Outcome renew(Duration lease) {
    return renewCall(lease).get();
  }

  /** As {@link #renew(Duration)}, without blocking. */
  public CompletableFuture<Outcome> renewAsync(Duration lease) {
    return renewCall(lease).later();
  }

  private Call<Outcome> renewCall(Duration lease) {
    return RENEW.on(handle).millis(lease);
  }

  /** Frees the lock. A refusal means that the lock was already lost. */
  public Outcome release() {
    return releaseCall().get();
  }

  /** As {@link #release()}, without blocking. */
  public CompletableFuture<Outcome> releaseAsync() {
    return releaseCall().later();
  }

  private Call<Outcome> releaseCall() {
    return RELEASE.on(handle);
  }

  /** Frees the lock unless that is done, without waiting for the disk or the network. */
  @Override
  public void close() {
    handle.close();
  }

  @Override
  public String toString() {
    return "Lease[fence=" + fence + "]";
  }
}
