package once;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import once.internal.Reply;

/**
 * What a {@link Store} holds and has done. Totals count from when it was opened. The numbers are
 * read while other threads work, so they need not add up exactly.
 *
 * @param tokens tokens held now
 * @param keys keys held now, in all 16 databases
 * @param requests requests held now
 * @param records records held now
 * @param locks locks held now
 * @param tickets tickets held now, spent and void ones too
 * @param codes codes held now, and subjects who have only failures or a wait on record
 * @param issued tokens issued
 * @param consumed consumes that won
 * @param refused consumes that were refused
 * @param expired entries of any kind reclaimed after their deadline
 * @param replayed duplicate requests given the stored response
 * @param mismatched request keys reused with another payload
 * @param staleCompletions completions from an attempt that is not the holder
 * @param unknownRequests requests that are unknown now
 * @param oldestUnknownAge the age of the oldest of those
 * @param ticketsIssued tickets issued
 * @param ticketsRedeemed redemptions that won
 * @param ticketsRotated rotations, apart from repeats within the grace
 * @param ticketsReused spent tickets presented again, each of which may be a theft
 * @param codesIssued codes issued
 * @param codesVerified codes that won
 * @param codesWrong attempts that failed
 * @param codeLockouts lockouts begun
 * @param memoryBytes what entries take
 * @param maxMemoryBytes the limit on that
 * @param tableBytes the table's slots, used or not
 * @param refusedForSpace writes refused because memory was full
 * @param expiryLag how late the last round of reclaiming ran
 * @param lockContentions how often a thread found a shard's lock taken
 * @param durable whether the store has a folder
 * @param recovered whether the folder already held a store when it was opened
 * @param diskBytes the size of the folder
 * @param compactions compactions that succeeded
 * @param failedCompactions compactions that failed
 * @param compactionFailure why the latest compaction failed, if it did
 * @param syncs syncs of the journal
 * @param syncTime the time of all syncs together
 * @param syncsWithin how many syncs took at most each of several times
 * @param writeFailure why writes are being refused, if they are
 */
public record Stats(
    long tokens,
    long keys,
    long requests,
    long records,
    long locks,
    long tickets,
    long codes,
    long issued,
    long consumed,
    long refused,
    long expired,
    long replayed,
    long mismatched,
    long staleCompletions,
    long unknownRequests,
    Duration oldestUnknownAge,
    long ticketsIssued,
    long ticketsRedeemed,
    long ticketsRotated,
    long ticketsReused,
    long codesIssued,
    long codesVerified,
    long codesWrong,
    long codeLockouts,
    long memoryBytes,
    long maxMemoryBytes,
    long tableBytes,
    long refusedForSpace,
    Duration expiryLag,
    long lockContentions,
    boolean durable,
    boolean recovered,
    long diskBytes,
    long compactions,
    long failedCompactions,
    Optional<OnceException> compactionFailure,
    long syncs,
    Duration syncTime,
    List<SyncBucket> syncsWithin,
    Optional<OnceException> writeFailure) {
  /**
   * A bucket of the histogram of syncs.
   *
   * @param bound a length of time
   * @param count how many syncs took at most that long
   */
  public record SyncBucket(Duration bound, long count) {}

  static Stats read(Reply reply) {
    return new Stats(
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.millis(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.millis(),
        reply.number(),
        reply.bool(),
        reply.bool(),
        reply.number(),
        reply.number(),
        reply.number(),
        reply.cause(),
        reply.number(),
        reply.micros(),
        reply.list(bucket -> new SyncBucket(bucket.micros(), bucket.number())),
        reply.cause());
  }
}
