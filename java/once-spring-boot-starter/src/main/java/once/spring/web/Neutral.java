package once.spring.web;

import java.util.List;

/** The advice and the argument resolvers that are known to make no decision about who may call. */
final class Neutral {
  private static final List<String> PREFIXES =
      List.of(
          AttemptResolver.class.getName(),
          IdempotentPostProcessor.class.getName(),
          "org.springframework.aop.interceptor.ExposeInvocationInterceptor",
          "org.springframework.data.web.",
          "org.springframework.security.web.method.annotation.",
          "org.springframework.transaction.",
          "org.springframework.validation.");

  private Neutral() {}

  static boolean is(Object code) {
    return PREFIXES.stream().anyMatch(code.getClass().getName()::startsWith);
  }
}
