package once;

import once.internal.Bytes;
import once.internal.Reply;

/** What a ticket stands for. Its {@code toString} shows neither the payload nor the successor. */
public final class TicketInfo {
  private final String subject;
  private final byte[] payload;
  private final String successor;

  TicketInfo(Reply reply) {
    subject = reply.text();
    payload = reply.bytes();
    successor = reply.text();
  }

  /** Returns who the ticket is for. */
  public String subject() {
    return subject;
  }

  /** Returns the payload, without copying it. */
  public byte[] payload() {
    return payload;
  }

  /** Returns the payload, read as UTF-8. */
  public String payloadText() {
    return Bytes.decode(payload);
  }

  /**
   * Returns the ticket to present next time.
   *
   * @throws IllegalStateException unless this came from {@link Tickets#rotate}
   */
  public String successor() {
    if (successor.isEmpty()) {
      throw new IllegalStateException("only a rotation gives a successor");
    }
    return successor;
  }

  @Override
  public String toString() {
    return "TicketInfo[subject=" + subject + "]";
  }
}
