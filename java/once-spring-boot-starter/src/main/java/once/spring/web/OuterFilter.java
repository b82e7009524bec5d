package once.spring.web;

import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletRequestEvent;
import jakarta.servlet.ServletRequestListener;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/**
 * One of the first filters. It records the responses that are made after the servlet has returned:
 * by a filter that catches the handler's exception, as Spring Security's does, or by an error page.
 */
final class OuterFilter implements Filter {
  private static final String IN_CONTAINER = OuterFilter.class.getName() + ".IN_CONTAINER";

  @Override
  public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
      throws IOException, ServletException {
    DispatcherType dispatch = request.getDispatcherType();
    if (dispatch == DispatcherType.REQUEST) {
      if (HandlerChecks.isSafe(((HttpServletRequest) request).getMethod())) {
        chain.doFilter(request, response);
      } else {
        serve(request, wrap(response), chain, true);
      }
      return;
    }
    Exchange exchange = Exchange.of(request);
    if (exchange != null && exchange.awaitsErrorPage()) {
      RecordingResponse page = wrap(response);
      exchange.recordErrorPage(page);
      serve(request, page, chain, false);
    } else if (dispatch == DispatcherType.ASYNC) {
      serve(request, response, chain, true);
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
        exchange.afterFilters(threw, pageMayFollow && request.getAttribute(IN_CONTAINER) != null);
      }
    }
  }

  /**
   * Ends an exchange whose error page never came. MockMvc has neither listeners nor error pages, so
   * an exchange waits for a page only if this listener has seen its request.
   */
  static final class LastResort implements ServletRequestListener {
    @Override
    public void requestInitialized(ServletRequestEvent event) {
      if (event.getServletRequest() instanceof HttpServletRequest request
          && !HandlerChecks.isSafe(request.getMethod())) {
        request.setAttribute(IN_CONTAINER, true);
      }
    }

    @Override
    public void requestDestroyed(ServletRequestEvent event) {
      Exchange exchange = Exchange.of(event.getServletRequest());
      if (exchange != null) {
        exchange.afterRequest();
      }
    }
  }
}
