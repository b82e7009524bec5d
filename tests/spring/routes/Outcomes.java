package example.routes;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.HttpServletResponse;
import jakarta.validation.Valid;
import jakarta.validation.constraints.NotBlank;
import java.io.IOException;
import java.net.URI;
import java.util.Map;
import once.spring.Idempotent;
import once.spring.RunOnce;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.event.EventListener;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** A route for each way in which a synchronous handler can end. */
@RestController
@RequestMapping("/test")
class Outcomes {
  record Cart(@NotBlank String item) {}

  /** The exception handler below answers it with its status. */
  static class Declined extends RuntimeException {
    private static final long serialVersionUID = 1;
    private final int status;

    Declined(int status, String message) {
      super(message);
      this.status = status;
    }
  }

  private final ApplicationEventPublisher events;

  Outcomes(ApplicationEventPublisher events) {
    this.events = events;
  }

  @Idempotent
  @PostMapping("/plain")
  String plain(@RequestHeader Probe probe) {
    return probe.run();
  }

  @Idempotent(issued = true)
  @PostMapping("/issued")
  String issued(@RequestHeader Probe probe) {
    return probe.run();
  }

  @Idempotent
  @PostMapping("/created")
  ResponseEntity<Map<String, String>> created(@RequestHeader Probe probe) {
    String id = probe.run();
    return ResponseEntity.created(URI.create("/things/" + id)).body(Map.of("id", id));
  }

  @Idempotent
  @PostMapping("/empty")
  ResponseEntity<Void> empty(@RequestHeader Probe probe) {
    probe.run();
    return ResponseEntity.noContent().build();
  }

  @Idempotent
  @PostMapping("/redirect")
  void redirect(@RequestHeader Probe probe, HttpServletResponse response) throws IOException {
    response.sendRedirect("/things/" + probe.run());
  }

  /** A container ends such a response as soon as it has the last byte. */
  @Idempotent
  @PostMapping("/flushed")
  void flushed(@RequestHeader Probe probe, HttpServletResponse response) throws IOException {
    byte[] body = probe.run().getBytes(UTF_8);
    response.setContentLength(body.length);
    response.getOutputStream().write(body);
    response.flushBuffer();
    response.getOutputStream().close();
  }

  @Idempotent
  @PostMapping("/returned-500")
  ResponseEntity<String> returned500(@RequestHeader Probe probe) {
    return ResponseEntity.internalServerError().body(probe.run());
  }

  @Idempotent
  @PostMapping("/sent-404")
  void sent404(@RequestHeader Probe probe, HttpServletResponse response) throws IOException {
    response.sendError(404, probe.run());
  }

  @Idempotent
  @PostMapping("/thrown-409")
  void thrown409(@RequestHeader Probe probe) {
    throw new ResponseStatusException(HttpStatus.CONFLICT, probe.run());
  }

  @Idempotent
  @PostMapping("/thrown-500")
  void thrown500(@RequestHeader Probe probe) {
    throw new IllegalStateException(probe.run());
  }

  @Idempotent
  @PostMapping("/handled-402")
  void handled402(@RequestHeader Probe probe) {
    throw new Declined(402, probe.run());
  }

  @Idempotent
  @PostMapping("/handled-502")
  void handled502(@RequestHeader Probe probe) {
    throw new Declined(502, probe.run());
  }

  @ExceptionHandler
  ResponseEntity<String> declined(Declined e) {
    return ResponseEntity.status(e.status).body(e.getMessage());
  }

  @Idempotent(nothingHappened = IllegalStateException.class)
  @PostMapping("/nothing-happened")
  void nothingHappened(@RequestHeader Probe probe) {
    throw new IllegalStateException(probe.run());
  }

  @Idempotent
  @Transactional
  @PostMapping("/rolled-back")
  void rolledBack(@RequestHeader Probe probe) {
    throw new IllegalStateException(probe.run());
  }

  @Idempotent
  @Transactional
  @PostMapping("/failed-commit")
  String failedCommit(@RequestHeader Probe probe) {
    TransactionSynchronizationManager.registerSynchronization(
        new TransactionSynchronization() {
          @Override
          public void beforeCommit(boolean readOnly) {
            throw new IllegalStateException("The commit fails");
          }
        });
    return probe.run();
  }

  @Idempotent
  @PreAuthorize("hasRole('ADMIN')")
  @PostMapping("/checked")
  String checked(@RequestHeader Probe probe, @Valid @RequestBody Cart cart) {
    return probe.run();
  }

  @PostMapping("/event")
  void publish(@RequestHeader Probe probe) {
    events.publishEvent(probe);
  }

  @RunOnce(key = "#probe.name")
  @EventListener
  void listen(Probe probe) {
    probe.run();
  }
}
