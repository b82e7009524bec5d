package once.spring.actuator;

import io.micrometer.core.instrument.binder.MeterBinder;
import once.Requests;
import once.Store;
import once.spring.autoconfigure.OnceAutoConfiguration;
import once.spring.autoconfigure.OnceProperties;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.endpoint.SanitizingFunction;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/** Adds the store to whichever of Actuator and Micrometer the application has. */
@AutoConfiguration(after = OnceAutoConfiguration.class)
@ConditionalOnBean(OnceProperties.class)
@Import({Boot3Health.class, Boot4Health.class})
public final class OnceActuatorAutoConfiguration {
  private OnceActuatorAutoConfiguration() {}

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(MeterBinder.class)
  static class Metrics {
    @Bean
    @ConditionalOnMissingBean
    OnceMetrics onceMetrics(Store store) {
      return new OnceMetrics(store);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
  static class Endpoints {
    @Bean
    @ConditionalOnMissingBean
    @ConditionalOnAvailableEndpoint
    OnceEndpoint onceEndpoint(Requests requests) {
      return new OnceEndpoint(requests);
    }

    @Bean
    @ConditionalOnMissingBean(name = "onceUrlSanitizer")
    SanitizingFunction onceUrlSanitizer(OnceProperties properties) {
      return new UrlSanitizer(properties.getUrl());
    }
  }
}
