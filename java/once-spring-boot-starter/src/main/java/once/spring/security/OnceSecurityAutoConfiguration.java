package once.spring.security;

import once.Tickets;
import once.spring.autoconfigure.OnceAutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.security.authentication.ott.OneTimeTokenService;

/** Makes {@code http.oneTimeTokenLogin(..)} keep its tokens in the store. */
@AutoConfiguration(after = OnceAutoConfiguration.class)
@ConditionalOnClass(OneTimeTokenService.class)
@ConditionalOnBean(Tickets.class)
public final class OnceSecurityAutoConfiguration {
  private OnceSecurityAutoConfiguration() {}

  @Bean
  @ConditionalOnMissingBean(OneTimeTokenService.class)
  TicketOneTimeTokenService onceOneTimeTokenService(Tickets tickets) {
    return new TicketOneTimeTokenService(tickets);
  }
}
