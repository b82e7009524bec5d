package once.http;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import once.internal.Call;
import once.internal.Listener;
import org.jspecify.annotations.Nullable;

/** How a route is guarded. It is immutable, so each {@code with} method returns a copy. */
public final class Policy {
  // In the order of `ChosenPolicy::Kind` in src/jni/http.cc.
  private enum Kind {
    KEYS,
    ISSUED_TOKENS,
    WEBHOOKS
  }

  private final Kind kind;
  // Null leaves a setting at the default of the C++ library.
  private @Nullable String header;
  private @Nullable String field;
  private @Nullable Duration tokenTtl;
  private @Nullable Duration lease;
  private @Nullable Duration keep;
  private @Nullable Duration wait;
  private @Nullable Long maxBodyBytes;
  private @Nullable Consumer<Failure> onFailure;
  private boolean renew;
  private @Nullable List<String> replayedHeaders;
  private List<String> alsoReplayed = List.of();

  private Policy(Kind kind) {
    this.kind = kind;
  }

  /** Returns the policy in which the client sends a key of its own in {@code Idempotency-Key}. */
  public static Policy keys() {
    return new Policy(Kind.KEYS);
  }

  /**
   * Returns the policy in which the server issues a token, and the client returns it in the header
   * or the form field {@code idempotentToken}.
   */
  public static Policy issuedTokens() {
    return new Policy(Kind.ISSUED_TOKENS);
  }

  /**
   * Returns the policy for a sender that delivers an event until it sees a 2xx, with the event's id
   * in {@code webhook-id}. A failure runs again, and so does an interrupted event, so the handler
   * must be safe to repeat.
   */
  public static Policy webhooks() {
    return new Policy(Kind.WEBHOOKS);
  }

  /** Sets the header that carries the key. */
  public Policy withHeader(String header) {
    return with(copy -> copy.header = Objects.requireNonNull(header));
  }

  /** Sets the form field that carries the key when there is no header. It is empty for none. */
  public Policy withField(String field) {
    return with(copy -> copy.field = Objects.requireNonNull(field));
  }

  /** Sets how long an issued token lasts. The default is 5 minutes. */
  public Policy withTokenTtl(Duration tokenTtl) {
    return with(copy -> copy.tokenTtl = Objects.requireNonNull(tokenTtl));
  }

  /** Sets how long the handler may take, unless the lease is renewed. The default is 30 s. */
  public Policy withLease(Duration lease) {
    return with(copy -> copy.lease = Objects.requireNonNull(lease));
  }

  /** Makes the store renew the lease for as long as the gate is open. */
  public Policy withRenew(boolean renew) {
    return with(copy -> copy.renew = renew);
  }

  /** Sets how long replays last. The default is a day, or 30 days for webhooks. */
  public Policy withKeep(Duration keep) {
    return with(copy -> copy.keep = Objects.requireNonNull(keep));
  }

  /** Sets how long a duplicate waits for the first one's response. By default it does not. */
  public Policy withWait(Duration wait) {
    return with(copy -> copy.wait = Objects.requireNonNull(wait));
  }

  /** Sets the longest body that is kept, by default 1 MiB. A longer one replays with no body. */
  public Policy withMaxBodyBytes(long maxBodyBytes) {
    return with(copy -> copy.maxBodyBytes = maxBodyBytes);
  }

  /** Sets the headers that a replay repeats in place of the usual ones. */
  public Policy withReplayedHeaders(List<String> headers) {
    return with(copy -> copy.replayedHeaders = List.copyOf(headers));
  }

  /** Sets the headers that a replay repeats besides the usual ones, such as {@code Location}. */
  public Policy withAlsoReplayed(List<String> headers) {
    return with(copy -> copy.alsoReplayed = List.copyOf(headers));
  }

  /**
   * Sets what is told when the store fails, which the client sees only as a 503, or not at all. It
   * is called soon afterwards, on another thread.
   */
  public Policy withOnFailure(Consumer<Failure> onFailure) {
    return with(copy -> copy.onFailure = Objects.requireNonNull(onFailure));
  }

  @Nullable Duration waitTime() {
    return wait;
  }

  static void write(Call<?> call, Policy policy) {
    Consumer<Failure> hook = policy.onFailure;
    Listener listener = hook == null ? null : new Listener(each -> hook.accept(Failure.read(each)));
    call.number(policy.kind.ordinal())
        .optional(policy.header, Call::text)
        .optional(policy.field, Call::text)
        .optional(policy.tokenTtl, Call::millis)
        .optional(policy.lease, Call::millis)
        .optional(policy.keep, Call::millis)
        .optional(policy.wait, Call::millis)
        .optional(policy.maxBodyBytes, Call::count)
        .optional(listener, Call::listener)
        .optional(policy.replayedHeaders, (out, names) -> out.list(names, Call::text))
        .bool(policy.renew)
        .list(policy.alsoReplayed, Call::text);
  }

  private Policy with(Consumer<Policy> change) {
    var copy = new Policy(kind);
    copy.header = header;
    copy.field = field;
    copy.tokenTtl = tokenTtl;
    copy.lease = lease;
    copy.keep = keep;
    copy.wait = wait;
    copy.maxBodyBytes = maxBodyBytes;
    copy.onFailure = onFailure;
    copy.renew = renew;
    copy.replayedHeaders = replayedHeaders;
    copy.alsoReplayed = alsoReplayed;
    change.accept(copy);
    return copy;
  }
}
