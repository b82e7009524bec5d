package once.http;

import java.util.Optional;
import once.internal.Handle;
import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/**
 * Either the right to run a handler, or the response to send instead. If an admitted gate is closed
 * or collected before {@link Idempotency#finish} or {@link Idempotency#release}, its request
 * becomes unknown. Any thread may use it.
 */
public final class Gate implements AutoCloseable {
  private final String key;
  private final long fence;
  private final boolean unknown;
  private final @Nullable Response refusal;
  private final @Nullable Handle handle;

  Gate(Reply reply) {
    key = reply.text();
    boolean admitted = reply.bool();
    unknown = !admitted && reply.bool();
    refusal = admitted ? null : Response.read(reply);
    fence = admitted ? reply.number() : 0;
    handle = admitted ? Handle.exclusive(reply, "gate") : null;
  }

  /** Returns the replay or the problem to send, or nothing if the handler may run. */
  public Optional<Response> refusal() {
    return Optional.ofNullable(refusal);
  }

  /**
   * Returns whether the request was refused as unknown. An application that can tell what became of
   * it may resolve its {@link #key}, and then begin again.
   */
  public boolean unknown() {
    return unknown;
  }

  /** Returns the key, without quotes. It is empty unless the request is admitted or unknown. */
  public String key() {
    return key;
  }

  /** Returns the fencing number of an admitted request, and otherwise zero. */
  public long fence() {
    return fence;
  }

  /** Gives up the gate, without waiting for the disk or the network. */
  @Override
  public void close() {
    if (handle != null) {
      handle.close();
    }
  }

  Handle handle() {
    if (handle == null) {
      throw new IllegalStateException("the gate did not admit its request");
    }
    return handle;
  }
}
