package once.testing;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import once.OnceException;
import once.Options;
import once.Store;
import once.internal.Access;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Listener;
import once.internal.Operation;
import once.internal.Pace;
import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/**
 * A durable store on a disk in memory, with a clock that moves only when the test moves it. It runs
 * the same rules, journal and recovery as {@link Store#open}. Every call is safe from any thread.
 *
 * <pre>{@code
 * try (TestStore test = new TestStore()) {
 *   Token token = test.store().tokens().issue("ann", Duration.ofMinutes(5));
 *   test.advance(Duration.ofMinutes(6));
 *   assertTrue(test.store().tokens().consume(token, "ann").refused());
 * }
 * }</pre>
 *
 * <p>A blocking wait for a lock or a duplicate, on the platform thread that made this object, takes
 * no real time: it moves the clock instead.
 */
public final class TestStore implements AutoCloseable {
  private static final Operation<Handle> CREATE =
      Operation.named("test.create", reply -> Handle.shared(reply, "test store", Pace.SIMULATED));
  private static final Operation<Store> STORE =
      Operation.named(
          "test.store",
          reply -> Access.get().storeOf(Handle.shared(reply, "store", Pace.SIMULATED)));
  private static final Operation<Instant> NOW =
      Operation.named("test.now", reply -> Instant.ofEpochMilli(reply.number()));
  private static final Operation<@Nullable Void> ADVANCE =
      Operation.named("test.advance", Reply::nothing);
  private static final Operation<@Nullable Void> FAIL =
      Operation.named("test.fail", Reply::nothing);
  private static final Operation<@Nullable Void> FILL =
      Operation.named("test.fill", Reply::nothing);
  private static final Operation<@Nullable Void> HEAL =
      Operation.named("test.heal", Reply::nothing);
  private static final Operation<@Nullable Void> CRASH =
      Operation.named("test.crash", Reply::nothing);
  private static final Operation<@Nullable Void> REOPEN =
      Operation.named("test.reopen", Reply::nothing);

  private final Handle handle;
  private final List<Listener> listeners;
  private volatile Store store;

  /** Makes a store with the default options. */
  public TestStore() {
    this(Options.defaults());
  }

  /** Makes a store. Its events are handled before the method that causes them returns. */
  public TestStore(Options options) {
    Call<Handle> create = CREATE.call(Pace.SIMULATED);
    listeners = Access.get().write(create, options);
    handle = Listener.during(listeners, Pace.SIMULATED, create::get);
    store = Listener.during(listeners, Pace.SIMULATED, STORE.on(handle)::get);
  }

  /**
   * Returns the store, to give to the code under test. It is the same until {@link #reopen}. Its
   * guards, leases and waits end when this object closes.
   */
  public Store store() {
    return store;
  }

  /** Returns the time by the store's clock, which starts at the same moment in every run. */
  public Instant now() {
    return NOW.on(handle).get();
  }

  /**
   * Lets time pass. An entry lives through the millisecond of its deadline, so advance past that.
   */
  public void advance(Duration span) {
    run(ADVANCE.on(handle).millis(span));
  }

  /** Makes every call fail as {@code UNAVAILABLE}, and change nothing, until {@link #heal}. */
  public void fail() {
    fail(OnceException.Code.UNAVAILABLE, "the test has failed the store");
  }

  /** As {@link #fail()}, with this error. */
  public void fail(OnceException.Code code, String message) {
    run(FAIL.on(handle).number(code.ordinal() + 1).text(message));
  }

  /** Makes memory full until {@link #heal}. It takes no real memory. */
  public void fill() {
    run(FILL.on(handle));
  }

  /** Ends {@link #fail} and {@link #fill}. */
  public void heal() {
    run(HEAL.on(handle));
  }

  /**
   * Kills the process, as far as the store can tell. All that it has answered is on the disk, and
   * every later call through it, its guards or its leases is an error.
   */
  public void crash() {
    run(CRASH.on(handle));
  }

  /**
   * Recovers a store from the disk, after a {@link #crash} if there has been none. Give the new
   * {@link #store} to a new instance of the code under test, as a restart would.
   */
  public void reopen() {
    REOPEN.on(handle).get();
    store = STORE.on(handle).get();
    listeners.forEach(Listener::flush);
  }

  /** Closes this object and each store that it has given. */
  @Override
  public void close() {
    handle.close();
  }

  private void run(Call<@Nullable Void> call) {
    call.get();
    listeners.forEach(Listener::flush);
  }
}
