package once;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Operation;
import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/**
 * The right to run a request. Any thread may use it, and a call waits for any that another thread
 * is making on it. If it is closed or collected with neither {@link #complete} nor {@link
 * #release}, the request becomes unknown.
 *
 * <p>Each call is refused if the request has been taken over or resolved. You may repeat a call
 * after an error.
 */
public final class RequestGuard implements AutoCloseable {
  private static final Operation<Outcome> COMPLETE =
      Operation.named("guard.complete", Outcome::read);
  private static final Operation<Outcome> RELEASE = Operation.named("guard.release", Outcome::read);
  private static final Operation<Outcome> ABANDON = Operation.named("guard.abandon", Outcome::read);
  private static final Operation<Outcome> RENEW = Operation.named("guard.renew", Outcome::read);

  private final long fence;
  private final Handle handle;

  RequestGuard(Reply reply) {
    fence = reply.number();
    handle = Handle.exclusive(reply, "guard");
  }

  /** Returns the fencing number, which is higher than that of any earlier attempt. */
  public long fence() {
    return fence;
  }

  /**
   * Records the request as done, even after its lease has ended. A response that is null, over 16
   * MiB, or too large for a full store is left out. If a remote store does not answer, this throws,
   * and the store goes on trying in the background.
   */
  public Outcome complete(byte @Nullable [] response) {
    return completeCall(response).get();
  }

  /** As {@link #complete}, without blocking. */
  public CompletableFuture<Outcome> completeAsync(byte @Nullable [] response) {
    return completeCall(response).later();
  }

  private Call<Outcome> completeCall(byte @Nullable [] response) {
    return COMPLETE.on(handle).optional(response, Call::bytes);
  }

  /** States that nothing happened, and frees the key. An issued token is put back. */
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

  /**
   * Makes the request unknown, as {@link #close} does, but waits until retries will see that. It is
   * refused once the lease has ended, when the request is unknown already.
   */
  public Outcome abandon() {
    return abandonCall().get();
  }

  /** As {@link #abandon()}, without blocking. */
  public CompletableFuture<Outcome> abandonAsync() {
    return abandonCall().later();
  }

  private Call<Outcome> abandonCall() {
    return ABANDON.on(handle);
  }

  /** Makes the lease end {@code lease} from now. It is refused once the lease has ended. */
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

  /** Gives up the guard, without waiting for the disk or the network. */
  @Override
  public void close() {
    handle.close();
  }

  @Override
  public String toString() {
    return "RequestGuard[fence=" + fence + "]";
  }
}
