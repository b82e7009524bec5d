package once;

import once.internal.Reply;

/**
 * The result of an operation that callers compete for: a win or a refusal.
 *
 * <pre>{@code
 * if (store.tokens().consume(submitted, user).won()) {
 *   charge();
 * }
 * }</pre>
 */
public sealed class Outcome permits OutcomeOf, Verification, Outcome.Failed {
  private static final Outcome WON = new Outcome(true);
  private static final Outcome REFUSED = new Outcome(false);

  private final boolean won;

  Outcome(boolean won) {
    this.won = won;
  }

  /** Returns a win or a refusal. */
  public static Outcome wonIf(boolean won) {
    return won ? WON : REFUSED;
  }

  static Outcome read(Reply reply) {
    return wonIf(reply.bool());
  }

  static Outcome readInBatch(Reply reply) {
    return reply.bool() ? new Failed(reply.cause().orElseThrow()) : read(reply);
  }

  /** Returns whether this caller, and no other, may go ahead. */
  public boolean won() {
    return won;
  }

  /**
   * Returns whether the store works and says no. Nothing changed, unless the call says otherwise.
   */
  public final boolean refused() {
    return !won();
  }

  @Override
  public String toString() {
    return won ? "won" : "refused";
  }

  /** An error for one member of a batch, which is thrown to whoever asks about that member. */
  static final class Failed extends Outcome {
    private final OnceException cause;

    private Failed(OnceException cause) {
      super(false);
      this.cause = cause;
    }

    @Override
    public boolean won() {
      throw new OnceException(cause.code(), cause.getMessage());
    }

    @Override
    public String toString() {
      return "error: " + cause.getMessage();
    }
  }
}
