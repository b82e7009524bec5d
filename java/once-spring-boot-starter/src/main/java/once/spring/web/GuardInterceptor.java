package once.spring.web;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import once.http.Idempotency;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerInterceptor;

/** Starts the exchange of a request whose handler is guarded. The store is not asked yet. */
final class GuardInterceptor implements HandlerInterceptor {
  private final Routes routes;
  private final int maxRequestBytes;

  GuardInterceptor(Routes routes, int maxRequestBytes) {
    this.routes = routes;
    this.maxRequestBytes = maxRequestBytes;
  }

  @Override
  public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler)
      throws IOException, ServletException {
    if (HandlerChecks.isSafe(request.getMethod()) || !(handler instanceof HandlerMethod method)) {
      return true;
    }
    Route route = routes.of(method);
    if (route == null || Exchange.of(request) != null) {
      return true;
    }
    RereadableRequest wrapper = RereadableRequest.within(request);
    if (wrapper == null) {
      throw new IllegalStateException(
          method
              + " is @Idempotent, but the filter that records its response has not run. With"
              + " MockMvc, use @AutoConfigureMockMvc or @WebMvcTest, and leave addFilters on.");
    }
    Payload payload = Payload.read(request, maxRequestBytes);
    if (payload == null) {
      RecordingResponse.send(Idempotency.tooLarge(), response);
      return false;
    }
    wrapper.setBody(payload.body());
    request.setAttribute(
        Exchange.ATTRIBUTE, new Exchange(route, request, payload, wrapper.response()));
    return true;
  }
}
