package example;

import java.nio.file.Files;
import java.nio.file.Path;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.provisioning.UserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.authentication.ott.OneTimeTokenGenerationSuccessHandler;

/**
 * Signs a customer in with a link. This is plain Spring Security. The starter supplies its {@code
 * OneTimeTokenService}, so a link works once, on any instance, and after a restart.
 */
@Configuration
class SignIn {
  @Bean
  SecurityFilterChain pages(HttpSecurity http) throws Exception {
    return http.oneTimeTokenLogin(Customizer.withDefaults())
        .authorizeHttpRequests(
            requests ->
                requests
                    .requestMatchers("/sent.html", "/shop.css", "/error", "/actuator/health")
                    .permitAll()
                    .anyRequest()
                    .authenticated())
        .build();
  }

  /** Nobody has a password, since the link is the only way in. */
  @Bean
  UserDetailsManager customers() {
    return new InMemoryUserDetailsManager(
        User.withUsername("ann").password("").build(),
        User.withUsername("bob").password("").build());
  }

  /**
   * A file stands in for the mail, since a link must never reach a log. The link does not take its
   * host from the request, which the sender controls.
   */
  @Bean
  OneTimeTokenGenerationSuccessHandler mailer(UserDetailsManager customers) {
    return (request, response, token) -> {
      if (customers.userExists(token.getUsername())) {
        String link = "http://127.0.0.1:%d/login/ott?token=%s%n";
        Files.writeString(
            Path.of("mail.txt"), link.formatted(request.getLocalPort(), token.getTokenValue()));
      }
      response.sendRedirect("/sent.html");
    };
  }
}
