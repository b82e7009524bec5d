package once;

import java.time.Duration;
import java.util.Optional;
import once.internal.Bytes;
import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/** What became of a request. */
public final class Answer {
  /**
   * The work ran in this call only for {@code RAN}, {@code RAN_UNRECORDED} and {@code
   * NOTHING_HAPPENED}.
   */
  public enum Kind {
    /** It is done, from an earlier call. */
    REPLAYED,
    /** It is under way; see {@link Answer#leaseLeft}. */
    RUNNING,
    /** The key is in use with another fingerprint. */
    MISMATCH,
    /** It may or may not have taken effect. */
    UNKNOWN,
    /** It needs an issued token, and the key is forged, expired, spent or someone else's. */
    INVALID,
    /** It is done and recorded. */
    RAN,
    /** It is done, but retries may not get this response; see {@link Answer#failure}. */
    RAN_UNRECORDED,
    /** It reported no effect. If there is a {@link Answer#failure}, the key may not be free. */
    NOTHING_HAPPENED
  }

  private static final Kind[] KINDS = Kind.values();

  private final Kind kind;
  private final byte @Nullable [] response;
  private final Duration leaseLeft;
  private final @Nullable OnceException failure;

  Answer(
      Kind kind, byte @Nullable [] response, Duration leaseLeft, @Nullable OnceException failure) {
    this.kind = kind;
    this.response = response;
    this.leaseLeft = leaseLeft;
    this.failure = failure;
  }

  static Answer read(Reply reply) {
    // In C++ the first kind is an error, which Java throws.
    Kind kind = KINDS[(int) reply.number() - 1];
    return new Answer(kind, reply.optional(Reply::bytes).orElse(null), reply.millis(), null);
  }

  /** Returns what became of the request. */
  public Kind kind() {
    return kind;
  }

  /**
   * Returns the response that the work gave, or the stored one, without copying it. A replay has
   * none if it was too large to keep.
   */
  public Optional<byte[]> response() {
    return Optional.ofNullable(response);
  }

  /** Returns the response, read as UTF-8. */
  public Optional<String> responseText() {
    return response().map(Bytes::decode);
  }

  /** Returns how long the lease of a running request still lasts. */
  public Duration leaseLeft() {
    return leaseLeft;
  }

  /** Returns why the store did not record what the work reported, if it did not. */
  public Optional<OnceException> failure() {
    return Optional.ofNullable(failure);
  }

  @Override
  public String toString() {
    return failure == null ? kind.name() : kind + ": " + failure.getMessage();
  }
}
