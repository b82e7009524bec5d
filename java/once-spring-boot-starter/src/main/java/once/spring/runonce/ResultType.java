package once.spring.runonce;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.util.ClassUtils;

/**
 * What a method returns, and how that is kept for its duplicates. A result is kept as plain text,
 * which a later release can read and an operator can type.
 */
final class ResultType {
  private static final Set<Class<?>> REPLAYABLE =
      Set.of(
          String.class,
          Boolean.class,
          Byte.class,
          Short.class,
          Integer.class,
          Long.class,
          Float.class,
          Double.class,
          BigInteger.class,
          BigDecimal.class,
          UUID.class);

  /** No text has this byte in UTF-8. */
  private static final byte[] NULL = {(byte) 0xff};

  private final boolean future;
  private final Class<?> type;

  /** Throws {@link IllegalArgumentException} if a duplicate could not be given the result. */
  ResultType(Method method, Class<?> beanClass) {
    ResolvableType returned = ResolvableType.forMethodReturnType(method, beanClass);
    future =
        returned.toClass() == CompletableFuture.class
            || returned.toClass() == CompletionStage.class;
    type = (future ? returned.getGeneric(0) : returned).toClass();
    if (!isVoid()
        && !type.isEnum()
        && !REPLAYABLE.contains(ClassUtils.resolvePrimitiveIfNecessary(type))) {
      throw new IllegalArgumentException(
          "a duplicate could not be given its result, a "
              + returned
              + ". It may return void, a String, a number, a boolean, a UUID or an enum, or a"
              + " CompletableFuture of one of those");
    }
  }

  boolean isFuture() {
    return future;
  }

  byte[] encode(@Nullable Object value) {
    if (isVoid()) {
      return new byte[0];
    }
    if (value == null) {
      return NULL;
    }
    return (value instanceof Enum<?> constant ? constant.name() : value.toString()).getBytes(UTF_8);
  }

  /** Throws if {@code stored} is missing, or is not a value of this type. */
  @Nullable Object decode(byte @Nullable [] stored) {
    if (isVoid() || (Arrays.equals(stored, NULL) && !type.isPrimitive())) {
      return null;
    }
    if (stored == null || (stored.length == 0 && type != String.class)) {
      throw new IllegalArgumentException("no result was kept");
    }
    return DefaultConversionService.getSharedInstance().convert(new String(stored, UTF_8), type);
  }

  private boolean isVoid() {
    return type == void.class || type == Void.class;
  }
}
