package once;

import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/** The result of {@link Requests#begin}. Closing it closes the winner's guard. */
public final class Admission implements AutoCloseable {
  private final @Nullable RequestGuard guard;
  private final @Nullable Answer answer;

  Admission(Reply reply) {
    guard = reply.bool() ? new RequestGuard(reply) : null;
    answer = guard == null ? Answer.read(reply) : null;
  }

  /** Returns whether this caller, and no other, may do the work. */
  public boolean won() {
    return guard != null;
  }

  /**
   * Returns the winner's guard.
   *
   * @throws IllegalStateException unless this caller won
   */
  public RequestGuard guard() {
    if (guard == null) {
      throw new IllegalStateException("only a winner has a guard, and this is " + answer);
    }
    return guard;
  }

  /**
   * Returns what a caller that did not win is told.
   *
   * @throws IllegalStateException if this caller won
   */
  public Answer answer() {
    if (answer == null) {
      throw new IllegalStateException("a winner has a guard, and no answer");
    }
    return answer;
  }

  /** Frees the key of a win that nobody received, so that nobody can have done the work. */
  void giveBack() {
    if (guard != null) {
      guard.releaseAsync();
      guard.close();
    }
  }

  @Override
  public void close() {
    if (guard != null) {
      guard.close();
    }
  }

  @Override
  public String toString() {
    return answer == null ? "won" : answer.toString();
  }
}
