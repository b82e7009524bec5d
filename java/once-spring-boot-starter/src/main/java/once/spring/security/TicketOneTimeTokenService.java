package once.spring.security;

import java.time.Duration;
import java.time.Instant;
import once.OnceException;
import once.Redemption;
import once.TicketInfo;
import once.TicketOptions;
import once.Tickets;
import org.jspecify.annotations.Nullable;
import org.springframework.security.authentication.InternalAuthenticationServiceException;
import org.springframework.security.authentication.ott.DefaultOneTimeToken;
import org.springframework.security.authentication.ott.GenerateOneTimeTokenRequest;
import org.springframework.security.authentication.ott.OneTimeToken;
import org.springframework.security.authentication.ott.OneTimeTokenAuthenticationToken;
import org.springframework.security.authentication.ott.OneTimeTokenService;

/**
 * Keeps Spring Security's one-time tokens as tickets, whose subject is the username.
 *
 * <p>A new token leaves the user's earlier ones valid. Anyone may ask for a link in another's name,
 * and could otherwise keep that user from signing in.
 */
public final class TicketOneTimeTokenService implements OneTimeTokenService {
  /** The purpose of the tickets, for {@link Tickets#revoke} and {@link Tickets#peek}. */
  public static final String PURPOSE = "one-time-token";

  private final Tickets tickets;

  /** Makes a service that keeps its tokens in {@code tickets}. */
  public TicketOneTimeTokenService(Tickets tickets) {
    this.tickets = tickets;
  }

  @Override
  public OneTimeToken generate(GenerateOneTimeTokenRequest request) {
    Duration ttl = request.getExpiresIn();
    Instant expiry = Instant.now().plus(ttl);
    TicketOptions options = TicketOptions.defaults().withPayload(expiry.toString());
    String ticket = tickets.issue(PURPOSE, request.getUsername(), ttl, options);
    return new DefaultOneTimeToken(ticket, request.getUsername(), expiry);
  }

  @Override
  public @Nullable OneTimeToken consume(OneTimeTokenAuthenticationToken presented) {
    String ticket = presented.getTokenValue();
    if (ticket == null) {
      return null;
    }
    Redemption redemption;
    try {
      redemption = tickets.redeem(PURPOSE, ticket);
    } catch (OnceException e) {
      // The one kind of failed sign-in that Spring Security logs as an error.
      throw new InternalAuthenticationServiceException("The token could not be checked", e);
    }
    if (!redemption.won()) {
      return null;
    }
    TicketInfo info = redemption.value();
    return new DefaultOneTimeToken(ticket, info.subject(), Instant.parse(info.payloadText()));
  }
}
