package once;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import once.internal.Call;
import once.internal.Listener;
import org.jspecify.annotations.Nullable;

/**
 * Settings for opening a {@link Store}. It is immutable, so each {@code with} method returns a
 * copy.
 */
public final class Options {
  // Null leaves a setting at the default of the C++ library.
  private @Nullable Long maxMemoryBytes;
  private @Nullable Integer shards;
  private @Nullable Duration unknownRequestLifetime;
  private boolean mustExist;
  private @Nullable RecoveryProgress onRecoveryProgress;
  private @Nullable Consumer<StoreEvent> onEvent;

  private Options() {}

  /** Returns the defaults, which suit production. */
  public static Options defaults() {
    return new Options();
  }

  /**
   * Sets the most native memory that entries may take. Zero, the default, means 75% of the
   * machine's memory or of the container's limit, whatever the Java heap takes. A full store never
   * evicts: it refuses what would grow it.
   */
  public Options withMaxMemoryBytes(long maxMemoryBytes) {
    Options copy = copy();
    copy.maxMemoryBytes = maxMemoryBytes;
    return copy;
  }

  /** Sets how many locks guard the table. The default, 1,024, suits up to 50 million entries. */
  public Options withShards(int shards) {
    Options copy = copy();
    copy.shards = shards;
    return copy;
  }

  /**
   * Sets how long a request may stay unknown before it is forgotten, and so may run again. By
   * default it stays until someone resolves it.
   */
  public Options withUnknownRequestLifetime(Duration unknownRequestLifetime) {
    Options copy = copy();
    copy.unknownRequestLifetime = Objects.requireNonNull(unknownRequestLifetime);
    return copy;
  }

  /**
   * Makes opening fail with {@code NOT_FOUND}, and not start empty, if the folder holds no store.
   */
  public Options withMustExist(boolean mustExist) {
    Options copy = copy();
    copy.mustExist = mustExist;
    return copy;
  }

  /** Sets what is called now and then while the folder is read. */
  public Options withOnRecoveryProgress(RecoveryProgress onRecoveryProgress) {
    Options copy = copy();
    copy.onRecoveryProgress = Objects.requireNonNull(onRecoveryProgress);
    return copy;
  }

  /**
   * Sets what is called for each event, one at a time. The thread that opens the store handles the
   * events of opening, before it returns. The listener never runs on a thread of the store, so it
   * may call or close the store.
   */
  public Options withOnEvent(Consumer<StoreEvent> onEvent) {
    Options copy = copy();
    copy.onEvent = Objects.requireNonNull(onEvent);
    return copy;
  }

  /** Is told how far the reading of a folder has come. */
  @FunctionalInterface
  public interface RecoveryProgress {
    /** Reports progress. If the folder must be read again, {@code bytesRead} starts from zero. */
    void report(long bytesRead, long bytesTotal);
  }

  /** Adds these options to {@code call}, and returns the listeners that they need. */
  List<Listener> write(Call<?> call) {
    RecoveryProgress progress = onRecoveryProgress;
    Consumer<StoreEvent> events = onEvent;
    Listener ofProgress =
        progress == null
            ? null
            : new Listener(reply -> progress.report(reply.number(), reply.number()));
    Listener ofEvents =
        events == null ? null : new Listener(reply -> events.accept(StoreEvent.read(reply)));
    call.optional(maxMemoryBytes, Call::count)
        .optional(shards, Call::count)
        .optional(unknownRequestLifetime, Call::millis)
        .bool(mustExist)
        .optional(ofProgress, Call::listener)
        .optional(ofEvents, Call::listener);
    return Arrays.stream(new Listener[] {ofProgress, ofEvents}).filter(Objects::nonNull).toList();
  }

  private Options copy() {
    var copy = new Options();
    copy.maxMemoryBytes = maxMemoryBytes;
    copy.shards = shards;
    copy.unknownRequestLifetime = unknownRequestLifetime;
    copy.mustExist = mustExist;
    copy.onRecoveryProgress = onRecoveryProgress;
    copy.onEvent = onEvent;
    return copy;
  }
}
