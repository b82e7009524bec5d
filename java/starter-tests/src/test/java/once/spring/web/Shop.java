package once.spring.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpSession;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import once.spring.Attempt;
import once.spring.Idempotent;
import once.spring.Resolution;
import once.spring.UnknownRequestResolver;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.support.NameMatchMethodPointcutAdvisor;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.stereotype.Controller;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.validation.Validator;
import org.springframework.validation.annotation.Validated;
import org.springframework.web.bind.WebDataBinder;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.InitBinder;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.filter.CommonsRequestLoggingFilter;
import org.springframework.web.multipart.MultipartFile;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** An application with a handler of each kind. Each says which of all the runs it was. */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
@EnableMethodSecurity
@EnableTransactionManagement
class Shop {
  /** What the tests set and watch. */
  static final class State {
    final AtomicInteger runs = new AtomicInteger();
    final Set<String> names = ConcurrentHashMap.newKeySet();
    volatile boolean banned;
    volatile boolean databaseDown;
    volatile Resolution resolution = Resolution.stillUnknown();
    volatile CompletableFuture<String> signal = new CompletableFuture<>();

    String run() {
      return "run " + runs.incrementAndGet();
    }

    public boolean allows() {
      return !banned;
    }
  }

  static final class SoldOut extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  record Signup(String name) {}

  @Bean
  State state() {
    return new State();
  }

  @Bean
  Supplier<Boolean> allowed(State state) {
    return state::allows;
  }

  @Bean
  UnknownRequestResolver resolver(State state) {
    return request -> state.resolution;
  }

  @Bean
  PlatformTransactionManager transactions(State state) {
    return new DataSourceTransactionManager(
        new DriverManagerDataSource() {
          @Override
          public String getUrl() {
            return state.databaseDown ? "jdbc:none" : "jdbc:h2:mem:shop";
          }
        });
  }

  @Bean
  UserDetailsService users() {
    return name -> User.withUsername(name).password("{noop}secret").build();
  }

  @Bean
  SecurityFilterChain security(HttpSecurity http) throws Exception {
    return http.csrf(csrf -> csrf.disable())
        .httpBasic(Customizer.withDefaults())
        .authorizeHttpRequests(
            requests ->
                requests
                    .requestMatchers(Shop::isForbiddenErrorPage)
                    .denyAll()
                    .anyRequest()
                    .permitAll())
        .exceptionHandling(
            handling ->
                handling.accessDeniedHandler(
                    (request, response, denied) -> {
                      response.setStatus(403);
                      response.getWriter().append("denied " + System.nanoTime()).close();
                    }))
        .build();
  }

  private static boolean isForbiddenErrorPage(HttpServletRequest request) {
    return request.getDispatcherType() == DispatcherType.ERROR
        && request.getHeader("Forbid-Error-Page") != null;
  }

  /** Makes a response of any exception, as some applications do for all their handlers. */
  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static Advisor catchAll() {
    MethodInterceptor apology =
        call -> {
          try {
            return call.proceed();
          } catch (RuntimeException e) {
            return "sorry";
          }
        };
    var advisor = new NameMatchMethodPointcutAdvisor(apology);
    advisor.setMappedName("underCatchAll");
    return advisor;
  }

  /** Authorizes with no order of its own, as an application's aspect usually does. */
  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static Advisor houseRules() {
    MethodInterceptor check =
        call -> {
          if (((Advised) call.getThis()).state.banned) {
            throw new ResponseStatusException(HttpStatus.FORBIDDEN);
          }
          return call.proceed();
        };
    var advisor = new NameMatchMethodPointcutAdvisor(check);
    advisor.setMappedName("underHouseRules");
    return advisor;
  }

  /** It has no order, and its wrapper gives the body only once. */
  @Bean
  CommonsRequestLoggingFilter logging() {
    var filter = new CommonsRequestLoggingFilter();
    filter.setIncludePayload(true);
    return filter;
  }

  static Validator freeName(State state) {
    return Validator.forInstanceOf(
        Signup.class,
        (signup, errors) -> {
          if (signup.name().isEmpty() || state.names.contains(signup.name())) {
            errors.rejectValue("name", "taken");
          }
        });
  }

  @RestController
  static class Advised {
    private final State state;

    Advised(State state) {
      this.state = state;
    }

    @InitBinder("signup")
    void validate(WebDataBinder binder) {
      binder.addValidators(freeName(state));
    }

    @Idempotent
    @PreAuthorize("@allowed.get()")
    @PostMapping("/secured")
    String secured(@Validated @RequestBody Signup signup) {
      state.names.add(signup.name());
      return state.run();
    }

    @Idempotent
    @PostMapping("/house")
    public String underHouseRules() {
      return state.run();
    }

    @Idempotent
    @PostMapping("/caught")
    public String underCatchAll() {
      state.run();
      return "";
    }

    @Idempotent(nothingHappened = SoldOut.class)
    @Transactional
    @PostMapping("/failed-commit")
    public String failedCommit() {
      TransactionSynchronizationManager.registerSynchronization(
          new TransactionSynchronization() {
            @Override
            public void beforeCommit(boolean readOnly) {
              throw new SoldOut();
            }
          });
      return state.run();
    }
  }

