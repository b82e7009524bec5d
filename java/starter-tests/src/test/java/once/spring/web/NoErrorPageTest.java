package once.spring.web;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.concurrent.Callable;
import once.spring.Idempotent;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** With no error page, the container writes an error's body where no filter can see it. */
@SpringBootTest(
    classes = NoErrorPageTest.Application.class,
    webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
    properties = "server.address=127.0.0.1")
class NoErrorPageTest {
  @Value("${local.server.port}")
  private int port;

  @Test
  void anErrorReplaysItsStatus() throws Exception {
    assertThat(post("/now").statusCode()).isEqualTo(402);
    assertReplayed(post("/now"));
  }

  @Test
  void soDoesAnAsynchronousOne() throws Exception {
    assertThat(post("/later").statusCode()).isEqualTo(402);
    assertReplayed(post("/later"));
  }

  private static void assertReplayed(HttpResponse<String> retry) {
    assertThat(retry.statusCode()).as(retry.body()).isEqualTo(402);
    assertThat(retry.headers().firstValue("Idempotent-Body-Omitted")).contains("true");
  }

  private HttpResponse<String> post(String path) throws Exception {
    var request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
            .header("Idempotency-Key", path)
            .POST(HttpRequest.BodyPublishers.noBody());
    return HttpClient.newHttpClient().send(request.build(), BodyHandlers.ofString());
  }

  @EnableAutoConfiguration(
      excludeName = {
        "org.springframework.boot.autoconfigure.web.servlet.error.ErrorMvcAutoConfiguration",
        "org.springframework.boot.webmvc.autoconfigure.error.ErrorMvcAutoConfiguration"
      })
  @RestController
  static class Application {
    @Bean
    static CallerResolver caller() {
      return request -> "ann";
    }

    @Bean
    static SecurityFilterChain open(HttpSecurity http) throws Exception {
      return http.csrf(csrf -> csrf.disable()).build();
    }

    @Idempotent
    @PostMapping("/now")
    String now() {
      throw new ResponseStatusException(HttpStatus.PAYMENT_REQUIRED);
    }

    @Idempotent
    @PostMapping("/later")
    Callable<String> later() {
      return this::now;
    }
  }
}
