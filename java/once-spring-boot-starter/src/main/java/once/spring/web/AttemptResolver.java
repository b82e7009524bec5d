package once.spring.web;

import once.spring.Attempt;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.web.bind.support.WebDataBinderFactory;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.method.support.HandlerMethodArgumentResolver;
import org.springframework.web.method.support.ModelAndViewContainer;

/** Gives a handler, or an exception handler, its {@link Attempt}. */
final class AttemptResolver implements HandlerMethodArgumentResolver {
  @Override
  public boolean supportsParameter(MethodParameter parameter) {
    return parameter.getParameterType() == Attempt.class;
  }

  @Override
  public Attempt resolveArgument(
      MethodParameter parameter,
      @Nullable ModelAndViewContainer container,
      NativeWebRequest request,
      @Nullable WebDataBinderFactory binders) {
    if (request.getAttribute(Exchange.ATTRIBUTE, RequestAttributes.SCOPE_REQUEST)
        instanceof Exchange exchange) {
      return exchange.run();
    }
    throw new IllegalStateException(
        parameter.getExecutable() + " takes an Attempt, but the handler is not @Idempotent");
  }
}
