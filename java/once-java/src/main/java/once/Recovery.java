package once;

import java.nio.file.Path;
import java.util.List;
import once.internal.Operation;
import once.internal.Pace;
import once.internal.Reply;

/**
 * Checks a stopped store, and makes a damaged one open again. Both are refused while it is open.
 */
public final class Recovery {
  private static final Operation<CheckReport> CHECK =
      Operation.named(
          "recovery.check",
          reply -> new CheckReport(reply.number(), reply.number(), reply.number()));
  private static final Operation<SalvageReport> SALVAGE =
      Operation.named(
          "recovery.salvage",
          reply ->
              new SalvageReport(
                  reply.list(Reply::text),
                  reply.list(Reply::text),
                  reply.number(),
                  reply.number(),
                  Path.of(reply.text())));

  private Recovery() {}

  /**
   * What a check read.
   *
   * @param files how many files
   * @param bytes their size
   * @param tornBytes what a crash left of a write that was never answered, which opening drops
   */
  public record CheckReport(long files, long bytes, long tornBytes) {}

  /**
   * What a salvage did.
   *
   * @param damage each damaged place; if there is none, nothing was dropped
   * @param warnings between which times the unreadable writes were made
   * @param entriesKept how many entries remain
   * @param entriesDropped how many do not
   * @param evidence a folder with the files as they were, and a list of the dropped keys
   */
  public record SalvageReport(
      List<String> damage,
      List<String> warnings,
      long entriesKept,
      long entriesDropped,
      Path evidence) {}

  /** Verifies all that opening would read, and changes nothing. Damage is {@code DATA_LOSS}. */
  public static CheckReport check(Path dir) {
    return CHECK.call(Pace.BLOCKING).path(dir).get();
  }

  /**
   * Drops what the unreadable writes may have spent, so that the store opens again. A dropped or
   * unreadable claim can be won a second time, so read the report before you serve again.
   */
  public static SalvageReport salvage(Path dir) {
    return SALVAGE.call(Pace.BLOCKING).path(dir).get();
  }
}
