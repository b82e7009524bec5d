package once.spring.web;

import jakarta.servlet.http.HttpServletRequest;
import org.jspecify.annotations.Nullable;

/**
 * A bean that says who is calling. Each caller has its own keys and tokens, and is never shown the
 * response of another. Without this bean, the caller is the name of the request's {@code
 * Principal}, or else its existing HTTP session.
 *
 * <pre>{@code
 * @Bean
 * CallerResolver tenant() {
 *   return request -> (String) request.getAttribute("verifiedTenant");
 * }
 * }</pre>
 */
@FunctionalInterface
public interface CallerResolver {
  /**
   * Names the caller, once the filters and interceptors have run. The name is stored and logged, so
   * it must not be a secret. Never return an identity that the client merely claims.
   *
   * @param request the request
   * @return a name of up to 4 KiB, or null to refuse the request with 403
   */
  @Nullable String callerOf(HttpServletRequest request);
}
