package example.routes;

import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.authority.AuthorityUtils;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Lets the tests in, and shows their probes the steps that lie outside a handler. */
@Configuration
@EnableMethodSecurity
class Wiring {
  /** Anyone may be any caller, and the password is the caller's role. */
  @Bean
  @Order(0)
  SecurityFilterChain anyCaller(HttpSecurity http) throws Exception {
    return http.securityMatcher("/test/**", "/actuator/**")
        .csrf(csrf -> csrf.disable())
        .httpBasic(Customizer.withDefaults())
        .authenticationManager(
            claim ->
                UsernamePasswordAuthenticationToken.authenticated(
                    claim.getName(),
                    null,
                    AuthorityUtils.createAuthorityList("ROLE_" + claim.getCredentials())))
        .build();
  }

  @Bean
  @Order(Integer.MIN_VALUE)
  Filter arrivals() {
    return (request, response, chain) -> {
      reach((HttpServletRequest) request, "arrived");
      chain.doFilter(request, response);
    };
  }

  @Bean
  TransactionExecutionListener commits() {
    return new TransactionExecutionListener() {
      @Override
      public void beforeCommit(TransactionExecution transaction) {
        reach("committing");
      }

      @Override
      public void afterCommit(TransactionExecution transaction, Throwable failure) {
        reach("committed");
      }
    };
  }

  private static void reach(String step) {
    if (RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current) {
      reach(current.getRequest(), step);
    }
  }

  private static void reach(HttpServletRequest request, String step) {
    if (request.getHeader("Probe") != null) {
      new Probe(request.getHeader("Probe")).reach(step);
    }
  }
}
