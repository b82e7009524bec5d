package once.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.lang.ref.Reference;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import once.OnceException;
import org.jspecify.annotations.Nullable;

/**
 * One call of an {@link Operation}. Add its arguments in the order that C++ reads them, and then
 * call {@link #get} or {@link #later}, once. See src/jni/wire.h for the bytes.
 */
public final class Call<T extends @Nullable Object> {
  private static final int MOST_INLINE_BYTES = 2048;
  private static final Duration LONGEST = Duration.ofMillis(Long.MAX_VALUE);

  private final Operation<T> operation;
  private final Pace pace;
  private byte[] arguments = new byte[128];
  private int size;
  private @Nullable List<byte[]> attachments;
  private @Nullable List<Listener> listeners;
  private @Nullable Handle target;
  private @Nullable Handle second;
  private boolean waits;

  @SuppressWarnings("unused") // The native call sets it.
  private byte @Nullable [] reply;

  Call(Operation<T> operation, Pace pace) {
    this.operation = operation;
    this.pace = pace;
  }

  public Pace pace() {
    return pace;
  }

  /** Adds the object of a handle. A call takes at most two, of which one may be exclusive. */
  public Call<T> handle(Handle handle) {
    if (target == null) {
      target = handle;
    } else if (second == null) {
      second = handle;
    } else {
      throw new IllegalStateException("a call takes at most two handles");
    }
    return number(handle.cell.address);
  }

  public Call<T> bool(boolean value) {
    int at = reserve(1);
    arguments[at] = (byte) (value ? 1 : 0);
    return this;
  }

  public Call<T> number(long value) {
    int at = reserve(Long.BYTES);
    Bytes.putLong(arguments, at, value);
    return this;
  }

  /** Adds a number that C++ holds as unsigned. */
  public Call<T> count(long value) {
    if (value < 0) {
      throw new OnceException(
          OnceException.Code.INVALID_ARGUMENT, "a size or a count must not be negative");
    }
    return number(value);
  }

  /** Adds a duration, rounded away from zero. One too long for that is left to C++ to refuse. */
  public Call<T> millis(Duration value) {
    long seconds = value.getSeconds();
    if (seconds >= LONGEST.getSeconds() || seconds <= -LONGEST.getSeconds()) {
      return number(seconds < 0 ? -Long.MAX_VALUE : Long.MAX_VALUE);
    }
    return number(seconds * 1000 + (value.getNano() + (seconds < 0 ? 0 : 999_999)) / 1_000_000);
  }

  public Call<T> bytes(byte[] value) {
    if (value.length > MOST_INLINE_BYTES) {
      if (attachments == null) {
        attachments = new ArrayList<>();
      }
      attachments.add(value);
      return number(-attachments.size());
    }
    number(value.length);
    int at = reserve(value.length);
    System.arraycopy(value, 0, arguments, at, value.length);
    return this;
  }

  public Call<T> text(String value) {
    int length = value.length();
    if (length <= MOST_INLINE_BYTES) {
      // Most text is ASCII, which goes straight to its place.
      int at = reserve(Long.BYTES + length);
      if (Bytes.putAscii(arguments, at + Long.BYTES, value)) {
        Bytes.putLong(arguments, at, length);
        return this;
      }
      size = at;
    }
    return bytes(Bytes.encode(value));
  }

  /**
   * Adds a path's own bytes. Outside ASCII its text depends on the locale, but its URI does not.
   */
  public Call<T> path(Path value) {
    String text = value.toFile().getPath();
    if (text.chars().allMatch(c -> c < 0x80)) {
      return text(text);
    }
    String escaped = value.toUri().getRawPath().replace("+", "%2B");
    return bytes(URLDecoder.decode(escaped, ISO_8859_1).getBytes(ISO_8859_1));
  }

  /** Adds a {@code std::optional}, or a setting for {@code Arguments::Override}. */
  public <V> Call<T> optional(@Nullable V value, BiConsumer<Call<T>, V> writer) {
    bool(value != null);
    return value != null ? with(value, writer) : this;
  }

  /** Adds a {@code std::vector}. */
  public <V> Call<T> list(Collection<V> values, BiConsumer<Call<T>, V> writer) {
    List<V> unchanging = List.copyOf(values);
    number(unchanging.size());
    for (V value : unchanging) {
      writer.accept(this, value);
    }
    return this;
  }

