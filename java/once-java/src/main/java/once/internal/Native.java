package once.internal;

import org.jspecify.annotations.Nullable;

/** The methods of src/jni/natives.cc. Call {@link Library#load} first. */
final class Native {
  /** From {@link #call}: the reply will come through the inbox. */
  static final long LATER = -1;

  /** From {@link #call}: the reply is in {@code Call.reply}. */
  static final long IN_FIELD = -2;

  /** From {@link #call}: the reply has overwritten the arguments. */
  static final long IN_PLACE = -3;

  private Native() {}

  static native void prepare(Class<?> callClass);

  /** Returns the address of an operation, or zero. */
  static native long find(String name);

  static native boolean isDeferrable(long operation);

  /**
   * Runs an operation, or only starts it if {@code recipient} is not zero. Returns one of the
   * constants, or a reply of up to seven bytes with its size in the eighth.
   */
  static native long call(
      Call<?> call,
      long operation,
      byte[] arguments,
      int size,
      int capacity,
      byte @Nullable [][] attachments,
      long recipient);

  /** Returns the next message, which ends with its recipient, or null if none came in time. */
  static native byte @Nullable [] receive(int timeoutMillis);

  /** Returns the bytes of a long text in a reply, and destroys it. */
  static native byte[] take(long text);

  static native void destroy(long object);
}
