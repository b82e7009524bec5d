package once.spring.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.HttpServletRequest;
import java.time.Duration;
import once.Store;
import once.http.Idempotency;
import once.http.Policy;
import once.http.Response;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.server.ResponseStatusException;

/**
 * Issues the tokens that {@code @Idempotent(issued = true)} asks for, for a page to put in its
 * form. Send that page with {@code Cache-Control: no-store}.
 *
 * <pre>{@code
 * <input type="hidden" name="idempotentToken" th:value="${@idempotentTokens.issue()}">
 * }</pre>
 */
public final class IdempotentTokens {
  private final Idempotency idempotency;
  private final Callers callers;

  IdempotentTokens(Store store, Duration ttl, Callers callers) {
    this.idempotency =
        new Idempotency(store, Policy.issuedTokens().withTokenTtl(ttl).withOnFailure(Routes::log));
    this.callers = callers;
  }

  /**
   * Issues a token to the caller of the current request. It lasts for {@code once.token-ttl}.
   *
   * @return the token
   * @throws ResponseStatusException with 403 if the request has no caller, or with 503 if the store
   *     has failed or is full
   */
  public String issue() {
    var current = (ServletRequestAttributes) RequestContextHolder.currentRequestAttributes();
    Response response = respondTo(current.getRequest());
    if (response.status() != HttpStatus.OK.value()) {
      throw new ResponseStatusException(
          HttpStatusCode.valueOf(response.status()), "No token could be issued.");
    }
    return new String(response.body(), UTF_8);
  }

  Response respondTo(HttpServletRequest request) {
    return idempotency.issue(callers.toIssueTo(request));
  }
}
