package once.spring.actuator;

import once.Store;
import org.springframework.boot.actuate.autoconfigure.health.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;

/** The health indicator in the types of Boot 3. Boot 4 has them in other packages. */
@ConditionalOnClass(ConditionalOnEnabledHealthIndicator.class)
final class Boot3Health {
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
