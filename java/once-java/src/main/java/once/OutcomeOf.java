package once;

import java.util.function.Function;
import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/**
 * An outcome whose winner also gets a value. Its {@code toString} does not show the value.
 *
 * @param <T> what the winner gets
 */
public sealed class OutcomeOf<T> extends Outcome permits Acquisition, IssuedCode, Redemption {
  private final @Nullable T value;

  OutcomeOf(@Nullable T value) {
    super(value != null);
    this.value = value;
  }

  static <T> Function<Reply, OutcomeOf<T>> reader(Function<Reply, T> value) {
    return reply -> new OutcomeOf<>(reply.bool() ? value.apply(reply) : null);
  }

  /**
   * Returns what the winner gets.
   *
   * @throws IllegalStateException unless this is a win
   */
  public final T value() {
    if (value == null) {
      throw new IllegalStateException("only a winner has a value, and this is " + this);
    }
    return value;
  }
}
