package once.spring.web;

import java.util.Arrays;
import once.spring.Idempotent;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.scope.ScopedObject;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.BeanClassLoaderAware;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;

/**
 * Puts the guard around each {@link Idempotent} method, inside all advice that might authorize.
 *
 * <p>Any aspect may authorize, and one with no order comes last, so no order of the guard's own
 * would be sure to follow it. This post-processor has no order, and so runs after those that make
 * proxies.
 */
final class IdempotentPostProcessor implements BeanPostProcessor, BeanClassLoaderAware {
  private static final Pointcut GUARDED =
      new AnnotationMatchingPointcut(null, Idempotent.class, true);

  private final HandlerChecks checks;
  private @Nullable ClassLoader classLoader;

  IdempotentPostProcessor(HandlerChecks checks) {
    this.checks = checks;
  }

  static boolean guards(Object bean) {
    return bean instanceof ScopedObject // Its target is a bean too.
        || (innermost(bean) instanceof Advised proxy
            && Arrays.stream(proxy.getAdvisors())
                .anyMatch(each -> each.getAdvice() instanceof Guard));
  }

  @Override
  public void setBeanClassLoader(ClassLoader classLoader) {
    this.classLoader = classLoader;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (!checks.hasGuardedMethods(AopProxyUtils.ultimateTargetClass(bean)) || guards(bean)) {
      return bean;
    }
    if (innermost(bean) instanceof Advised proxy) {
      guard(proxy);
      return bean;
    }
    ProxyFactory factory = new ProxyFactory(bean);
    factory.setProxyTargetClass(true);
    guard(factory);
    return factory.getProxy(classLoader);
  }

  /**
   * Where only a transaction or validation comes last, the store is asked before it. A replay then
   * needs no database, and a duplicate that waits holds no connection.
   */
  private static void guard(Advised proxy) {
    Advisor[] advisors = proxy.getAdvisors();
    int position = advisors.length;
    while (position > 0 && Neutral.is(advisors[position - 1].getAdvice())) {
      position--;
    }
    if (position < advisors.length) {
      proxy.addAdvisor(position, new DefaultPointcutAdvisor(GUARDED, new Guard(false)));
    }
    proxy.addAdvisor(new DefaultPointcutAdvisor(GUARDED, new Guard(true)));
  }

  /** The last of several proxies around one another, or else the bean itself. */
  private static Object innermost(Object bean) {
    return AopProxyUtils.getSingletonTarget(bean) instanceof Advised inner
        ? innermost(inner)
        : bean;
  }

  /** The last one sees whether the method itself is called, and what it throws. */
  private record Guard(boolean last) implements MethodInterceptor {
    @Override
    public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
      RequestAttributes request = RequestContextHolder.getRequestAttributes();
      if (request != null
          && request.getAttribute(Exchange.ATTRIBUTE, RequestAttributes.SCOPE_REQUEST)
              instanceof Exchange exchange) {
        Run run = exchange.admit();
        return last ? run.invoke(invocation) : invocation.proceed();
      }
      throw new IllegalStateException(
          invocation.getMethod()
              + " is @Idempotent, so it runs only as the handler of an HTTP request. Move the code"
              + " that others call to another method.");
    }
  }
}
