package once.spring.web;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import once.Store;
import once.http.Failure;
import once.http.Idempotency;
import once.http.Policy;
import once.spring.Idempotent;
import once.spring.autoconfigure.OnceProperties;
import once.spring.support.UnknownRequests;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.web.method.HandlerMethod;

/** The route of each guarded handler, made from its annotation and the properties. */
final class Routes {
  private static final Log LOG = LogFactory.getLog(Routes.class);

  private final Store store;
  private final OnceProperties.Http defaults;
  private final HandlerChecks checks;
  private final Callers callers;
  private final Supplier<UnknownRequests> unknownRequests;
  private final Map<Method, Optional<Route>> byMethod = new ConcurrentHashMap<>();

  Routes(
      Store store,
      OnceProperties.Http defaults,
      HandlerChecks checks,
      Callers callers,
      Supplier<UnknownRequests> unknownRequests) {
    this.store = store;
    this.defaults = defaults;
    this.checks = checks;
    this.callers = callers;
    this.unknownRequests = unknownRequests;
  }

  /** The client sees a failure of the store only as a 503, or not at all. */
  static void log(Failure failure) {
    LOG.error("once " + failure.line());
  }

  /** Returns null if the handler is not guarded. */
  @Nullable Route of(HandlerMethod handler) {
    Optional<Route> route = byMethod.get(handler.getMethod());
    if (route == null) {
      // Making a route may wait for beans, which is no job for `computeIfAbsent`.
      route =
          Optional.ofNullable(handler.getMethodAnnotation(Idempotent.class))
              .map(annotation -> make(handler, annotation));
      byMethod.putIfAbsent(handler.getMethod(), route);
    }
    return route.orElse(null);
  }

  private Route make(HandlerMethod handler, Idempotent annotation) {
    if (!IdempotentPostProcessor.guards(handler.getBean())) {
      throw new IllegalStateException(
          handler + " is @Idempotent, but its controller is not a bean that Spring could proxy.");
    }
    Attributes attributes = checks.attributesOf(annotation);
    int maxResponseBytes = (int) defaults.getMaxResponseSize().toBytes();
    Policy policy =
        (annotation.issued() ? Policy.issuedTokens() : Policy.keys())
            .withLease(attributes.lease().orElse(defaults.getLease()))
            .withRenew(true)
            .withKeep(attributes.keep().orElse(defaults.getKeep()))
            .withMaxBodyBytes(maxResponseBytes)
            .withAlsoReplayed(defaults.getReplayedHeaders())
            .withOnFailure(Routes::log);
    if (attributes.waitFor().isPresent()) {
      policy = policy.withWait(attributes.waitFor().get());
    }
    if (!attributes.header().isEmpty()) {
      policy = policy.withHeader(attributes.header());
      policy = annotation.issued() ? policy.withField(attributes.header()) : policy;
    }
    return new Route(
        new Idempotency(store, policy),
        List.of(annotation.nothingHappened()),
        maxResponseBytes,
        callers,
        unknownRequests.get());
  }
}
