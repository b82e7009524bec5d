package once;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import once.internal.Access;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Listener;
import once.internal.Operation;
import once.internal.Pace;
import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/**
 * A store of things that may happen once.
 *
 * <pre>{@code
 * try (Store store = Store.open(Path.of("tokens"))) {
 *   String text = store.tokens().issue("user_001", Duration.ofMinutes(5)).text();
 *   ...
 *   if (store.tokens().consume(text, "user_001").won()) {
 *     charge();
 *   }
 * }
 * }</pre>
 *
 * <p>Every call is safe from any thread. Entries live outside the Java heap. A store that is never
 * closed loses nothing: it closes when it and its parts are collected, or when the process ends. A
 * store that its own listener refers to is never collected.
 */
public final class Store implements AutoCloseable {
  /** The media type of {@link #prometheusText}. */
  public static final String PROMETHEUS_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

  private static final Operation<Store> OPEN = Operation.named("store.open", reader(Pace.BLOCKING));
  private static final Operation<Store> SHARE =
      Operation.named("store.share", reader(Pace.BLOCKING));
  private static final Operation<Store> CONNECT =
      Operation.named("store.connect", reader(Pace.BLOCKING));
  private static final Operation<Store> IN_MEMORY =
      Operation.named("store.inMemory", reader(Pace.INSTANT));
  private static final Operation<Stats> STATS = Operation.named("store.stats", Stats::read);
  private static final Operation<@Nullable Void> HEALTH =
      Operation.named("store.health", Reply::nothing);
  private static final Operation<String> PROMETHEUS_TEXT =
      Operation.named("store.prometheusText", Reply::text);

  static {
    Access.install(
        new Access() {
          @Override
          public Handle handleOf(Store store) {
            return store.handle;
          }

          @Override
          public Store storeOf(Handle handle) {
            return new Store(handle);
          }

          @Override
          public List<Listener> write(Call<?> call, Options options) {
            return options.write(call);
          }
        });
  }

  private final Handle handle;
  private final Tokens tokens;
  private final Keys keys;
  private final Requests requests;
  private final Records records;
  private final Locks locks;
  private final Tickets tickets;
  private final Codes codes;

  private Store(Handle handle) {
    this.handle = handle;
    tokens = new Tokens(handle);
    keys = new Keys(handle);
    requests = new Requests(handle);
    records = new Records(handle);
    locks = new Locks(handle);
    tickets = new Tickets(handle);
    codes = new Codes(handle);
  }

  /** As {@link #open(Path, Options)}, with the defaults. */
  public static Store open(Path dir) {
    return open(dir, Options.defaults());
  }

  /**
   * Opens or creates a durable store in a folder that no other store has open. No call on it
   * answers before the writes that the answer depends on are on disk. Only the last folder of the
   * path is ever made.
   */
  public static Store open(Path dir, Options options) {
    return start(OPEN.call(Pace.BLOCKING).path(dir), options);
  }

  /** As {@link #share(Path, Options)}, with the defaults. */
  public static Store share(Path dir) {
    return share(dir, Options.defaults());
  }

  /**
   * As {@link #open(Path, Options)}, but other processes of the same user, and other class loaders,
   * may share the folder. The first holds the store and serves the others. When it goes, another
   * takes over, and guards and leases stay valid.
   */
  public static Store share(Path dir, Options options) {
    return start(SHARE.call(Pace.BLOCKING).path(dir), options);
  }

  /** As {@link #connect(String, RemoteOptions)}, with the defaults. */
  public static Store connect(String url) {
    return connect(url, RemoteOptions.defaults());
  }

  /**
   * Connects to a server. The URL starts with {@code once://}, {@code onces://} or {@code
   * once+unix://} for a once-server, or with {@code redis://} or {@code rediss://} for Valkey,
   * Redis or a cluster. {@code UNAVAILABLE} from a write to such a store means that it may or may
   * not have happened.
   */
  public static Store connect(String url, RemoteOptions options) {
    return CONNECT.call(Pace.BLOCKING).text(url).with(options, RemoteOptions::write).get();
  }

  /** As {@link #inMemory(Options)}, with the defaults. */
  public static Store inMemory() {
    return inMemory(Options.defaults());
  }

  /**
   * Makes a store that keeps nothing. After a restart its tokens are refused and its claims
   * forgotten.
   */
  public static Store inMemory(Options options) {
    return start(IN_MEMORY.call(Pace.INSTANT), options);
  }

  private static Store start(Call<Store> call, Options options) {
    return Listener.during(options.write(call), call.pace(), call::get);
  }

  private static Function<Reply, Store> reader(Pace pace) {
    return reply -> new Store(Handle.shared(reply, "store", pace));
  }

  /** Returns the one-time tokens. */
  public Tokens tokens() {
    return tokens;
  }

  /** Returns the keys that callers choose. */
  public Keys keys() {
    return keys;
  }

  /** Returns the requests, which run once and replay their responses. */
  public Requests requests() {
    return requests;
  }

  /** Returns the values with versions. */
  public Records records() {
    return records;
  }

  /** Returns the named locks. */
  public Locks locks() {
    return locks;
  }

  /** Returns the one-time credentials. */
  public Tickets tickets() {
    return tickets;
  }

  /** Returns the short codes. */
  public Codes codes() {
    return codes;
  }

  /** Returns what the store holds and has done. */
  public Stats stats() {
    return STATS.on(handle).get();
  }

  /**
   * Returns why the store refuses writes, has closed or does not answer, or nothing if it is well.
   */
  public Optional<OnceException> health() {
    try {
      HEALTH.on(handle).get();
      return Optional.empty();
    } catch (OnceException e) {
      return Optional.of(e);
    }
  }

  /** Returns {@link #stats} in Prometheus's text format, under the names that once-server uses. */
  public String prometheusText() {
    return PROMETHEUS_TEXT.on(handle).get();
  }

  /**
   * Lets the calls under way finish, ends the waits for locks and duplicates with an error, and
   * frees the folder. Every later call on the store, its parts, its guards and its leases is {@code
   * FAILED_PRECONDITION}. Closing again does nothing.
   */
  @Override
  public void close() {
    handle.close();
  }
}
