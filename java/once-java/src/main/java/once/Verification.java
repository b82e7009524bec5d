package once;

import java.time.Duration;
import once.internal.Reply;

/**
 * The result of {@link Codes#verify}. A refusal that is neither wrong nor locked means that there
 * is no live code: none was issued, or it has expired or won.
 */
public final class Verification extends Outcome {
  private final boolean wrong;
  private final int attemptsLeft;
  private final boolean locked;
  private final Duration retryAfter;

  Verification(Reply reply) {
    super(reply.bool());
    wrong = reply.bool();
    attemptsLeft = (int) reply.number();
    locked = reply.bool();
    retryAfter = reply.millis();
  }

  /** Returns whether the text was not the code, which used up an attempt. */
  public boolean wrong() {
    return wrong;
  }

  /**
   * Returns the attempts left after a wrong one, or else zero. With none left, a lockout has begun.
   */
  public int attemptsLeft() {
    return attemptsLeft;
  }

  /** Returns whether the subject is locked out, so that the text was not looked at. */
  public boolean locked() {
    return locked;
  }

  /** Returns how long the lockout still lasts. It is zero unless {@link #locked}. */
  public Duration retryAfter() {
    return retryAfter;
  }

  @Override
  public String toString() {
    if (wrong) {
      return "wrong, with " + attemptsLeft + " attempts left";
    }
    return locked ? "locked for " + retryAfter : super.toString();
  }
}
