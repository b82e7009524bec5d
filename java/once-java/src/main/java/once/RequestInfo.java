package once;

import java.time.Instant;
import java.util.Optional;
import once.internal.Bytes;
import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/**
 * A request as an operator sees it. Its {@code toString} leaves out the key, which may be a token.
 */
public final class RequestInfo {
  /** How far a request has come. */
  public enum State {
    RUNNING,
    DONE,
    UNKNOWN
  }

  // Another language may have stored bytes that are not text.
  final byte[] scope;
  final byte[] key;
  private final State state;
  private final long fence;
  private final Instant started;
  private final String note;
  private final byte @Nullable [] response;

  RequestInfo(Reply reply) {
    scope = reply.bytes();
    key = reply.bytes();
    state = reply.choice(State.values());
    fence = reply.number();
    started = Instant.ofEpochMilli(reply.number());
    note = reply.text();
    response = reply.optional(Reply::bytes).orElse(null);
  }

  /** Returns who called. */
  public String scope() {
    return Bytes.decode(scope);
  }

  /** Returns the key. */
  public String key() {
    return Bytes.decode(key);
  }

  /** Returns how far the request has come. */
  public State state() {
    return state;
  }

  /** Returns the fencing number of its latest attempt. */
  public long fence() {
    return fence;
  }

  /** Returns when that attempt began. */
  public Instant started() {
    return started;
  }

  /** Returns the note of {@link Request#withNote}. */
  public String note() {
    return note;
  }

  /** Returns the stored response, without copying it. */
  public Optional<byte[]> response() {
    return Optional.ofNullable(response);
  }

  @Override
  public String toString() {
    return "RequestInfo[scope="
        + scope()
        + ", "
        + state
        + ", fence="
        + fence
        + ", started="
        + started
        + "]";
  }
}
