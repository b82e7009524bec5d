package once.spring.web;

import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/**
 * One of the first filters. It records the responses that are made after the servlet has returned:
 * by a filter that catches the handler's exception, as Spring Security's does, or by an error page.
 */
final class OuterFilter implements Filter {
  private static final String MOCK_MVC =
      "org.springframework.test.web.servlet.MockMvc.MVC_RESULT_ATTRIBUTE";

  private final boolean hasErrorPage;

  /** Without an error page, as always in MockMvc, an error is recorded with no body. */
  OuterFilter(boolean hasErrorPage) {
    this.hasErrorPage = hasErrorPage;
  }

  @Override
  public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
      throws IOException, ServletException {
    DispatcherType dispatch = request.getDispatcherType();
    if (dispatch == DispatcherType.REQUEST) {
      if (HandlerChecks.isSafe(((HttpServletRequest) request).getMethod())) {
        chain.doFilter(request, response);
      } else {
        serve(request, wrap(response), chain, hasErrorPage);
      }
      return;
    }
    Exchange exchange = Exchange.of(request);
    if (exchange != null && exchange.claimErrorPage()) {
      RecordingResponse page = wrap(response);
      exchange.recordFrom(page);
      serve(request, page, chain, false);
    } else if (dispatch == DispatcherType.ASYNC) {
      serve(request, response, chain, hasErrorPage);
    } else {
      chain.doFilter(request, response);
    }
  }

  private static RecordingResponse wrap(ServletResponse response) {
    return new RecordingResponse((HttpServletResponse) response, OuterFilter.class);
  }

  private static void serve(
      ServletRequest request, ServletResponse response, FilterChain chain, boolean pageMayFollow)
      throws IOException, ServletException {
    boolean threw = true;
    try {
      chain.doFilter(request, response);
      threw = false;
    } finally {
      Exchange exchange = Exchange.of(request);
      if (exchange != null) {
        exchange.afterFilters(threw, pageMayFollow && request.getAttribute(MOCK_MVC) == null);
      }
    }
  }
}
