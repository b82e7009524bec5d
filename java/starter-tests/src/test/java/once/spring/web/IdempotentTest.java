package once.spring.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import once.http.Gate;
import once.http.Idempotency;
import once.http.Incoming;
import once.http.Policy;
import once.spring.Resolution;
import once.testing.TestStore;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.context.SpringBootTest;

/** The ways in which a response can end in a real container. */
@SpringBootTest(
    classes = Shop.class,
    webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
    properties = {
      "server.address=127.0.0.1",
      "once.token-path=/token",
      "once.http.max-request-size=100KB",
      "once.http.max-response-size=20KB",
      "once.http.replayed-headers=X-Order"
    })
@Timeout(30)
class IdempotentTest {
  private static final String FORM = "application/x-www-form-urlencoded";
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  @Value("${local.server.port}")
  private int port;

  @Autowired private Shop.State state;
  @Autowired private TestStore test;

  private final String key = UUID.randomUUID().toString();

  @BeforeEach
  void reset() {
    state.runs.set(0);
    state.names.clear();
    state.banned = false;
    state.databaseDown = false;
    state.resolution = Resolution.stillUnknown();
    state.signal = new CompletableFuture<>();
  }

  @AfterEach
  void letHandlersEnd() {
    state.signal.complete("");
    test.heal();
  }

