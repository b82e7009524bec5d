package once.spring.web;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import once.http.Response;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.core.PriorityOrdered;
import org.springframework.validation.BindException;
import org.springframework.validation.method.MethodValidationResult;
import org.springframework.web.bind.MissingRequestValueException;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.support.HandlerMethodArgumentResolver;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;

/**
 * Sees each exception of a guarded request before the application's handlers do. It keeps a refusal
 * from them, and lets the other exceptions pass.
 */
final class ExceptionWatcher implements HandlerExceptionResolver, PriorityOrdered {
  private final ObjectProvider<RequestMappingHandlerAdapter> adapters;

  ExceptionWatcher(ObjectProvider<RequestMappingHandlerAdapter> adapters) {
    this.adapters = adapters;
  }

  @Override
  public int getOrder() {
    return HIGHEST_PRECEDENCE;
  }

  @Override
  public @Nullable ModelAndView resolveException(
      HttpServletRequest request,
      HttpServletResponse response,
      @Nullable Object handler,
      Exception exception) {
    Exchange exchange = Exchange.of(request);
    if (exchange == null) {
      return null;
    }
    Run run = exchange.run();
    run.setThrew(true);
    // A retry may be invalid only because the first request succeeded, as when a name is now taken.
    // It still gets the first response, unless that could skip some authorization.
    if (!run.hasBegun()
        && dependsOnState(exception)
        && handler instanceof HandlerMethod method
        && nothingMoreAuthorizes(method)) {
      exchange.begin();
    }
    Response refusal = exchange.refusal();
    if (refusal == null) {
      return null;
    }
    response.setStatus(refusal.status()); // For the interceptors. The exchange sends the rest.
    return new ModelAndView();
  }

  private static boolean dependsOnState(Exception exception) {
    return exception instanceof BindException
        || exception instanceof MethodValidationResult
        || exception.getClass().getName().equals("jakarta.validation.ConstraintViolationException")
        || (exception instanceof MissingRequestValueException missing
            && missing.isMissingAfterConversion());
  }

  private boolean nothingMoreAuthorizes(HandlerMethod handler) {
    Stream<HandlerMethodArgumentResolver> resolvers =
        adapters.stream()
            .flatMap(adapter -> Stream.ofNullable(adapter.getCustomArgumentResolvers()))
            .flatMap(List::stream)
            .filter(
                resolver ->
                    Arrays.stream(handler.getMethodParameters())
                        .anyMatch(resolver::supportsParameter));
    return handler.getBean() instanceof Advised proxy
        && AopProxyUtils.getSingletonTarget(proxy) != null
        && !(AopProxyUtils.getSingletonTarget(proxy) instanceof Advised)
        && Arrays.stream(proxy.getAdvisors()).allMatch(advisor -> Neutral.is(advisor.getAdvice()))
        && resolvers.allMatch(Neutral::is);
  }
}
