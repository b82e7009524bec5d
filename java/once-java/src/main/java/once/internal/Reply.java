package once.internal;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import once.OnceException;
import org.jspecify.annotations.Nullable;

/**
 * Reads the values that a {@code Reply} of src/jni/wire.h holds, in order. Read them all, once,
 * since some own native memory.
 */
public final class Reply {
  final @Nullable Handle target;
  private final byte[] bytes;
  private int at = 1;

  /** Throws the reply's error, if it is one. */
  Reply(byte[] bytes, @Nullable Handle target) {
    this.bytes = bytes;
    this.target = target;
    if (isError(bytes)) {
      throw error(bytes[0]);
    }
  }

  static boolean isError(byte[] bytes) {
    return bytes[0] != 0;
  }

  public @Nullable Void nothing() {
    return null;
  }

  public boolean bool() {
    return bytes[at++] != 0;
  }

  public long number() {
    return Bytes.getLong(bytes, skip(Long.BYTES));
  }

  /** Reads an enumerator whose constants are in the same order on both sides. */
  public <E extends Enum<E>> E choice(E[] values) {
    return values[(int) number()];
  }

  public Duration millis() {
    return Duration.ofMillis(number());
  }

  public Duration micros() {
    return Duration.of(number(), ChronoUnit.MICROS);
  }

  public byte[] bytes() {
    int size = (int) number();
    return size < 0 ? Native.take(number()) : Arrays.copyOfRange(bytes, skip(size), at);
  }

  public String text() {
    int size = (int) number();
    return size < 0 ? Bytes.decode(Native.take(number())) : Bytes.decode(bytes, skip(size), at);
  }

  public <T> Optional<T> optional(Function<Reply, T> reader) {
    return bool() ? Optional.of(reader.apply(this)) : Optional.empty();
  }

  public <T> List<T> list(Function<Reply, T> reader) {
    int size = (int) number();
    var values = new ArrayList<T>(size);
    for (int i = 0; i < size; i++) {
      values.add(reader.apply(this));
    }
    return Collections.unmodifiableList(values);
  }

  /** Reads a status that was written as a {@code Cause}. It is empty if the status is OK. */
  public Optional<OnceException> cause() {
    int code = (int) number();
    if (code == 0) {
      text();
      return Optional.empty();
    }
    return Optional.of(error(code));
  }

  private OnceException error(int code) {
    OnceException.Code[] codes = OnceException.Code.values();
    boolean known = code >= 1 && code <= codes.length;
    return new OnceException(known ? codes[code - 1] : OnceException.Code.UNKNOWN, text());
  }

  private int skip(int size) {
    at += size;
    return at - size;
  }
}
