package once.spring.web;

import static org.springframework.core.annotation.MergedAnnotations.SearchStrategy.TYPE_HIERARCHY;

import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Flow;
import java.util.stream.Stream;
import once.spring.Idempotent;
import once.spring.OnceConfigurationException;
import once.spring.support.AnnotationChecks;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.KotlinDetector;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.scheduling.annotation.Async;
import org.springframework.stereotype.Controller;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils.MethodFilter;

/**
 * Stops the start if an {@link Idempotent} annotation would not work. An application that has
 * misplaced one may not have Spring MVC at all, so this class knows its annotations only by name.
 */
final class HandlerChecks implements SmartInitializingSingleton {
  private static final String WEB = "org.springframework.web.bind.annotation.";
  private static final String MAPPING = WEB + "RequestMapping";
  private static final List<String> CALLED_BY_SPRING =
      List.of(MAPPING, WEB + "ExceptionHandler", WEB + "InitBinder", WEB + "ModelAttribute");

  private final ConfigurableListableBeanFactory beans;
  private final boolean reactive;
  private final Map<Class<?>, Boolean> checked = new ConcurrentHashMap<>();

  HandlerChecks(ConfigurableListableBeanFactory beans, boolean reactive) {
    this.beans = beans;
    this.reactive = reactive;
  }

  /** Whether HTTP lets a request with this method have no effect. No guarded handler gets one. */
  static boolean isSafe(String method) {
    return switch (method) {
      case "GET", "HEAD", "OPTIONS", "TRACE" -> true;
      default -> false;
    };
  }

  /** This reaches lazy and prototype beans, which have not been made yet. */
  @Override
  public void afterSingletonsInstantiated() {
    for (String name : beans.getBeanNamesForType(Object.class, true, false)) {
      Class<?> type = AutoProxyUtils.determineTargetClass(beans, name);
      if (type != null) {
        hasGuardedMethods(type);
      }
    }
  }

  /** Throws {@link OnceConfigurationException} if one of them is misplaced. */
  boolean hasGuardedMethods(Class<?> beanClass) {
    return checked.computeIfAbsent(ClassUtils.getUserClass(beanClass), this::check);
  }

  Attributes attributesOf(Idempotent annotation) {
    return Attributes.of(
        annotation, text -> Objects.requireNonNullElse(beans.resolveEmbeddedValue(text), ""));
  }

  private boolean check(Class<?> type) {
    if (AnnotatedElementUtils.hasAnnotation(type, Idempotent.class)) {
      throw new OnceConfigurationException(
          "@Idempotent cannot guard the whole class " + type.getName() + ".",
          "Put the annotation on each method.");
    }
    // A generated client, such as Feign's, may share its interface with a controller.
    boolean client = type.isInterface() || Proxy.isProxyClass(type);
    List<Method> guarded =
        AnnotationChecks.methodsWith(Idempotent.class, type).stream()
            .filter(method -> !(client && annotation(method, MAPPING).isPresent()))
            .toList();
    for (Method method : guarded) {
      try {
        checkHandler(method, type);
        checkProxyable(type);
      } catch (IllegalArgumentException e) {
        throw new OnceConfigurationException(
            "@Idempotent cannot guard %s.%s: %s."
                .formatted(type.getName(), method.getName(), e.getMessage()),
            "Correct the method or its annotation.",
            e);
      }
    }
    return !guarded.isEmpty();
  }

  private void checkHandler(Method method, Class<?> type) {
    Assert.isTrue(
        annotation(method, MAPPING).isPresent()
            && AnnotatedElementUtils.hasAnnotation(type, Controller.class),
        "it is not a mapped method of a @Controller. For any other method, use @RunOnce");
    Assert.isTrue(!reactive, "the application uses WebFlux, and not Spring MVC");
    List<String> verbs =
        Stream.of(annotation(type, MAPPING), annotation(method, MAPPING))
            .filter(MergedAnnotation::isPresent)
            .flatMap(mapping -> Arrays.stream(mapping.getValue("method", Object[].class).get()))
            .map(Object::toString)
            .toList();
    Assert.isTrue(
        !verbs.isEmpty() && verbs.stream().noneMatch(HandlerChecks::isSafe),
        "it takes GET or another safe method. Map it only to POST, PUT, PATCH or DELETE");
    Assert.isTrue(
        !isReactive(ResolvableType.forMethodReturnType(method, type))
            && !KotlinDetector.isSuspendingFunction(method),
        "it is reactive. Return a value, a CompletableFuture or a DeferredResult");
    Assert.isTrue(
        !AnnotatedElementUtils.hasAnnotation(method, Async.class)
            && !AnnotatedElementUtils.hasAnnotation(type, Async.class),
        "it is @Async. Put the asynchronous part in another bean, and return its future");
    attributesOf(
        Objects.requireNonNull(
            AnnotatedElementUtils.findMergedAnnotation(method, Idempotent.class)));
  }

  private static boolean isReactive(ResolvableType type) {
    Class<?> raw = type.toClass();
    if (raw.getName().equals("org.springframework.http.ResponseEntity")) {
      return isReactive(type.getGeneric(0));
    }
    return Flow.Publisher.class.isAssignableFrom(raw)
        || (!CompletionStage.class.isAssignableFrom(raw)
            && ReactiveAdapterRegistry.getSharedInstance().getAdapter(raw) != null);
  }

  /** A method that a proxy cannot override runs on the proxy itself, whose fields are all null. */
  private static void checkProxyable(Class<?> type) {
    Assert.isTrue(!Modifier.isFinal(type.getModifiers()), "Spring cannot proxy a final class");
    MethodFilter calledBySpring =
        method -> CALLED_BY_SPRING.stream().anyMatch(name -> annotation(method, name).isPresent());
    for (Method method : MethodIntrospector.selectMethods(type, calledBySpring)) {
      boolean needsProxy =
          !Modifier.isStatic(method.getModifiers())
              || AnnotatedElementUtils.hasAnnotation(method, Idempotent.class);
      Optional<String> obstacle = AnnotationChecks.obstacleToProxy(method, type);
      if (needsProxy && obstacle.isPresent()) {
        throw new IllegalArgumentException(
            "the controller needs a proxy, and Spring cannot intercept its %s method %s"
                .formatted(obstacle.get(), method.getName()));
      }
    }
  }

  private static MergedAnnotation<?> annotation(AnnotatedElement element, String name) {
    return MergedAnnotations.from(element, TYPE_HIERARCHY).get(name);
  }
}
