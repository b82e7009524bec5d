package once;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import once.internal.Call;
import org.jspecify.annotations.Nullable;

/**
 * Settings for {@link Store#connect}. It is immutable, so each {@code with} method returns a copy.
 */
public final class RemoteOptions {
  // Null leaves a setting at the default of the C++ library.
  private @Nullable String keyPrefix;
  private @Nullable Duration timeout;
  private @Nullable Integer maxConnections;
  private @Nullable Duration unknownRequestLifetime;
  private @Nullable Path tlsCaFile;
  private @Nullable Path tlsCertFile;
  private @Nullable Path tlsKeyFile;
  private @Nullable Boolean spinForReplies;

  private RemoteOptions() {}

  /** Returns the defaults, which suit production. */
  public static RemoteOptions defaults() {
    return new RemoteOptions();
  }

  /**
   * Sets the start of the name of every key, only for {@code redis://}. The default is {@code
   * once:}.
   */
  public RemoteOptions withKeyPrefix(String keyPrefix) {
    RemoteOptions copy = copy();
    copy.keyPrefix = Objects.requireNonNull(keyPrefix);
    return copy;
  }

  /**
   * Sets how long to wait for a connection or a reply, and to keep trying while a server restarts.
   * The default is 2 seconds.
   */
  public RemoteOptions withTimeout(Duration timeout) {
    RemoteOptions copy = copy();
    copy.timeout = Objects.requireNonNull(timeout);
    return copy;
  }

  /**
   * Sets the most connections to each server, and the most native threads for futures and virtual
   * threads. The default is 32.
   */
  public RemoteOptions withMaxConnections(int maxConnections) {
    RemoteOptions copy = copy();
    copy.maxConnections = maxConnections;
    return copy;
  }

  /**
   * As {@link Options#withUnknownRequestLifetime}. With {@code once://} the server's setting
   * decides, and a different one is refused.
   */
  public RemoteOptions withUnknownRequestLifetime(Duration unknownRequestLifetime) {
    RemoteOptions copy = copy();
    copy.unknownRequestLifetime = Objects.requireNonNull(unknownRequestLifetime);
    return copy;
  }

  /**
   * Names a PEM file of the authorities to trust in place of the system's. Java's trust store is
   * not used.
   */
  public RemoteOptions withTlsCaFile(Path tlsCaFile) {
    RemoteOptions copy = copy();
    copy.tlsCaFile = Objects.requireNonNull(tlsCaFile);
    return copy;
  }

  /** Names the PEM file of this client's certificate, if the server asks for one. */
  public RemoteOptions withTlsCertFile(Path tlsCertFile) {
    RemoteOptions copy = copy();
    copy.tlsCertFile = Objects.requireNonNull(tlsCertFile);
    return copy;
  }

  /** Names the PEM file of this client's key. */
  public RemoteOptions withTlsKeyFile(Path tlsKeyFile) {
    RemoteOptions copy = copy();
    copy.tlsKeyFile = Objects.requireNonNull(tlsKeyFile);
    return copy;
  }

  /**
   * Sets whether a lone caller polls for up to 50 microseconds before it sleeps. By default it
   * does.
   */
  public RemoteOptions withSpinForReplies(boolean spinForReplies) {
    RemoteOptions copy = copy();
    copy.spinForReplies = spinForReplies;
    return copy;
  }

  static void write(Call<?> call, RemoteOptions options) {
    call.optional(options.keyPrefix, Call::text)
        .optional(options.timeout, Call::millis)
        .optional(options.maxConnections, Call::count)
        .optional(options.unknownRequestLifetime, Call::millis)
        .optional(options.tlsCaFile, Call::path)
        .optional(options.tlsCertFile, Call::path)
        .optional(options.tlsKeyFile, Call::path)
        .optional(options.spinForReplies, Call::bool);
  }

  private RemoteOptions copy() {
    var copy = new RemoteOptions();
    copy.keyPrefix = keyPrefix;
    copy.timeout = timeout;
    copy.maxConnections = maxConnections;
    copy.unknownRequestLifetime = unknownRequestLifetime;
    copy.tlsCaFile = tlsCaFile;
    copy.tlsCertFile = tlsCertFile;
    copy.tlsKeyFile = tlsKeyFile;
    copy.spinForReplies = spinForReplies;
    return copy;
  }
}
