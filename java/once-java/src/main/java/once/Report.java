package once;

import java.util.Objects;
import once.internal.Bytes;

/** What the work of {@link Requests#run} returns, to say whether it took effect. */
public final class Report {
  final boolean done;
  final byte[] response;

  private Report(boolean done, byte[] response) {
    this.done = done;
    this.response = Objects.requireNonNull(response);
  }

  /** Says that the work took effect, or failed in a way that retries should be told of. */
  public static Report done(byte[] response) {
    return new Report(true, response);
  }

  /** As {@link #done(byte[])}, with the UTF-8 of {@code response}. */
  public static Report done(String response) {
    return done(Bytes.encode(response));
  }

  /** Says that the work had no effect at all. The key is free again, for any payload. */
  public static Report nothingHappened() {
    return nothingHappened(new byte[0]);
  }

  /** As {@link #nothingHappened()}, with a response for this caller alone. */
  public static Report nothingHappened(byte[] response) {
    return new Report(false, response);
  }

  /** As {@link #nothingHappened(byte[])}, with the UTF-8 of {@code response}. */
  public static Report nothingHappened(String response) {
    return nothingHappened(Bytes.encode(response));
  }
}
