package once;

import java.util.ArrayList;
import java.util.List;
import once.internal.Call;

/**
 * The moves that a kind of record may make. Declare it once, and pass it to each call.
 *
 * <pre>{@code
 * StateMachine order = StateMachine.startingAt("unpaid").allow("unpaid", "paid");
 * }</pre>
 *
 * @param initial the state of a new record
 * @param moves the changes of state that are allowed
 */
public record StateMachine(String initial, List<Move> moves) {
  /**
   * A change of state.
   *
   * @param from the state before
   * @param to the state after
   */
  public record Move(String from, String to) {}

  /** Copies {@code moves}. */
  public StateMachine {
    moves = List.copyOf(moves);
  }

  /** Returns a machine that allows no move yet. */
  public static StateMachine startingAt(String initial) {
    return new StateMachine(initial, List.of());
  }

  /** Returns a copy that also allows this move. */
  public StateMachine allow(String from, String to) {
    var more = new ArrayList<>(moves);
    more.add(new Move(from, to));
    return new StateMachine(initial, more);
  }

  static void write(Call<?> call, StateMachine machine) {
    call.text(machine.initial)
        .list(machine.moves, (out, move) -> out.text(move.from).text(move.to));
  }
}
