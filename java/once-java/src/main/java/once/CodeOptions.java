package once;

import java.time.Duration;
import java.util.Objects;
import once.internal.Call;
import org.jspecify.annotations.Nullable;

/**
 * Settings for {@link Codes#issue}. It is immutable, so each {@code with} method returns a copy.
 */
public final class CodeOptions {
  // Null leaves a setting at the default of the C++ library.
  private @Nullable Duration ttl;
  private @Nullable Integer digits;
  private @Nullable Integer attempts;
  private @Nullable Duration resend;
  private @Nullable Duration lockout;

  private CodeOptions() {}

  /** Returns the defaults, which suit production. */
  public static CodeOptions defaults() {
    return new CodeOptions();
  }

  /** Sets how long the code lasts. The default is 10 minutes. */
  public CodeOptions withTtl(Duration ttl) {
    CodeOptions copy = copy();
    copy.ttl = Objects.requireNonNull(ttl);
    return copy;
  }

  /** Sets the number of digits, from 4 to 18. The default is 6. */
  public CodeOptions withDigits(int digits) {
    CodeOptions copy = copy();
    copy.digits = digits;
    return copy;
  }

  /**
   * Sets the number of attempts, from 1 to a million. The default is 5. A new code never raises the
   * attempts that are left.
   */
  public CodeOptions withAttempts(int attempts) {
    CodeOptions copy = copy();
    copy.attempts = attempts;
    return copy;
  }

  /** Sets the least time between two codes, or zero for no wait. The default is 30 seconds. */
  public CodeOptions withResend(Duration resend) {
    CodeOptions copy = copy();
    copy.resend = Objects.requireNonNull(resend);
    return copy;
  }

  /**
   * Sets how long the last wrong attempt locks the subject out. The default is 15 minutes, and each
   * lockout in a row is twice as long.
   */
  public CodeOptions withLockout(Duration lockout) {
    CodeOptions copy = copy();
    copy.lockout = Objects.requireNonNull(lockout);
    return copy;
  }

  static void write(Call<?> call, CodeOptions options) {
    call.optional(options.ttl, Call::millis)
        .optional(options.digits, Call::number)
        .optional(options.attempts, Call::number)
        .optional(options.resend, Call::millis)
        .optional(options.lockout, Call::millis);
  }

  private CodeOptions copy() {
    var copy = new CodeOptions();
    copy.ttl = ttl;
    copy.digits = digits;
    copy.attempts = attempts;
    copy.resend = resend;
    copy.lockout = lockout;
    return copy;
  }
}