  /** Adds what {@code writer} makes of {@code value}. */
  public <V> Call<T> with(V value, BiConsumer<Call<T>, V> writer) {
    writer.accept(this, value);
    return this;
  }

  /** Adds a {@code std::function}. */
  public Call<T> listener(Listener listener) {
    if (listeners == null) {
      listeners = new ArrayList<>();
    }
    listeners.add(listener);
    return number(listener.number);
  }

  /**
   * Says how long the call may wait for another caller. Such a wait is not spent in native code,
   * where it would pin a carrier and hold up a close.
   */
  public Call<T> mayWait(@Nullable Duration wait) {
    waits = wait != null && !wait.isZero();
    return this;
  }

  /** Makes the call, and blocks until it has the result. */
  public T get() {
    if (mayStayInNativeCode()) {
      return read(invoke(0));
    }
    return read(
        operation.deferrable() ? start().join() : Threads.onPlatformThread(() -> invoke(0)));
  }

  private boolean mayStayInNativeCode() {
    if (waits) {
      return target != null && target.clockMover == Thread.currentThread();
    }
    return pace != Pace.BLOCKING || !Threads.isVirtual();
  }

  /** Starts the call. What depends on the future never runs on a thread that a store needs. */
  public CompletableFuture<T> later() {
    CompletableFuture<byte[]> message;
    try {
      if (!waits && pace != Pace.BLOCKING) {
        return CompletableFuture.completedFuture(read(invoke(0)));
      }
      message = start();
      if (message.isDone()) {
        return CompletableFuture.completedFuture(read(message.join()));
      }
    } catch (OnceException e) {
      return CompletableFuture.failedFuture(e);
    }
    var result = new CompletableFuture<T>();
    message.thenAcceptAsync(bytes -> complete(result, bytes), Callbacks::execute);
    return result;
  }

  private void complete(CompletableFuture<T> result, byte[] message) {
    try {
      T value = read(message);
      if (!result.complete(value)) {
        operation.ifUnclaimed.accept(value);
      }
    } catch (RuntimeException | Error e) {
      result.completeExceptionally(e);
    }
  }

  private CompletableFuture<byte[]> start() {
    var message = new CompletableFuture<byte[]>();
    long number = Inbox.newNumber();
    // The recipient refers to this call, so the store is not collected before it has answered.
    Inbox.open(
        number,
        bytes -> {
          Inbox.close(number);
          message.complete(bytes);
          Reference.reachabilityFence(this);
        });
    boolean pending = false;
    try {
      byte[] bytes = invoke(number);
      pending = bytes == null;
      if (!pending) {
        message.complete(bytes);
      }
    } finally {
      if (!pending) {
        Inbox.close(number);
      }
    }
    return message;
  }

  /** Returns the reply, or null if it will go to {@code recipient}. */
  private byte @Nullable [] invoke(long recipient) {
    long result;
    enter(target);
    try {
      enter(second);
      try {
        result = callNative(recipient);
      } finally {
        leave(second);
      }
    } finally {
      leave(target);
    }
    if (result >= 0) {
      Bytes.putLong(arguments, 0, result);
      return arguments;
    }
    if (result == Native.LATER) {
      return null;
    }
    return result == Native.IN_PLACE ? arguments : reply;
  }

  private long callNative(long recipient) {
    long address = operation.address();
    if (listeners != null) {
      listeners.forEach(listener -> Inbox.open(listener.number, listener::accept));
    }
    byte[][] attached = attachments != null ? attachments.toArray(byte[][]::new) : null;
    return Native.call(this, address, arguments, size, arguments.length, attached, recipient);
  }

  private static void enter(@Nullable Handle handle) {
    if (handle != null) {
      handle.cell.enter();
    }
  }

  private static void leave(@Nullable Handle handle) {
    if (handle != null) {
      handle.cell.leave();
    }
  }

  private T read(byte @Nullable [] message) {
    return operation.reader.apply(new Reply(Objects.requireNonNull(message), target));
  }

  private int reserve(int more) {
    int at = size;
    size = Math.addExact(size, more);
    if (size > arguments.length) {
      arguments = Arrays.copyOf(arguments, Math.max(size, 2 * arguments.length));
    }
    return at;
  }
}
