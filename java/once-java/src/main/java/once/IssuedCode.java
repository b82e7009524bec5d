package once;

import java.time.Duration;
import once.internal.Reply;

/**
 * The result of {@link Codes#issue}. The winner's value is the code. One who is refused must wait.
 */
public final class IssuedCode extends OutcomeOf<String> {
  private final Duration retryAfter;

  IssuedCode(Reply reply) {
    super(reply.bool() ? reply.text() : null);
    retryAfter = won() ? Duration.ZERO : reply.millis();
  }

  /** Returns how long it is until a code can be issued. It is zero for a win. */
  public Duration retryAfter() {
    return retryAfter;
  }
}
