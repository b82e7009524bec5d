package once;

import java.util.Optional;
import once.internal.Reply;

/**
 * Something that the operator of a store should hear of. See {@link Options#withOnEvent}.
 *
 * @param kind what happened
 * @param cause empty, except for {@code WRITES_REFUSED} and {@code COMPACTION_FAILED}
 * @param message one line for a log, with the cause in it, and no key or token
 */
public record StoreEvent(Kind kind, Optional<OnceException> cause, String message) {
  /** What happened. */
  public enum Kind {
    /** The folder held no store, so this one starts empty. */
    CREATED,
    /** The folder is being read. A long recovery says so twice a second. */
    RECOVERING,
    /** The folder has been read. */
    RECOVERED,
    /** Memory or the disk is full, a sync has failed, or the folder has gone. */
    WRITES_REFUSED,
    /** Writes are accepted again. */
    WRITES_RESUMED,
    /** The log grows until a compaction succeeds. */
    COMPACTION_FAILED,
    /** A compaction has succeeded again. */
    COMPACTION_RESUMED
  }

  static StoreEvent read(Reply reply) {
    return new StoreEvent(reply.choice(Kind.values()), reply.cause(), reply.text());
  }
}
