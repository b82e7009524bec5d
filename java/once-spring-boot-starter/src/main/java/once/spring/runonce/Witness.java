package once.spring.runonce;

import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.beans.factory.config.SmartInstantiationAwareBeanPostProcessor;

/**
 * Sees how a guarded method itself ends, inside its transaction and its retries. The exception of a
 * commit, or of a second try, says nothing about the work that came before it, whatever its type.
 *
 * <p>A transaction's advice has the last order, so no advisor would be sure to follow it. This
 * post-processor has no order, and so runs after those that make proxies.
 */
final class Witness implements SmartInstantiationAwareBeanPostProcessor, MethodInterceptor {
  private static final String CALL = Witness.class.getName();

  /** Has {@code call} told of each time that the invocation reaches the method. */
  static void watch(MethodInvocation invocation, Call call) {
    ((ProxyMethodInvocation) invocation).setUserAttribute(CALL, call);
  }

  /** A bean in a circular reference gets its proxy here, and not after its initialization. */
  @Override
  public Object getEarlyBeanReference(Object bean, String name) {
    return postProcessAfterInitialization(bean, name);
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    Advised proxy = RunOnceInterceptor.proxyIn(bean);
    if (proxy != null && proxy.indexOf(this) < 0) {
      proxy.addAdvisor(new DefaultPointcutAdvisor(RunOnceInterceptor.GUARDED, this));
    }
    return bean;
  }

  @Override
  public @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
    Throwable failure = null;
    try {
      return invocation.proceed();
    } catch (Throwable e) {
      failure = e;
      throw e;
    } finally {
      if (((ProxyMethodInvocation) invocation).getUserAttribute(CALL) instanceof Call call) {
        call.methodEnded(failure);
      }
    }
  }
}
