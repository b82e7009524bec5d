package once.spring.autoconfigure;

import once.Codes;
import once.Keys;
import once.Locks;
import once.Records;
import once.Requests;
import once.Store;
import once.Tickets;
import once.Tokens;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.core.env.Environment;

/** Defines the store and its parts, each unless the application has its own. */
@AutoConfiguration
@EnableConfigurationProperties(OnceProperties.class)
@Lazy(false) // A store that cannot open must stop the start, even under lazy initialization.
public final class OnceAutoConfiguration {
  private static final String STORE = "onceStore";

  OnceAutoConfiguration(OnceProperties properties, Environment environment) {
    PropertyChecks.checkNames(environment);
    PropertyChecks.checkValues(properties);
  }

  @Bean(STORE)
  @ConditionalOnMissingBean
  Store onceStore(
      OnceProperties properties,
      ObjectProvider<StoreOverride> override,
      ConfigurableApplicationContext context) {
    context.addApplicationListener(new CloseLast(context, STORE));
    return new StoreOpener(properties, context.getEnvironment()).open(override.getIfAvailable());
  }

  @Bean
  @ConditionalOnMissingBean
  Tokens onceTokens(Store store) {
    return store.tokens();
  }

  @Bean
  @ConditionalOnMissingBean
  Tickets onceTickets(Store store) {
    return store.tickets();
  }

  @Bean
  @ConditionalOnMissingBean
  Codes onceCodes(Store store) {
    return store.codes();
  }

  @Bean
  @ConditionalOnMissingBean
  Keys onceKeys(Store store) {
    return store.keys();
  }

  @Bean
  @ConditionalOnMissingBean
  Records onceRecords(Store store) {
    return store.records();
  }

  @Bean
  @ConditionalOnMissingBean
  Requests onceRequests(Store store) {
    return store.requests();
  }

  @Bean
  @ConditionalOnMissingBean
  Locks onceLocks(Store store) {
    return store.locks();
  }
}
