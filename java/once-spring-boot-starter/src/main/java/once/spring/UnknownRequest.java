package once.spring;

import java.time.Instant;

/**
 * A request that may or may not have taken effect.
 *
 * @param caller as {@link Attempt#caller}, or the scope of a {@code @RunOnce} method
 * @param key as {@link Attempt#key}, or the key of a {@code @RunOnce} method
 * @param operation the HTTP method and the path, as in {@code "POST /orders/7/pay"}, or the name of
 *     a {@code @RunOnce} method
 * @param started when the interrupted run began
 * @param fence the fencing number of the interrupted run
 */
public record UnknownRequest(
    String caller, String key, String operation, Instant started, long fence) {

  /** Leaves out the key, which may be an issued token. */
  @Override
  public String toString() {
    return operation + ", started at " + started;
  }
}
