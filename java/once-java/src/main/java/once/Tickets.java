package once;

import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Operation;
import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/**
 * One-time credentials: reset and sign-in links, invitations, OAuth codes and refresh tokens. The
 * purpose says what a ticket is good for, and the subject says who it is for. Each has 1 to 4,096
 * bytes. Any text may be presented as a ticket.
 *
 * <pre>{@code
 * String ticket = store.tickets().issue("reset", userId, Duration.ofMinutes(30));
 * ...
 * Redemption redemption = store.tickets().redeem("reset", textFromTheLink);
 * if (redemption.won()) {
 *   setPassword(redemption.value().subject(), password);
 * }
 * }</pre>
 */
public final class Tickets {
  private static final Operation<String> ISSUE = Operation.named("tickets.issue", Reply::text);
  private static final Operation<Optional<TicketInfo>> PEEK =
      Operation.named("tickets.peek", reply -> reply.optional(TicketInfo::new));
  private static final Operation<Redemption> REDEEM =
      Operation.named("tickets.redeem", Redemption::new);
  private static final Operation<Redemption> ROTATE =
      Operation.named("tickets.rotate", Redemption::new);
  private static final Operation<@Nullable Void> REVOKE =
      Operation.named("tickets.revoke", Reply::nothing);
  private static final Operation<@Nullable Void> REVOKE_ALL =
      Operation.named("tickets.revokeAll", Reply::nothing);

  private final Handle store;

  Tickets(Handle store) {
    this.store = store;
  }

  /** Returns a new ticket, of at most 72 URL-safe characters. The store keeps only a hash of it. */
  public String issue(String purpose, String subject, Duration ttl) {
    return issueCall(purpose, subject, ttl, TicketOptions.defaults()).get();
  }

  /** As {@link #issue(String, String, Duration)}, without blocking. */
  public CompletableFuture<String> issueAsync(String purpose, String subject, Duration ttl) {
    return issueCall(purpose, subject, ttl, TicketOptions.defaults()).later();
  }

  /** As {@link #issue(String, String, Duration)}, with options. */
  public String issue(String purpose, String subject, Duration ttl, TicketOptions options) {
    return issueCall(purpose, subject, ttl, options).get();
  }

  /** As {@link #issue(String, String, Duration, TicketOptions)}, without blocking. */
  public CompletableFuture<String> issueAsync(
      String purpose, String subject, Duration ttl, TicketOptions options) {
    return issueCall(purpose, subject, ttl, options).later();
  }

  private Call<String> issueCall(
      String purpose, String subject, Duration ttl, TicketOptions options) {
    return ISSUE
        .on(store)
        .text(purpose)
        .text(subject)
        .millis(ttl)
        .with(options, TicketOptions::write);
  }

  /**
   * Shows what a valid ticket stands for, and changes nothing. Use it for the page behind a link,
   * which mail scanners open too. Never do one-time work on a peek.
   */
  public Optional<TicketInfo> peek(String purpose, String ticket) {
    return peekCall(purpose, ticket).get();
  }

  /** As {@link #peek(String, String)}, without blocking. */
  public CompletableFuture<Optional<TicketInfo>> peekAsync(String purpose, String ticket) {
    return peekCall(purpose, ticket).later();
  }

  private Call<Optional<TicketInfo>> peekCall(String purpose, String ticket) {
    return PEEK.on(store).text(purpose).text(ticket);
  }

  /** Spends the ticket. One call wins, and later ones are reused until the ticket's deadline. */
  public Redemption redeem(String purpose, String ticket) {
    return redeemCall(purpose, ticket).get();
  }

  /** As {@link #redeem(String, String)}, without blocking. */
  public CompletableFuture<Redemption> redeemAsync(String purpose, String ticket) {
    return redeemCall(purpose, ticket).later();
  }

  private Call<Redemption> redeemCall(String purpose, String ticket) {
    return REDEEM.on(store).text(purpose).text(ticket);
  }

  /** As {@link #rotate(String, String, Duration, Duration)}, with a grace of 10 seconds. */
  public Redemption rotate(String purpose, String ticket, Duration ttl) {
    return rotateCall(purpose, ticket, ttl, null).get();
  }

  /** As {@link #rotate(String, String, Duration)}, without blocking. */
  public CompletableFuture<Redemption> rotateAsync(String purpose, String ticket, Duration ttl) {
    return rotateCall(purpose, ticket, ttl, null).later();
  }

  /**
   * Spends the ticket and gives its successor, which lasts for {@code ttl}. Tabs race and replies
   * get lost, so rotating the same ticket within {@code grace} wins again, with the same successor.
   * Any other use of a rotated ticket is reused, and voids the newest ticket of its chain.
   */
  public Redemption rotate(String purpose, String ticket, Duration ttl, Duration grace) {
    return rotateCall(purpose, ticket, ttl, Objects.requireNonNull(grace)).get();
  }

  /** As {@link #rotate(String, String, Duration, Duration)}, without blocking. */
  public CompletableFuture<Redemption> rotateAsync(
      String purpose, String ticket, Duration ttl, Duration grace) {
    return rotateCall(purpose, ticket, ttl, Objects.requireNonNull(grace)).later();
  }

  private Call<Redemption> rotateCall(
      String purpose, String ticket, Duration ttl, @Nullable Duration grace) {
    return ROTATE.on(store).text(purpose).text(ticket).millis(ttl).optional(grace, Call::millis);
  }

  /**
   * Voids the subject's tickets of one purpose. An unknown subject is no error, so mind the order
   * of the arguments. To void one ticket, redeem it.
   */
  public void revoke(String purpose, String subject) {
    revokeCall(purpose, subject).get();
  }

  /** As {@link #revoke(String, String)}, without blocking. */
  public CompletableFuture<@Nullable Void> revokeAsync(String purpose, String subject) {
    return revokeCall(purpose, subject).later();
  }

  private Call<@Nullable Void> revokeCall(String purpose, String subject) {
    return REVOKE.on(store).text(purpose).text(subject);
  }

  /** Voids the subject's tickets of every purpose. */
  public void revokeAll(String subject) {
    revokeAllCall(subject).get();
  }

  /** As {@link #revokeAll(String)}, without blocking. */
  public CompletableFuture<@Nullable Void> revokeAllAsync(String subject) {
    return revokeAllCall(subject).later();
  }

  private Call<@Nullable Void> revokeAllCall(String subject) {
    return REVOKE_ALL.on(store).text(subject);
  }
}
