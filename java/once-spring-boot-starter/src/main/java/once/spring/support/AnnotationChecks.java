package once.spring.support;

import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.Assert;
import org.springframework.util.ReflectionUtils.MethodFilter;

/** What both annotations check at the start. The properties share some of the checks. */
public final class AnnotationChecks {
  /** The longest that anything may last. */
  public static final Duration LONGEST = Duration.ofDays(36_500);

  private AnnotationChecks() {}

  /** Returns the methods of a bean's class that have the annotation, private ones included. */
  public static Set<Method> methodsWith(Class<? extends Annotation> annotation, Class<?> type) {
    String name = type.getName();
    boolean framework =
        name.startsWith("org.springframework.") && !name.startsWith("org.springframework.samples.");
    if (framework || name.startsWith("java.")) {
      return Set.of();
    }
    MethodFilter annotated = method -> AnnotatedElementUtils.hasAnnotation(method, annotation);
    return MethodIntrospector.selectMethods(type, annotated);
  }

  /** Returns what keeps a proxy of {@code type} from overriding the method, such as "private". */
  public static Optional<String> obstacleToProxy(Method method, Class<?> type) {
    int modifiers = method.getModifiers();
    int barred = modifiers & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL);
    if (barred != 0) {
      return Optional.of(Modifier.toString(barred));
    }
    boolean visible =
        Modifier.isPublic(modifiers)
            || Modifier.isProtected(modifiers)
            || method.getDeclaringClass().getPackageName().equals(type.getPackageName());
    return visible ? Optional.empty() : Optional.of("inherited package-private");
  }

  /** Returns whether the text can name both a header and a form's field. */
  public static boolean isHeaderName(String text) {
    return text.matches("[\\w.-]+");
  }

  /** Parses a lease or a keep. It throws {@link IllegalArgumentException} for a bad one. */
  public static Duration lifetime(String attribute, String text) {
    return duration(attribute, text, Duration.ofMillis(1), LONGEST);
  }

  /** Parses a duplicate's wait. It throws {@link IllegalArgumentException} for a bad one. */
  public static Duration waitFor(String text) {
    return duration("waitFor", text, Duration.ZERO, Duration.ofDays(1));
  }

  private static Duration duration(String attribute, String text, Duration least, Duration most) {
    Duration duration = DurationStyle.detectAndParse(text);
    Assert.isTrue(
        duration.compareTo(least) >= 0 && duration.compareTo(most) <= 0,
        "its %s is not from %dms to %dd".formatted(attribute, least.toMillis(), most.toDays()));
    return duration;
  }
}
