package once.spring.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.util.concurrent.Flow;
import java.util.stream.Stream;
import once.spring.Idempotent;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.http.ResponseEntity;
import org.springframework.samples.Clinic;
import org.springframework.scheduling.annotation.Async;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;

class HandlerChecksTest {
  static Stream<Arguments> misplaced() {
    return Stream.of(
        arguments(NoController.class, "use @RunOnce"),
        arguments(NoMapping.class, "use @RunOnce"),
        arguments(Clinic.class, "use @RunOnce"),
        arguments(Safe.class, "takes GET"),
        arguments(AnyMethod.class, "takes GET"),
        arguments(Final.class, "final class"),
        arguments(PrivateNeighbour.class, "private method other"),
        arguments(Reactive.class, "reactive"),
        arguments(Asynchronous.class, "@Async"),
        arguments(NoLease.class, "its lease is not from 1ms"),
        arguments(NoDuration.class, "'soon' is not a valid duration"));
  }

  @ParameterizedTest
  @MethodSource("misplaced")
  void aMisplacedAnnotationStopsTheStartEvenOnALazyBean(Class<?> type, String cause) {
    with(type)
        .run(
            context ->
                assertThat(context)
                    .getFailure()
                    .hasMessageContainingAll(type.getName() + ".handle", cause));
  }

  @Test
  void anInterfaceMayHaveTheAnnotations() {
    with(Generated.class).run(context -> assertThat(context).hasNotFailed());
  }

  private static <T> ApplicationContextRunner with(Class<T> type) {
    return new ApplicationContextRunner()
        .withConfiguration(AutoConfigurations.of(IdempotentAutoConfiguration.class))
        .withPropertyValues("lease=2s")
        .withBean(type, () -> null, definition -> definition.setLazyInit(true));
  }

  interface Api {
    @Idempotent(lease = "${lease}")
    @PostMapping
    void handle();
  }

  @Controller
  static class Generated implements Api {
    @Override
    public void handle() {}
  }

  static class NoController {
    @Idempotent
    @PostMapping
    void handle() {}
  }

  @Controller
  static class NoMapping {
    @Idempotent
    void handle() {}
  }

  @Controller
  static class Safe {
    @Idempotent
    @GetMapping
    void handle() {}
  }

  @Controller
  static class AnyMethod {
    @Idempotent
    @RequestMapping
    void handle() {}
  }

  @Controller
  static final class Final extends Generated {}

  @Controller
  static class PrivateNeighbour extends Generated {
    @GetMapping
    private void other() {}
  }

  @Controller
  static class Reactive {
    @Idempotent
    @PostMapping
    ResponseEntity<Flow.Publisher<String>> handle() {
      return ResponseEntity.ok().build();
    }
  }

  @Controller
  static class Asynchronous {
    @Idempotent
    @Async
    @PostMapping
    void handle() {}
  }

  @Controller
  static class NoLease {
    @Idempotent(lease = "0s")
    @PostMapping
    void handle() {}
  }

  @Controller
  static class NoDuration {
    @Idempotent(keep = "soon")
    @PostMapping
    void handle() {}
  }
}
