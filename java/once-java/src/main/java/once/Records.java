package once;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Operation;
import once.internal.Reply;

/**
 * Values with a version, for optimistic updates and for state machines. Each call is atomic, and a
 * write's winner gets the new version. Records have the limits of {@link Keys}, but entries of
 * their own.
 */
public final class Records {
  private static final Operation<OutcomeOf<Long>> CREATE =
      Operation.named("records.create", OutcomeOf.reader(Reply::number));
  private static final Operation<OutcomeOf<Long>> CREATE_IN_STATE =
      Operation.named("records.createInState", OutcomeOf.reader(Reply::number));
  private static final Operation<Optional<VersionedRecord>> GET =
      Operation.named("records.get", reply -> reply.optional(VersionedRecord::new));
  private static final Operation<OutcomeOf<Long>> UPDATE =
      Operation.named("records.update", OutcomeOf.reader(Reply::number));
  private static final Operation<OutcomeOf<Long>> MOVE =
      Operation.named("records.move", OutcomeOf.reader(Reply::number));
  private static final Operation<Outcome> ERASE = Operation.named("records.erase", Outcome::read);

  private final Handle store;

  Records(Handle store) {
    this.store = store;
  }

  /**
   * Creates the record, and wins, only if it is absent. Later writes keep its deadline. The TTL may
   * be {@link Keys#FOREVER}.
   */
  public OutcomeOf<Long> create(String key, byte[] value, Duration ttl) {
    return createCall(key, value, ttl).get();
  }

  /** As {@link #create(String, byte[], Duration)}, without blocking. */
  public CompletableFuture<OutcomeOf<Long>> createAsync(String key, byte[] value, Duration ttl) {
    return createCall(key, value, ttl).later();
  }

  private Call<OutcomeOf<Long>> createCall(String key, byte[] value, Duration ttl) {
    return CREATE.on(store).text(key).bytes(value).with(ttl, Keys::writeTtl);
  }

  /** As {@link #create(String, byte[], Duration)}, in the machine's initial state. */
  public OutcomeOf<Long> create(String key, StateMachine machine, byte[] value, Duration ttl) {
    return createCall(key, machine, value, ttl).get();
  }

  /** As {@link #create(String, StateMachine, byte[], Duration)}, without blocking. */
  public CompletableFuture<OutcomeOf<Long>> createAsync(
      String key, StateMachine machine, byte[] value, Duration ttl) {
    return createCall(key, machine, value, ttl).later();
  }

  private Call<OutcomeOf<Long>> createCall(
      String key, StateMachine machine, byte[] value, Duration ttl) {
    return CREATE_IN_STATE
        .on(store)
        .text(key)
        .with(machine, StateMachine::write)
        .bytes(value)
        .with(ttl, Keys::writeTtl);
  }

  /** Returns the record, or nothing if it is absent. */
  public Optional<VersionedRecord> get(String key) {
    return getCall(key).get();
  }

  /** As {@link #get(String)}, without blocking. */
  public CompletableFuture<Optional<VersionedRecord>> getAsync(String key) {
    return getCall(key).later();
  }

  private Call<Optional<VersionedRecord>> getCall(String key) {
    return GET.on(store).text(key);
  }

  /** Replaces the value, and wins, only if the version is {@code expected}. The state stays. */
  public OutcomeOf<Long> update(String key, long expected, byte[] value) {
    return updateCall(key, expected, value).get();
  }

  /** As {@link #update(String, long, byte[])}, without blocking. */
  public CompletableFuture<OutcomeOf<Long>> updateAsync(String key, long expected, byte[] value) {
    return updateCall(key, expected, value).later();
  }

  private Call<OutcomeOf<Long>> updateCall(String key, long expected, byte[] value) {
    return UPDATE.on(store).text(key).number(expected).bytes(value);
  }

  /**
   * Changes the state, and wins, only if {@code machine} allows that move from the present state. A
   * state that no move leads to is {@code INVALID_ARGUMENT}.
   */
  public OutcomeOf<Long> move(String key, StateMachine machine, String to) {
    return moveCall(key, machine, to).get();
  }

  /** As {@link #move(String, StateMachine, String)}, without blocking. */
  public CompletableFuture<OutcomeOf<Long>> moveAsync(String key, StateMachine machine, String to) {
    return moveCall(key, machine, to).later();
  }

  private Call<OutcomeOf<Long>> moveCall(String key, StateMachine machine, String to) {
    return MOVE.on(store).text(key).with(machine, StateMachine::write).text(to);
  }

  /** Deletes the record, and wins, only if the version is {@code expected}. */
  public Outcome erase(String key, long expected) {
    return eraseCall(key, expected).get();
  }

  /** As {@link #erase(String, long)}, without blocking. */
  public CompletableFuture<Outcome> eraseAsync(String key, long expected) {
    return eraseCall(key, expected).later();
  }

  private Call<Outcome> eraseCall(String key, long expected) {
    return ERASE.on(store).text(key).number(expected);
  }
}
