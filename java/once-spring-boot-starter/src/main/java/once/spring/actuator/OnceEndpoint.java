package once.spring.actuator;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import once.OnceException;
import once.Outcome;
import once.RequestInfo;
import once.Requests;
import once.UnknownRequests;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.core.log.LogFormatUtils;
import org.springframework.lang.Nullable;

/**
 * Lists and resolves the unknown requests. A wrong verdict can make a payment run twice, so
 * exposing every endpoint is not enough to allow resolving.
 */
@WebEndpoint(id = "once", defaultAccess = Access.READ_ONLY)
public class OnceEndpoint {
  // Boot 3.5 takes a parameter as optional if it has Spring's @Nullable, but not JSpecify's.

  private static final Log log = LogFactory.getLog("once");

  /** A page ends once it has this many requests. */
  private static final int PAGE = 1000;

  private static final int CONFLICT = 409;

  /** An unknown request, as the endpoint lists it. */
  public record Listed(String scope, String key, long fence, String started, String operation) {
    Listed(RequestInfo info) {
      this(info.scope(), info.key(), info.fence(), info.started().toString(), info.note());
    }
  }

  private final Requests requests;

  /** Makes the endpoint for {@code requests}. */
  public OnceEndpoint(Requests requests) {
    this.requests = requests;
  }

  /** Returns a page of {@code requests}, with the next page's {@code cursor} if there is one. */
  @ReadOperation
  public WebEndpointResponse<?> list(@Nullable String cursor) {
    return answer(
        () -> {
          List<Listed> listed = new ArrayList<>();
          String next = Objects.requireNonNullElse(cursor, UnknownRequests.FIRST);
          do {
            UnknownRequests page = requests.listUnknown(next);
            page.requests().forEach(request -> listed.add(new Listed(request)));
            if (page.isLast()) {
              return new WebEndpointResponse<>(Map.of("requests", listed));
            }
            next = page.cursor();
          } while (listed.size() < PAGE);
          return new WebEndpointResponse<>(Map.of("requests", listed, "cursor", next));
        });
  }

  /**
   * States what became of one attempt. The outcome is {@code retry} if it had no effect, or {@code
   * done} if it took effect, and then {@code response} is what its duplicates get.
   */
  @WriteOperation
  public WebEndpointResponse<?> resolve(
      String scope, String key, long fence, String outcome, @Nullable String response) {
    boolean done = outcome.equals("done");
    if (!done && !(outcome.equals("retry") && response == null)) {
      return error(
          WebEndpointResponse.STATUS_BAD_REQUEST,
          "the outcome must be done, or retry with no response");
    }
    byte[] stored = Objects.requireNonNullElse(response, "").getBytes(UTF_8);
    return answer(
        () -> {
          Outcome verdict =
              done
                  ? requests.resolveAsDone(scope, key, fence, stored)
                  : requests.resolveAsRetry(scope, key, fence);
          if (!verdict.won()) {
            return error(CONFLICT, "no unknown request has this scope, key and fence");
          }
          // The key may be an issued token, which a retry makes valid again.
          log.info(
              "Resolved the request of %s with the fence %d as %s"
                  .formatted(LogFormatUtils.formatValue(scope, true), fence, outcome));
          return new WebEndpointResponse<>(WebEndpointResponse.STATUS_NO_CONTENT);
        });
  }

  private static WebEndpointResponse<?> answer(Supplier<WebEndpointResponse<?>> operation) {
    try {
      return operation.get();
    } catch (OnceException e) {
      return error(
          e.code() == OnceException.Code.INVALID_ARGUMENT
              ? WebEndpointResponse.STATUS_BAD_REQUEST
              : WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE,
          e.getMessage());
    }
  }

  private static WebEndpointResponse<?> error(int status, String message) {
    return new WebEndpointResponse<>(Map.of("error", message), status);
  }
}
