package once.spring.web;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import once.http.Idempotency;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.core.PriorityOrdered;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerAdapter;
import org.springframework.web.servlet.ModelAndView;

/**
 * Starts the exchange of a request whose handler is guarded, and hands the request to Spring's own
 * adapter. It reads the body after every filter and interceptor, so it sees what the handler would,
 * and reads nothing of a request that they refuse.
 */
final class GuardAdapter implements HandlerAdapter, PriorityOrdered {
  private final Routes routes;
  private final int maxRequestBytes;
  private final Supplier<List<HandlerAdapter>> others;

  GuardAdapter(Routes routes, int maxRequestBytes, ObjectProvider<HandlerAdapter> adapters) {
    this.routes = routes;
    this.maxRequestBytes = maxRequestBytes;
    this.others =
        SingletonSupplier.of(() -> adapters.orderedStream().filter(each -> each != this).toList());
  }

  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  @Override
  public boolean supports(Object handler) {
    return handler instanceof HandlerMethod method && routes.of(method) != null;
  }

  @Override
  public @Nullable ModelAndView handle(
      HttpServletRequest request, HttpServletResponse response, Object handler) throws Exception {
    if (Exchange.of(request) != null) {
      return delegate(request, response, handler); // An asynchronous dispatch, or a forward.
    }
    RecordingResponse recording = RecordingResponse.ofInnerFilter(response);
    if (recording == null) {
      throw new IllegalStateException(
          handler
              + " is @Idempotent, but the filter that records its response has not run. With"
              + " MockMvc, use @AutoConfigureMockMvc or @WebMvcTest, and leave addFilters on.");
    }
    Payload payload = Payload.read(request, maxRequestBytes);
    if (payload == null) {
      RecordingResponse.send(Idempotency.tooLarge(), response);
      return null;
    }
    Route route = Objects.requireNonNull(routes.of((HandlerMethod) handler));
    request.setAttribute(Exchange.ATTRIBUTE, new Exchange(route, request, payload, recording));
    return delegate(request, response, handler);
  }

  /** Spring 6 asks this only of a GET, and Spring 7 has no such method. */
  @Override
  @SuppressWarnings("deprecation")
  public long getLastModified(HttpServletRequest request, Object handler) {
    return -1;
  }

  private @Nullable ModelAndView delegate(
      HttpServletRequest request, HttpServletResponse response, Object handler) throws Exception {
    for (HandlerAdapter adapter : others.get()) {
      if (adapter.supports(handler)) {
        return adapter.handle(request, response, handler);
      }
    }
    throw new IllegalStateException("Spring MVC has no adapter for " + handler);
  }
}
