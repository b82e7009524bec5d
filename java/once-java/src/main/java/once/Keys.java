package once;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Operation;
import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/**
 * Byte strings under keys of your choice. Each call is atomic.
 *
 * <pre>{@code
 * if (store.keys().claim("order:" + id, Duration.ofHours(1)).won()) {
 *   charge();
 * }
 * }</pre>
 *
 * <p>An empty key, a key over 64 KiB, a value over 64 MiB or a TTL of zero or less is {@code
 * INVALID_ARGUMENT}.
 */
public final class Keys {
  /** The TTL of a key or a record that never expires. */
  public static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

  private static final Operation<Outcome> CLAIM = Operation.named("keys.claim", Outcome::read);
  private static final Operation<Outcome> CLAIM_WITH_VALUE =
      Operation.named("keys.claimWithValue", Outcome::read);
  private static final Operation<Optional<byte[]>> GET =
      Operation.named("keys.get", reply -> reply.optional(Reply::bytes));
  private static final Operation<@Nullable Void> PUT = Operation.named("keys.put", Reply::nothing);
  private static final Operation<Outcome> ERASE = Operation.named("keys.erase", Outcome::read);
  private static final Operation<OutcomeOf<byte[]>> GET_AND_DELETE =
      Operation.named("keys.getAndDelete", OutcomeOf.reader(Reply::bytes));
  private static final Operation<Outcome> COMPARE_AND_DELETE =
      Operation.named("keys.compareAndDelete", Outcome::read);
  private static final Operation<Outcome> COMPARE_AND_SWAP =
      Operation.named("keys.compareAndSwap", Outcome::read);
  private static final Operation<Outcome> EXPIRE = Operation.named("keys.expire", Outcome::read);

  private final Handle store;

  Keys(Handle store) {
    this.store = store;
  }

  /** Creates the key with the value "1", and wins, only if it is absent. */
  public Outcome claim(String key, Duration ttl) {
    return claimCall(key, ttl).get();
  }

  /** As {@link #claim(String, Duration)}, without blocking. */
  public CompletableFuture<Outcome> claimAsync(String key, Duration ttl) {
    return claimCall(key, ttl).later();
  }

  private Call<Outcome> claimCall(String key, Duration ttl) {
    return CLAIM.on(store).text(key).with(ttl, Keys::writeTtl);
  }

  /** Creates the key, and wins, only if it is absent. */
  public Outcome claim(String key, byte[] value, Duration ttl) {
    return claimCall(key, value, ttl).get();
  }

  /** As {@link #claim(String, byte[], Duration)}, without blocking. */
  public CompletableFuture<Outcome> claimAsync(String key, byte[] value, Duration ttl) {
    return claimCall(key, value, ttl).later();
  }

  private Call<Outcome> claimCall(String key, byte[] value, Duration ttl) {
    return CLAIM_WITH_VALUE.on(store).text(key).bytes(value).with(ttl, Keys::writeTtl);
  }

  /** Returns the value, or nothing if the key is absent. */
  public Optional<byte[]> get(String key) {
    return getCall(key).get();
  }

  /** As {@link #get(String)}, without blocking. */
  public CompletableFuture<Optional<byte[]>> getAsync(String key) {
    return getCall(key).later();
  }

  private Call<Optional<byte[]>> getCall(String key) {
    return GET.on(store).text(key);
  }

  /** Creates or replaces the key, TTL included. */
  public void put(String key, byte[] value, Duration ttl) {
    putCall(key, value, ttl).get();
  }

  /** As {@link #put(String, byte[], Duration)}, without blocking. */
  public CompletableFuture<@Nullable Void> putAsync(String key, byte[] value, Duration ttl) {
    return putCall(key, value, ttl).later();
  }

  private Call<@Nullable Void> putCall(String key, byte[] value, Duration ttl) {
    return PUT.on(store).text(key).bytes(value).with(ttl, Keys::writeTtl);
  }

  /** Deletes the key, and wins if it was there. */
  public Outcome erase(String key) {
    return eraseCall(key).get();
  }

  /** As {@link #erase(String)}, without blocking. */
  public CompletableFuture<Outcome> eraseAsync(String key) {
    return eraseCall(key).later();
  }

  private Call<Outcome> eraseCall(String key) {
    return ERASE.on(store).text(key);
  }

  /** Deletes the key, and gives its value to the one winner. */
  public OutcomeOf<byte[]> getAndDelete(String key) {
    return getAndDeleteCall(key).get();
  }

  /** As {@link #getAndDelete(String)}, without blocking. */
  public CompletableFuture<OutcomeOf<byte[]>> getAndDeleteAsync(String key) {
    return getAndDeleteCall(key).later();
  }

  private Call<OutcomeOf<byte[]>> getAndDeleteCall(String key) {
    return GET_AND_DELETE.on(store).text(key);
  }

  /** Deletes the key, and wins, only if its value is {@code expected}. */
  public Outcome compareAndDelete(String key, byte[] expected) {
    return compareAndDeleteCall(key, expected).get();
  }

  /** As {@link #compareAndDelete(String, byte[])}, without blocking. */
  public CompletableFuture<Outcome> compareAndDeleteAsync(String key, byte[] expected) {
    return compareAndDeleteCall(key, expected).later();
  }

  private Call<Outcome> compareAndDeleteCall(String key, byte[] expected) {
    return COMPARE_AND_DELETE.on(store).text(key).bytes(expected);
  }

  /** Replaces the value, and wins, only if it is {@code expected}. The key keeps its deadline. */
  public Outcome compareAndSwap(String key, byte[] expected, byte[] desired) {
    return compareAndSwapCall(key, expected, desired).get();
  }

  /** As {@link #compareAndSwap(String, byte[], byte[])}, without blocking. */
  public CompletableFuture<Outcome> compareAndSwapAsync(
      String key, byte[] expected, byte[] desired) {
    return compareAndSwapCall(key, expected, desired).later();
  }

  private Call<Outcome> compareAndSwapCall(String key, byte[] expected, byte[] desired) {
    return COMPARE_AND_SWAP.on(store).text(key).bytes(expected).bytes(desired);
  }

  /** Gives the key a new TTL, counted from now, and wins if it was there. */
  public Outcome expire(String key, Duration ttl) {
    return expireCall(key, ttl).get();
  }

  /** As {@link #expire(String, Duration)}, without blocking. */
  public CompletableFuture<Outcome> expireAsync(String key, Duration ttl) {
    return expireCall(key, ttl).later();
  }

  private Call<Outcome> expireCall(String key, Duration ttl) {
    return EXPIRE.on(store).text(key).with(ttl, Keys::writeTtl);
  }

  static void writeTtl(Call<?> call, Duration ttl) {
    call.optional(ttl.equals(FOREVER) ? null : ttl, Call::millis);
  }
}
