package once;

import once.internal.Reply;

/** The result of {@link Locks#acquire}. Closing it closes the winner's lease. */
public final class Acquisition extends OutcomeOf<Lease> implements AutoCloseable {
  Acquisition(Reply reply) {
    super(reply.bool() ? new Lease(reply) : null);
  }

  @Override
  public void close() {
    if (won()) {
      value().close();
    }
  }
}
