package once.spring.runonce;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import once.spring.OnceConfigurationException;
import once.spring.RunOnce;
import once.spring.support.AnnotationChecks;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;

/** A method's {@link RunOnce} annotation, parsed and checked. */
record RunOnceMethod(
    String name,
    boolean named,
    KeyExpression key,
    ResultType result,
    List<Class<? extends Throwable>> nothingHappened,
    Duration lease,
    Duration keep,
    Duration waitFor) {

  /** Throws {@link OnceConfigurationException} if the annotation could not work. */
  static RunOnceMethod of(Method method, Class<?> beanClass, UnaryOperator<String> placeholders) {
    RunOnce annotation =
        Objects.requireNonNull(AnnotatedElementUtils.findMergedAnnotation(method, RunOnce.class));
    String fullName = beanClass.getName() + "." + method.getName();
    try {
      checkInterceptable(method, beanClass);
      String name = placeholders.apply(annotation.name());
      boolean named = !name.isBlank();
      Assert.isTrue(
          named || beanClass.getCanonicalName() != null,
          "its class has no lasting name, so the annotation needs a name");
      return new RunOnceMethod(
          named ? name : fullName,
          named,
          new KeyExpression(annotation.key(), method),
          new ResultType(method, beanClass),
          List.of(annotation.nothingHappened()),
          AnnotationChecks.lifetime("lease", placeholders.apply(annotation.lease())),
          AnnotationChecks.lifetime("keep", placeholders.apply(annotation.keep())),
          AnnotationChecks.waitFor(placeholders.apply(annotation.waitFor())));
    } catch (IllegalArgumentException e) {
      throw new OnceConfigurationException(
          "@RunOnce cannot guard " + fullName + ": " + e.getMessage() + ".",
          "Correct the method or its annotation.",
          e);
    }
  }

  String scope() {
    return RunOnce.SCOPE_PREFIX + name;
  }

  boolean meansNothingHappened(Throwable failure) {
    return nothingHappened.stream().anyMatch(type -> type.isInstance(failure));
  }

  private static void checkInterceptable(Method method, Class<?> beanClass) {
    Optional<String> obstacle = AnnotationChecks.obstacleToProxy(method, beanClass);
    Assert.isTrue(
        obstacle.isEmpty(), () -> "Spring cannot intercept this " + obstacle.get() + " method");
    Assert.isTrue(!Modifier.isFinal(beanClass.getModifiers()), "Spring cannot proxy a final class");
    Assert.isTrue(
        !isLifecycleCallback(method, beanClass),
        "Spring calls it without a proxy when it makes or destroys the bean. For work at the start,"
            + " listen for ApplicationReadyEvent");
  }

  private static boolean isLifecycleCallback(Method method, Class<?> beanClass) {
    MergedAnnotations annotations = MergedAnnotations.from(method);
    return annotations.isPresent("jakarta.annotation.PostConstruct")
        || annotations.isPresent("jakarta.annotation.PreDestroy")
        || Stream.of(InitializingBean.class, DisposableBean.class)
            .anyMatch(
                type -> type.isAssignableFrom(beanClass) && ClassUtils.hasMethod(type, method));
  }
}
