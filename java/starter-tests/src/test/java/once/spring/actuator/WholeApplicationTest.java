package once.spring.actuator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.jayway.jsonpath.JsonPath;
import io.micrometer.core.instrument.MeterRegistry;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import once.Tickets;
import once.Tokens;
import once.spring.RunOnce;
import once.spring.security.TicketOneTimeTokenService;
import once.testing.TestStore;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.test.context.TestPropertySource;

/** Actuator and Spring Security, over real HTTP. */
@SpringBootTest(
    webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
    properties = {
      "server.address=127.0.0.1",
      "management.endpoints.web.exposure.include=health,env,configprops,once",
      "management.endpoint.once.access=unrestricted",
      "management.endpoint.health.show-details=always",
      "management.endpoint.env.show-values=always",
      "management.endpoint.configprops.show-values=always",
      "store.password=hunter2"
    })
@TestPropertySource("/production.properties")
class WholeApplicationTest {
  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @Import(Payments.class)
  static class Application {
    @Bean
    SecurityFilterChain security(HttpSecurity http) throws Exception {
      return http.csrf(csrf -> csrf.disable())
          .oneTimeTokenLogin(
              login ->
                  login
                      .tokenGenerationSuccessHandler(
                          (request, response, token) ->
                              response.getWriter().write(token.getTokenValue()))
                      .successHandler(
                          (request, response, user) -> response.getWriter().write(user.getName()))
                      .failureHandler((request, response, failure) -> response.setStatus(401)))
          .build();
    }

    @Bean
    UserDetailsService users() {
      return name -> new User(name, "", List.of());
    }
  }

  static class Payments {
    @RunOnce(name = "pay", key = "#order")
    String pay(String order, boolean succeed) {
      if (!succeed) {
        throw new IllegalStateException("the bank did not answer");
      }
      return "paid";
    }
  }

  private static final HttpClient client = HttpClient.newHttpClient();

  @Value("${local.server.port}")
  int port;

  @Autowired Payments payments;
  @Autowired TestStore store;
  @Autowired Tokens tokens;
  @Autowired Tickets tickets;
  @Autowired MeterRegistry meters;

  @Test
  void isDownWhileTheStoreRefusesWrites() throws Exception {
    assertThat(get("/actuator/health/once").body()).contains("\"UP\"", "unknownRequests");
    store.fill();
    try {
      assertThatThrownBy(() -> tokens.issue("ann", Duration.ofMinutes(1))).isNotNull();
      HttpResponse<String> health = get("/actuator/health/once");
      assertThat(health.statusCode()).isEqualTo(503);
      assertThat(health.body()).contains("\"DOWN\"", "memory");
    } finally {
      store.heal();
    }
  }

  @Test
  void countsInMicrometer() {
    tokens.issue("ann", Duration.ofDays(1));
    await()
        .untilAsserted(
            () -> {
              assertThat(meters.get("once.issued").functionCounter().count()).isEqualTo(1);
              assertThat(meters.get("once.entries").tag("kind", "token").gauge().value())
                  .isEqualTo(1);
              assertThat(meters.get("once.writable").gauge().value()).isEqualTo(1);
            });
  }

  @Test
  void masksThePasswordWhereOtherValuesAreShown() throws Exception {
    assertThat(get("/actuator/env").body())
        .contains("once.url", "unrestricted")
        .doesNotContain("hunter2");
    assertThat(get("/actuator/configprops/once").body())
        .contains("PT30M")
        .doesNotContain("hunter2");
  }

  @Test
  void listsAndResolvesUnknownRequests() throws Exception {
    assertThatIllegalStateException().isThrownBy(() -> payments.pay("1", false));
    assertThatIllegalStateException().isThrownBy(() -> payments.pay("2", false));
    String list = get("/actuator/once").body();
    assertThat(JsonPath.<List<String>>read(list, "requests[*].operation"))
        .containsExactly("pay", "pay");

    assertThat(resolve("1", 1, "\"retry\"")).isEqualTo(409);
    assertThat(resolve("1", fence(list, "1"), "\"maybe\"")).isEqualTo(400);
    assertThat(resolve("1", fence(list, "1"), "\"retry\", \"response\": \"x\"")).isEqualTo(400);
    assertThat(resolve("", fence(list, "1"), "\"retry\"")).isEqualTo(400);
    assertThat(resolve("1", fence(list, "1"), "\"retry\"")).isEqualTo(204);
    assertThat(resolve("2", fence(list, "2"), "\"done\", \"response\": \"by phone\""))
        .isEqualTo(204);
    assertThat(payments.pay("1", true)).isEqualTo("paid");
    assertThat(payments.pay("2", true)).isEqualTo("by phone");
    assertThat(get("/actuator/once").body()).isEqualTo("{\"requests\":[]}");
    assertThat(get("/actuator/once?cursor=nonsense").statusCode()).isEqualTo(400);
  }

  @Test
  void signsInOnceWithALink() throws Exception {
    String token = link("ann");
    assertThat(signIn(token).body()).isEqualTo("ann");
    assertThat(signIn(token).statusCode()).isEqualTo(401);
    assertThat(signIn("forged").statusCode()).isEqualTo(401);
  }

  @Test
  void refusesALinkThatHasExpiredOrBeenRevoked() throws Exception {
    String expired = link("bob");
    store.advance(Duration.ofMinutes(6));
    assertThat(signIn(expired).statusCode()).isEqualTo(401);
    String revoked = link("bob");
    tickets.revoke(TicketOneTimeTokenService.PURPOSE, "bob");
    assertThat(signIn(revoked).statusCode()).isEqualTo(401);
  }

  private static long fence(String list, String key) {
    return JsonPath.<List<Number>>read(list, "requests[?(@.key == '" + key + "')].fence")
        .get(0)
        .longValue();
  }

  private int resolve(String key, long fence, String outcome) throws Exception {
    String body = "{\"scope\": \"@RunOnce:pay\", \"key\": \"%s\", \"fence\": %d, \"outcome\": %s}";
    return post("/actuator/once", "application/json", body.formatted(key, fence, outcome))
        .statusCode();
  }

  private String link(String user) throws Exception {
    return post("/ott/generate", "application/x-www-form-urlencoded", "username=" + user).body();
  }

  private HttpResponse<String> signIn(String token) throws Exception {
    return post("/login/ott", "application/x-www-form-urlencoded", "token=" + token);
  }

  private HttpResponse<String> get(String path) throws Exception {
    return client.send(request(path).build(), HttpResponse.BodyHandlers.ofString());
  }

  private HttpResponse<String> post(String path, String type, String body) throws Exception {
    return client.send(
        request(path)
            .header("Content-Type", type)
            .POST(HttpRequest.BodyPublishers.ofString(body))
            .build(),
        HttpResponse.BodyHandlers.ofString());
  }

  private HttpRequest.Builder request(String path) {
    return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path));
  }
}