  @Test
  void aRetryGetsTheFirstResponse() {
    var first = post("/orders", "cake");
    var retry = post("/orders", "cake");
    assertThat(first.body()).isEqualTo("{\"did\":\"run 1 ann " + key + " cake\"}");
    assertReplays(first, retry);
    assertThat(retry.headers().allValues("Location")).containsExactly("/orders/7");
    assertThat(retry.headers().allValues("X-Order")).containsExactly("7", "8");
    assertThat(retry.headers().allValues("Set-Cookie")).isEmpty();

    assertProblem(post("/orders", "pie"), 422, "mismatch");
    assertProblem(post("/orders?x", "cake"), 422, "mismatch");
    assertProblem(send(request("ann", "/orders").POST(text("cake"))), 400, "missing");
    assertThat(send(keyed("bob", "/orders").POST(text("cake"))).body()).contains("run 2 bob");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/writer",
        "/redirect",
        "/forward",
        "/callable/ok",
        "/future",
        "/stream",
        "/events",
        "/servlet-async",
        "/eager/0",
        "/eager/9000",
        "/throw/404",
        "/throw/denied",
        "/callable/404",
        "/callable/denied"
      })
  void eachKindOfResponseReplays(String path) {
    state.signal.complete("end");
    var first = post(path, "cake");
    assertThat(first.statusCode()).isLessThan(500);
    assertThat(first.body().isEmpty()).isEqualTo(List.of("/redirect", "/eager/0").contains(path));
    assertReplays(first, post(path, "cake"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"/throw/bug", "/throw/503", "/callable/bug", "/failed-commit", "/timeout"})
  void anyOtherFailureIsUnknownAtOnce(String path) {
    post(path, "");
    assertProblem(post(path, ""), 409, "unknown");
    assertThat(state.runs).hasValue(1);
  }

  @Test
  void aDeniedErrorPageDoesNotHideAFailure() {
    var first = send(keyed("ann", "/throw/503").header("Forbid-Error-Page", "1").POST(text("")));
    assertThat(first.statusCode()).isEqualTo(403);
    assertProblem(post("/throw/503", ""), 409, "unknown");
  }

  @Test
  void anAspectThatCatchesEverythingDoesNotSpoilAReplay() {
    assertReplays(post("/caught", ""), post("/caught", ""));
  }

  @Test
  void anInjectedRequestHasTheBody() {
    assertThat(post("/injected", "cake").body()).isEqualTo("run 1 cake");
  }

  @Test
  void anUploadMayUseTheServletsOwnAsynchronousMode() {
    var request =
        keyed("ann", "/servlet-async")
            .header("Content-Type", "multipart/form-data; boundary=x")
            .POST(text(parts("x", "", "cake")));
    assertReplays(send(request), send(request));
  }

  @ParameterizedTest
  @ValueSource(strings = {"/throw/listed", "/callable/listed"})
  void aListedExceptionFreesTheKey(String path) {
    assertThat(post(path, "").statusCode()).isEqualTo(500);
    assertThat(post("/orders", "pie").statusCode()).isEqualTo(201);
  }

  @Test
  void aTransactionThatCannotStartFreesTheKeyAndDoesNotStopAReplay() {
    state.databaseDown = true;
    assertThat(post("/transacted", "").statusCode()).isEqualTo(500);
    state.databaseDown = false;
    var first = post("/transacted", "");
    state.databaseDown = true;
    assertReplays(first, post("/transacted", ""));
  }

  @Test
  void theResolverSettlesAnUnknownRequest() {
    post("/throw/bug", "");
    state.resolution = Resolution.nothingHappened();
    assertThat(post("/throw/bug", "").statusCode()).isEqualTo(500);
    state.resolution = Resolution.done(201, "text/plain", "found");
    assertThat(post("/throw/bug", "").body()).isEqualTo("found");
    assertThat(state.runs).hasValue(2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/secured", "/house"})
  void aReplayIsAuthorizedAgain(String path) {
    state.banned = true;
    assertThat(postJson(path, "ann").statusCode()).isEqualTo(403);
    state.banned = false;
    var first = postJson(path, "ann");
    state.banned = true;
    assertThat(postJson(path, "ann").body()).doesNotContain("run");
    state.names.clear();
    assertThat(postJson(path, "ann").statusCode()).isEqualTo(403);
    state.banned = false;
    assertReplays(first, postJson(path, "ann"));
  }

  @Test
  void aRetryThatTheFirstRequestMadeInvalidStillReplays() {
    assertThat(postJson("/signup", "").statusCode()).isEqualTo(400);
    var first = postJson("/signup", "ann");
    assertThat(first.body()).isEqualTo("run 1");
    assertReplays(first, postJson("/signup", "ann"));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 9000, 50_000})
  void aResponseDoesNotEndBeforeItIsRecorded(int size) {
    var first =
        CLIENT.sendAsync(
            keyed("ann", "/eager/" + size).POST(text("")).build(), BodyHandlers.ofString());
    await().pollInterval(Duration.ofMillis(5)).until(() -> state.runs.get() == 1);
    assertProblem(post("/eager/" + size, ""), 409, "running");
    assertThat(first).isNotDone();
    state.signal.complete("");
    assertThat(first.join().body()).hasSize(size);

    var retry = post("/eager/" + size, "");
    boolean kept = size <= 20 << 10;
    assertThat(retry.body()).hasSize(kept ? size : 0);
    assertThat(retry.headers().firstValue("Idempotent-Body-Omitted").isEmpty()).isEqualTo(kept);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/stream", "/events"})
  void aStreamReachesTheClientWhileItRuns(String path) throws Exception {
    InputStream body =
        CLIENT.send(keyed("ann", path).POST(text("")).build(), BodyHandlers.ofInputStream()).body();
    try (var lines = new BufferedReader(new InputStreamReader(body, UTF_8))) {
      assertThat(lines.readLine()).endsWith("run 1");
      assertProblem(post(path, ""), 409, "running");
      state.signal.complete("end");
      lines.lines().forEach(line -> {});
    }
    assertThat(post(path, "").body()).contains("run 1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"POST", "PUT"})
  void aFormCarriesItsTokenAndHasTheFingerprintOfItsBytes(String method) {
    String token = token();
    assertThat(form(method, "/form", "item=bad&idempotentToken=" + token).body()).contains("bad");
    assertProblem(form(method, "/form?idempotentToken=" + token, "item=a"), 400, "missing");

    String fields = "item=caf%C3%A9+x&item=b&idempotentToken=" + token;
    var first = form(method, "/form?item=q", fields);
    assertThat(first.body()).isEqualTo("run 2 [q, caf\u00e9 x, b]");
    assertThat(form(method, "/form?item=q", fields).body()).isEqualTo(first.body());
    assertProblem(form(method, "/form?item=q", fields + "&more="), 422, "mismatch");
    assertThat(storedFor(method, "/form?item=q", FORM, fields)).isEqualTo(first.body());
  }

  @Test
  void anUploadMayChangeItsBoundary() {
    String token = token();
    var first = upload("one", token, "cake");
    assertThat(first.body()).isEqualTo("run 1 cake");
    assertReplays(first, upload("two", token, "cake"));
    assertProblem(upload("one", token, "pie"), 422, "mismatch");
    assertThat(
            storedFor(
                "POST", "/upload", "multipart/form-data; boundary=x", parts("x", token, "cake")))
        .isEqualTo(first.body());
  }

  @Test
  void aLongRequestIsRefusedHoweverItIsFramed() {
    int limit = 100 << 10;
    assertProblem(post("/writer", "x".repeat(limit + 1)), 413, "too_large");
    assertProblem(chunked(limit + 1), 413, "too_large");
    assertReplays(chunked(limit), post("/writer", "\0".repeat(limit)));
    assertThat(post("/unguarded", "x".repeat(limit + 1)).statusCode()).isEqualTo(200);
  }

  @Test
  void onlyASessionThatTheClientHasJoinedIsACaller() {
    assertProblem(send(keyed("", "/session").POST(text(""))), 403, "anonymous");
    String cookie = send(request("", "/session")).headers().firstValue("Set-Cookie").orElseThrow();
    String pair = cookie.substring(0, cookie.indexOf(';'));
    String body = send(keyed("", "/orders").header("Cookie", pair).POST(text("a"))).body();
    assertThat(body).contains("session:").doesNotContain(pair.substring(pair.indexOf('=') + 1));
  }

  @Test
  void aFailedStoreRunsNothing() {
    test.fail();
    assertProblem(post("/orders", "cake"), 503, "unavailable");
    assertThat(state.runs).hasValue(0);
  }

  @Test
  void aCallFromOutsideARequestRunsNothing(@Autowired Shop.Pages pages) {
    assertThatIllegalStateException().isThrownBy(pages::redirect);
    assertThat(state.runs).hasValue(0);
  }

  /** What a server that has the request's own bytes, as one in C++ does, would replay. */
  private String storedFor(String method, String target, String type, String body) {
    var request =
        new Incoming(
            "ann", method, target, List.of(), body.getBytes(UTF_8), type, List.of(), null, null);
    try (Gate gate = new Idempotency(test.store(), Policy.issuedTokens()).begin(request)) {
      return new String(gate.refusal().orElseThrow().body(), UTF_8);
    }
  }

  private void assertReplays(HttpResponse<String> first, HttpResponse<String> retry) {
    assertThat(first.headers().firstValue("Idempotent-Replayed")).isEmpty();
    assertThat(retry.headers().firstValue("Idempotent-Replayed")).as(retry.body()).contains("true");
    assertThat(retry.statusCode()).isEqualTo(first.statusCode());
    assertThat(retry.body()).isEqualTo(first.body());
    for (String name : List.of("Content-Type", "Location")) {
      assertThat(retry.headers().allValues(name)).isEqualTo(first.headers().allValues(name));
    }
    assertThat(state.runs).hasValue(1);
  }

  private static void assertProblem(HttpResponse<String> response, int status, String code) {
    assertThat(response.body()).contains("\"code\":\"" + code + "\"");
    assertThat(response.statusCode()).isEqualTo(status);
  }

  private String token() {
    return send(request("ann", "/token")).body();
  }

  private HttpResponse<String> post(String path, String body) {
    return send(keyed("ann", path).header("Content-Type", "text/plain").POST(text(body)));
  }

  private HttpResponse<String> postJson(String path, String name) {
    return send(
        keyed("ann", path)
            .header("Content-Type", "application/json")
            .POST(text("{\"name\":\"" + name + "\"}")));
  }

  private HttpResponse<String> chunked(int size) {
    return send(
        keyed("ann", "/writer")
            .POST(BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(new byte[size]))));
  }

  private HttpResponse<String> form(String method, String path, String fields) {
    return send(request("ann", path).header("Content-Type", FORM).method(method, text(fields)));
  }

  private HttpResponse<String> upload(String boundary, String token, String content) {
    return send(
        request("ann", "/upload")
            .header("Content-Type", "multipart/form-data; boundary=" + boundary)
            .POST(text(parts(boundary, token, content))));
  }

  private static String parts(String boundary, String token, String content) {
    return """
    --%1$s\r
    Content-Disposition: form-data; name="idempotentToken"\r
    \r
    %2$s\r
    --%1$s\r
    Content-Disposition: form-data; name="file"; filename="a.txt"\r
    Content-Type: text/plain\r
    \r
    %3$s\r
    --%1$s--\r
    """
        .formatted(boundary, token, content);
  }

  private HttpRequest.Builder keyed(String user, String path) {
    return request(user, path).header("Idempotency-Key", key);
  }

  private HttpRequest.Builder request(String user, String path) {
    var request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path));
    String basic = Base64.getEncoder().encodeToString((user + ":secret").getBytes(UTF_8));
    return user.isEmpty() ? request : request.header("Authorization", "Basic " + basic);
  }

  private static HttpRequest.BodyPublisher text(String body) {
    return BodyPublishers.ofString(body);
  }

  private static HttpResponse<String> send(HttpRequest.Builder request) {
    return CLIENT.sendAsync(request.build(), BodyHandlers.ofString()).join();
  }
}
