package once.http;

import once.OnceException;
import once.internal.Reply;

/**
 * A call to the store that failed; see {@link Policy#withOnFailure}.
 *
 * @param step what could not be done
 * @param cause why. {@code ABORTED} means that the request was taken over, resolved or forgotten.
 * @param caller who called
 * @param key the key, or an empty string if it is an issued token
 * @param route the method and the path, without the query, or an empty string for {@code ISSUE}
 * @param line one line for a log, with the client's texts escaped, and with no token or query
 */
public record Failure(
    Step step, OnceException cause, String caller, String key, String route, String line) {
  /** What could not be done. */
  public enum Step {
    /** The client got no token. */
    ISSUE,
    /** The handler did not run. */
    BEGIN,
    /** The handler ran, and its response may not be recorded. A remote store goes on trying. */
    COMPLETE,
    /** The handler ran, and the key may not be free again. A remote store goes on trying. */
    RELEASE,
    /** The handler threw, and the request may seem to run until its lease ends. */
    ABANDON
  }

  static Failure read(Reply reply) {
    return new Failure(
        reply.choice(Step.values()),
        reply.cause().orElseThrow(),
        reply.text(),
        reply.text(),
        reply.text(),
        reply.text());
  }

  /** Returns {@link #line}, since the other texts are the client's and are not escaped. */
  @Override
  public String toString() {
    return line;
  }
}
