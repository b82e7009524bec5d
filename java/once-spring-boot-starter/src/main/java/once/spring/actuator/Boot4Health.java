package once.spring.actuator;

import once.Store;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;

/** The health indicator in the types of Boot 4. Boot 3 has them in other packages. */
@ConditionalOnClass(ConditionalOnEnabledHealthIndicator.class)
final class Boot4Health {
  @Bean
  @ConditionalOnEnabledHealthIndicator("once")
  @ConditionalOnMissingBean(name = "onceHealthIndicator")
  HealthIndicator onceHealthIndicator(Store store) {
    return () -> {
      StoreHealth health = StoreHealth.of(store);
      return Health.status(health.status()).withDetails(health.details()).build();
    };
  }
}
