package once.spring.runonce;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import jakarta.annotation.PostConstruct;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import once.spring.OnceConfigurationException;
import once.spring.RunOnce;
import once.spring.autoconfigure.OnceAutoConfiguration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.Ordered;

class MisplacedRunOnceTest {
  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(
              AutoConfigurations.of(OnceAutoConfiguration.class, RunOnceAutoConfiguration.class))
          .withPropertyValues("once.in-memory=true");

  record Event(String id) {}

  static class Sound {
    @RunOnce(key = "#event.id")
    void on(Event event) {}
  }

  static class Private {
    @RunOnce(key = "#id")
    private void on(String id) {}
  }

  static class Static {
    @RunOnce(key = "#id")
    static void on(String id) {}
  }

  static class Final {
    @RunOnce(key = "#id")
    final void on(String id) {}
  }

  static final class FinalClass extends Sound {}

  static class AtStart {
    @PostConstruct
    @RunOnce(key = "'seed'")
    void seed() {}
  }

  static class Initializing implements InitializingBean {
    @Override
    @RunOnce(key = "'seed'")
    public void afterPropertiesSet() {}
  }

  static class BadSyntax {
    @RunOnce(key = "#id +")
    void on(String id) {}
  }

  static class UnknownParameter {
    @RunOnce(key = "'a' + #evnt.id")
    void on(Event event) {}
  }

  static class UnknownProperty {
    @RunOnce(key = "#event.idd")
    void on(Event event) {}
  }

  static class NoHash {
    @RunOnce(key = "event.id")
    void on(Event event) {}
  }

  static class Constant {
    @RunOnce(key = "'id'")
    void on(String id) {}
  }

  static class BadDuration {
    @RunOnce(key = "#id", keep = "a week")
    void on(String id) {}
  }

  static class NoLease {
    @RunOnce(key = "#id", lease = "0s")
    void on(String id) {}
  }

  static class UnresolvedName {
    @RunOnce(key = "#id", name = "${missing}")
    void on(String id) {}
  }

  static class ReturnsList {
    @RunOnce(key = "#id")
    List<String> on(String id) {
      return List.of();
    }
  }

  static class ReturnsPlainFuture {
    @RunOnce(key = "#id")
    Future<String> on(String id) {
      return null;
    }
  }

  static class Overloads extends Sound {
    @RunOnce(key = "#id")
    void on(String id) {}
  }

  record EarlyUser(Sound sound) implements BeanPostProcessor, Ordered {
    @Override
    public int getOrder() {
      return 0;
    }
  }

  static Stream<Arguments> mistakes() {
    return Stream.of(
        arguments(Private.class, "Private.on: Spring cannot intercept this private method"),
        arguments(Static.class, "this static method"),
        arguments(Final.class, "this final method"),
        arguments(FinalClass.class, "a final class"),
        arguments(AtStart.class, "without a proxy"),
        arguments(Initializing.class, "without a proxy"),
        arguments(BadSyntax.class, "not valid SpEL"),
        arguments(UnknownParameter.class, "uses #evnt, but its parameters are [event]"),
        arguments(UnknownProperty.class, "the property idd, which Event lacks"),
        arguments(NoHash.class, "needs #event"),
        arguments(Constant.class, "is a constant"),
        arguments(BadDuration.class, "'a week' is not a valid duration"),
        arguments(NoLease.class, "its lease is not from 1ms"),
        arguments(UnresolvedName.class, "missing"),
        arguments(ReturnsList.class, "could not be given its result"),
        arguments(ReturnsPlainFuture.class, "could not be given its result"),
        arguments(Overloads.class, "both called"));
  }

  @ParameterizedTest
  @MethodSource("mistakes")
  void stopsTheStart(Class<?> bean, String cause) {
    assertStops(runner.withBean(bean), cause);
  }

  @Test
  void stopsTheStartForALazyBeanToo() {
    assertStops(
        runner.withBean("lazy", Private.class, Private::new, bean -> bean.setLazyInit(true)),
        "this private method");
  }

  @Test
  void stopsTheStartIfTwoBeansOfAClassWouldShareKeys() {
    runner.withBean("mail", Sound.class).run(context -> assertThat(context).hasNotFailed());
    assertStops(runner.withBean("mail", Sound.class).withBean("sms", Sound.class), "both called");
  }

  @Test
  void stopsTheStartIfABeanIsMadeTooEarlyToBeProxied() {
    assertStops(runner.withBean(Sound.class).withBean(EarlyUser.class), "not be intercepted");
  }

  private static void assertStops(ApplicationContextRunner runner, String cause) {
    runner.run(
        context -> {
          assertThat(context).hasFailed();
          assertThat(
                  Stream.iterate(context.getStartupFailure(), e -> e != null, Throwable::getCause))
              .filteredOn(OnceConfigurationException.class::isInstance)
              .singleElement()
              .satisfies(failure -> assertThat(failure).hasMessageContaining(cause));
        });
  }
}