  @RestController
  static class Transacted {
    private final State state;

    Transacted(State state) {
      this.state = state;
    }

    @Idempotent
    @Transactional
    @PostMapping("/transacted")
    public String pay() {
      return state.run();
    }
  }

  @RestController
  static class Plain {
    private final State state;

    @Autowired private HttpServletRequest injected;

    Plain(State state) {
      this.state = state;
    }

    @InitBinder("signup")
    void validate(WebDataBinder binder) {
      binder.addValidators(freeName(state));
    }

    @Idempotent
    @PostMapping("/orders")
    ResponseEntity<Map<String, String>> order(@RequestBody String body, Attempt attempt) {
      return ResponseEntity.status(201)
          .header("Location", "/orders/7")
          .header("Set-Cookie", "a=b")
          .header("X-Order", "7", "8")
          .body(
              Map.of("did", String.join(" ", state.run(), attempt.caller(), attempt.key(), body)));
    }

    @Idempotent
    @PostMapping("/signup")
    String signup(@Validated @RequestBody Signup signup) {
      state.names.add(signup.name());
      return state.run();
    }

    @Idempotent(issued = true)
    @RequestMapping(
        path = "/form",
        method = {RequestMethod.POST, RequestMethod.PUT})
    String form(@RequestParam List<String> item, Attempt attempt) {
      if (item.contains("bad")) {
        attempt.nothingHappened();
      }
      return state.run() + " " + item;
    }

    @Idempotent(issued = true)
    @PostMapping("/upload")
    String upload(@RequestParam MultipartFile file) throws IOException {
      return state.run() + " " + new String(file.getBytes(), UTF_8);
    }

    @Idempotent
    @PostMapping("/session")
    String withSession(HttpSession session) {
      return state.run();
    }

    @GetMapping("/session")
    void startSession(HttpSession session) {}

    @Idempotent(nothingHappened = SoldOut.class)
    @PostMapping("/throw/{what}")
    String fail(@PathVariable String what) {
      state.run();
      throw switch (what) {
        case "listed" -> new SoldOut();
        case "denied" -> new AccessDeniedException("not yours");
        case "bug" -> new IllegalStateException("a bug");
        default -> new ResponseStatusException(HttpStatus.valueOf(Integer.parseInt(what)));
      };
    }

    @Idempotent(nothingHappened = SoldOut.class)
    @PostMapping("/callable/{what}")
    Callable<String> callable(@PathVariable String what) {
      return () -> what.equals("ok") ? state.run() : fail(what);
    }

    @Idempotent
    @PostMapping("/future")
    CompletableFuture<String> future() {
      String run = state.run();
      return state.signal.thenApply(signal -> run);
    }

    @Idempotent
    @PostMapping("/timeout")
    DeferredResult<String> timeout() {
      return new DeferredResult<>(1L, state.run());
    }

    @Idempotent
    @PostMapping("/stream")
    StreamingResponseBody stream(HttpServletResponse response) {
      return out -> {
        out.write((state.run() + "\n").getBytes(UTF_8));
        response.flushBuffer(); // Spring 7 ignores a flush of the stream.
        out.write(state.signal.join().getBytes(UTF_8));
        out.close();
      };
    }

    @Idempotent
    @PostMapping("/events")
    SseEmitter events() throws IOException {
      SseEmitter emitter = new SseEmitter();
      emitter.send(state.run());
      state.signal.thenRunAsync(emitter::complete);
      return emitter;
    }

    @Idempotent
    @PostMapping("/servlet-async")
    void servletAsync(HttpServletRequest request, HttpServletResponse response) {
      AsyncContext context = request.startAsync();
      context.start(
          () -> {
            try {
              context.getResponse().getWriter().write(state.run());
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
            context.complete();
          });
    }

    /** Does all that it can to end the response, and then goes on running. */
    @Idempotent
    @PostMapping("/eager/{size}")
    void eager(@PathVariable int size, HttpServletResponse response) throws IOException {
      response.setContentLength(size);
      response.getOutputStream().write(new byte[size]);
      response.flushBuffer();
      response.getOutputStream().close();
      state.run();
      state.signal.join();
    }

    @Idempotent
    @PostMapping("/writer")
    void writer(HttpServletResponse response) throws IOException {
      response.setContentType("text/plain;charset=UTF-8");
      for (char each : ("\uD83C\uDF70 " + state.run()).toCharArray()) {
        response.getWriter().write(each);
      }
    }

    @Idempotent
    @PostMapping("/injected")
    String injected() throws IOException {
      return state.run() + " " + injected.getReader().readLine();
    }

    @PostMapping("/unguarded")
    String unguarded(@RequestBody String body) {
      return state.run() + " " + body;
    }
  }

  @Controller
  static class Pages {
    private final State state;

    Pages(State state) {
      this.state = state;
    }

    @Idempotent
    @PostMapping("/redirect")
    String redirect() {
      return "redirect:/orders/" + state.runs.incrementAndGet();
    }

    @Idempotent
    @PostMapping("/forward")
    String forward() {
      return "forward:/unguarded";
    }
  }
}
