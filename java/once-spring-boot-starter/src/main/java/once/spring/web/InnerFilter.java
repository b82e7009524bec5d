package once.spring.web;

import jakarta.servlet.DispatcherType;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/**
 * The last filter before the servlet. It sees the response before other filters compress or sign
 * it, so they treat a replay like any other response.
 *
 * <p>Which handler will run is not yet known here. So the wrappers do nothing until {@link
 * GuardAdapter} has found a guarded one.
 */
final class InnerFilter extends HttpFilter {
  private static final long serialVersionUID = 1;

  @Override
  protected void doFilter(
      HttpServletRequest request, HttpServletResponse response, FilterChain chain)
      throws IOException, ServletException {
    if (HandlerChecks.isSafe(request.getMethod())) {
      chain.doFilter(request, response);
    } else if (request.getDispatcherType() == DispatcherType.ASYNC) {
      Exchange exchange = Exchange.of(request);
      if (exchange != null) {
        exchange.resume();
      }
      serve(request, response, chain);
    } else if (RecordingResponse.ofInnerFilter(response) != null) {
      // A forward. The container closes the response when it returns, so the exchange ends here.
      serve(request, response, chain);
    } else {
      RecordingResponse recording = new RecordingResponse(response, InnerFilter.class);
      serve(new RereadableRequest(request, recording), recording, chain);
    }
  }

  private static void serve(
      HttpServletRequest request, HttpServletResponse response, FilterChain chain)
      throws IOException, ServletException {
    boolean threw = true;
    try {
      chain.doFilter(request, response);
      threw = false;
    } finally {
      Exchange exchange = Exchange.of(request);
      if (exchange != null) {
        exchange.afterServlet(threw);
      }
    }
  }
}
