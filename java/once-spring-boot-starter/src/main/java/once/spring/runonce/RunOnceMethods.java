package once.spring.runonce;

import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import once.spring.OnceConfigurationException;
import once.spring.RunOnce;
import once.spring.support.AnnotationChecks;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.MethodClassKey;
import org.springframework.core.PriorityOrdered;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Finds the {@link RunOnce} methods of all beans, and stops the start if one would not work. */
final class RunOnceMethods
    implements BeanPostProcessor, PriorityOrdered, SmartInitializingSingleton {
  private final ConfigurableListableBeanFactory beans;
  private final Environment environment;
  private final Map<MethodClassKey, RunOnceMethod> byMethod = new ConcurrentHashMap<>();
  private final Map<Class<?>, List<RunOnceMethod>> byClass = new ConcurrentHashMap<>();

  /** The beans with such methods that Spring itself has made. A test's mock is not among them. */
  private final Set<String> made = ConcurrentHashMap.newKeySet();

  RunOnceMethods(ConfigurableListableBeanFactory beans, Environment environment) {
    this.beans = beans;
    this.environment = environment;
  }

  RunOnceMethod get(Method method, Class<?> beanClass) {
    return byMethod.computeIfAbsent(
        new MethodClassKey(method, beanClass),
        unused -> {
          Class<?> type = ClassUtils.getUserClass(beanClass);
          return RunOnceMethod.of(
              AopUtils.getMostSpecificMethod(method, type),
              type,
              environment::resolveRequiredPlaceholders);
        });
  }

  @Override
  public int getOrder() {
    return LOWEST_PRECEDENCE;
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    if (!methodsOf(AopUtils.getTargetClass(bean)).isEmpty()) {
      made.add(name);
    }
    return bean;
  }

  /** This also reaches lazy and prototype beans, which have not been made yet. */
  @Override
  public void afterSingletonsInstantiated() {
    Map<String, String> beanByName = new HashMap<>();
    for (String bean : beans.getBeanNamesForType(Object.class, true, false)) {
      Class<?> type = AutoProxyUtils.determineTargetClass(beans, bean);
      if (type == null || ScopedProxyUtils.isScopedTarget(bean)) {
        continue;
      }
      for (RunOnceMethod method : methodsOf(type)) {
        if (!method.named() && beanByName.put(method.name(), bean) != null) {
          throw new OnceConfigurationException(
              "Two @RunOnce methods are both called %s, so each would skip the other's keys."
                  .formatted(method.name()),
              "Give each overload its own name in the annotation. For several beans of one class,"
                  + " give a name, and put what tells them apart in the key, as in #root.channel.");
        }
      }
    }
    made.forEach(this::checkIntercepted);
  }

  private void checkIntercepted(String name) {
    Object bean = beans.getSingleton(name);
    if (bean != null && RunOnceInterceptor.proxyIn(bean) == null) {
      throw new OnceConfigurationException(
          "The @RunOnce methods of the bean '" + name + "' would not be intercepted.",
          "Spring made it before it could make proxies. If a BeanPostProcessor or an advisor needs"
              + " it, inject it there with @Lazy.");
    }
  }

  private List<RunOnceMethod> methodsOf(Class<?> beanClass) {
    return byClass.computeIfAbsent(
        ClassUtils.getUserClass(beanClass),
        type ->
            AnnotationChecks.methodsWith(RunOnce.class, type).stream()
                .map(method -> get(method, type))
                .toList());
  }
}
