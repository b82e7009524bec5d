package once;

import java.util.Objects;

/**
 * The arguments were bad or the store failed. Do not go ahead. The message holds no token, ticket,
 * code or password.
 */
public final class OnceException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The kinds of error, which are those of {@code absl::StatusCode}, in its order. */
  public enum Code {
    /** The store closed while the call waited for a lock or a duplicate. */
    CANCELLED,
    UNKNOWN,
    /** The call broke a stated limit, and changed nothing. */
    INVALID_ARGUMENT,
    DEADLINE_EXCEEDED,
    /** The folder holds no store, and must. */
    NOT_FOUND,
    ALREADY_EXISTS,
    PERMISSION_DENIED,
    /** Memory or the disk is full. */
    RESOURCE_EXHAUSTED,
    /** The store, guard or lease has closed, or the folder is in use. */
    FAILED_PRECONDITION,
    /** The request was taken over, resolved or forgotten while its work ran. */
    ABORTED,
    OUT_OF_RANGE,
    /** The native library does not run on this system. */
    UNIMPLEMENTED,
    INTERNAL,
    /** The store did not answer. A write may or may not have happened. */
    UNAVAILABLE,
    /** The folder is damaged; see {@link Recovery}. */
    DATA_LOSS,
    /** The server refused the password. */
    UNAUTHENTICATED
  }

  private final Code code;

  /** Makes an error of this kind. */
  public OnceException(Code code, String message) {
    super(message);
    this.code = Objects.requireNonNull(code);
  }

  /** Returns the kind of error. */
  public Code code() {
    return code;
  }
}
