package once;

import once.internal.Bytes;
import once.internal.Call;

/**
 * Settings for {@link Tickets#issue}. It is immutable, so each {@code with} method returns a copy.
 */
public final class TicketOptions {
  private static final TicketOptions DEFAULTS = new TicketOptions(new byte[0], false);

  private final byte[] payload;
  private final boolean replace;

  private TicketOptions(byte[] payload, boolean replace) {
    this.payload = payload;
    this.replace = replace;
  }

  /** Returns the defaults: no payload, and earlier tickets stay valid. */
  public static TicketOptions defaults() {
    return DEFAULTS;
  }

  /** Sets up to 64 KiB that come back with the subject. They are stored as they are. */
  public TicketOptions withPayload(byte[] payload) {
    return new TicketOptions(payload.clone(), replace);
  }

  /** Sets the payload to the UTF-8 of {@code payload}. */
  public TicketOptions withPayload(String payload) {
    return new TicketOptions(Bytes.encode(payload), replace);
  }

  /** Sets whether the subject's earlier tickets of this purpose become void, in the same step. */
  public TicketOptions withReplace(boolean replace) {
    return new TicketOptions(payload, replace);
  }

  static void write(Call<?> call, TicketOptions options) {
    call.bytes(options.payload).bool(options.replace);
  }
}
