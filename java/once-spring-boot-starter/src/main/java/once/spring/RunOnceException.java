package once.spring;

import org.jspecify.annotations.Nullable;

/** Says that a {@link RunOnce} method did not run in this call, and has no result to give. */
public final class RunOnceException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Why the method did not run. */
  public enum Reason {
    /** Another call with this key is under way. Try again later. */
    RUNNING,
    /** An earlier call may or may not have taken effect. Try again once it is resolved. */
    UNKNOWN,
    /** The store failed or is full. Try again later. */
    UNAVAILABLE,
    /** The arguments give no usable key. Trying again will not help. */
    BAD_KEY,
    /** An earlier call is done, but its result was not kept or is not of the method's type. */
    RESULT_LOST,
  }

  private final Reason reason;

  /** Takes the reason, a message for the log, and the failure behind it if there is one. */
  public RunOnceException(Reason reason, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.reason = reason;
  }

  /** Returns why the method did not run. */
  public Reason reason() {
    return reason;
  }
}
