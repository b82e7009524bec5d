package once;

import java.time.Duration;
import java.util.Objects;
import once.internal.Bytes;
import once.internal.Call;
import org.jspecify.annotations.Nullable;

/**
 * What {@link Requests} runs once. It is immutable, so each {@code with} method returns a copy. An
 * empty scope or key, or a text over 4,096 bytes, is {@code INVALID_ARGUMENT} when the request
 * begins.
 */
public final class Request {
  private final String scope;
  private final String key;
  private final byte[] fingerprint;

  // Null leaves a setting at the default of the C++ library.
  private @Nullable String note;
  private @Nullable Duration lease;
  private @Nullable Duration keep;
  private @Nullable Duration wait;
  private boolean issued;
  private boolean takeover;
  private boolean renew;

  private Request(String scope, String key, byte[] fingerprint) {
    this.scope = Objects.requireNonNull(scope);
    this.key = Objects.requireNonNull(key);
    this.fingerprint = fingerprint;
  }

  /**
   * Returns a request with the default settings.
   *
   * @param scope who is calling; nobody sees the responses of another scope
   * @param key the same in each retry
   * @param fingerprint stands for the payload; a retry with a different one is a mismatch
   */
  public static Request of(String scope, String key, String fingerprint) {
    return new Request(scope, key, Bytes.encode(fingerprint));
  }

  /** As {@link #of(String, String, String)}, for a fingerprint such as a digest. */
  public static Request of(String scope, String key, byte[] fingerprint) {
    return new Request(scope, key, fingerprint.clone());
  }

  /** Sets a note for an operator who finds the request unknown. */
  public Request withNote(String note) {
    Request copy = copy();
    copy.note = Objects.requireNonNull(note);
    return copy;
  }

  /** Sets how long the work may take. The default is 30 seconds. */
  public Request withLease(Duration lease) {
    Request copy = copy();
    copy.lease = Objects.requireNonNull(lease);
    return copy;
  }

  /** Sets how long replays last. The default is 24 hours. */
  public Request withKeep(Duration keep) {
    Request copy = copy();
    copy.keep = Objects.requireNonNull(keep);
    return copy;
  }

  /**
   * Sets how long a duplicate waits for the first one's result, at most a day. By default it does
   * not wait.
   */
  public Request withWait(Duration wait) {
    Request copy = copy();
    copy.wait = Objects.requireNonNull(wait);
    return copy;
  }

  /** Requires the key to be a token issued to the scope. Beginning the request spends the token. */
  public Request withIssued(boolean issued) {
    Request copy = copy();
    copy.issued = issued;
    return copy;
  }

  /**
   * Runs an unknown request again, and disowns its holder. Use it only for work that is safe to
   * repeat.
   */
  public Request withTakeover(boolean takeover) {
    Request copy = copy();
    copy.takeover = takeover;
    return copy;
  }

  /**
   * Makes the store renew the lease until the work reports, or its guard is closed. The lease then
   * says only how soon the request becomes unknown after this process has died.
   */
  public Request withRenew(boolean renew) {
    Request copy = copy();
    copy.renew = renew;
    return copy;
  }

  /** Shows the scope, but not the key, which may be a token. */
  @Override
  public String toString() {
    return "Request[scope=" + scope + "]";
  }

  boolean takesOver() {
    return takeover;
  }

  static void write(Call<?> call, Request request) {
    call.text(request.scope)
        .text(request.key)
        .bytes(request.fingerprint)
        .optional(request.note, Call::text)
        .optional(request.lease, Call::millis)
        .optional(request.keep, Call::millis)
        .optional(request.wait, Call::millis)
        .bool(request.issued)
        .bool(request.takeover)
        .bool(request.renew)
        .mayWait(request.wait);
  }

  private Request copy() {
    var copy = new Request(scope, key, fingerprint);
    copy.note = note;
    copy.lease = lease;
    copy.keep = keep;
    copy.wait = wait;
    copy.issued = issued;
    copy.takeover = takeover;
    copy.renew = renew;
    return copy;
  }
}
