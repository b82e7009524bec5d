package once;

import java.util.Optional;
import once.internal.Reply;

/**
 * The result of spending a ticket. One that is refused is either reused or invalid: forged,
 * expired, voided, or of another purpose.
 */
public final class Redemption extends OutcomeOf<TicketInfo> {
  private final String reusedSubject;

  Redemption(Reply reply) {
    super(reply.bool() ? new TicketInfo(reply) : null);
    reusedSubject = won() ? "" : reply.text();
  }

  /** Returns whether the ticket had been spent already, so that it may have been stolen. */
  public boolean reused() {
    return !reusedSubject.isEmpty();
  }

  /**
   * Returns whose ticket was reused, so that you can undo what its first use granted. Never sign
   * this subject in.
   */
  public Optional<String> reusedSubject() {
    return reused() ? Optional.of(reusedSubject) : Optional.empty();
  }

  @Override
  public String toString() {
    return reused() ? "reused" : super.toString();
  }
}
