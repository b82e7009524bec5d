package example;

import jakarta.validation.Valid;
import jakarta.validation.constraints.Positive;
import java.security.Principal;
import java.util.Optional;
import once.spring.Attempt;
import once.spring.Idempotent;
import once.spring.Resolution;
import once.spring.UnknownRequest;
import once.spring.UnknownRequestResolver;
import org.springframework.http.HttpStatus;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/** An API that records a payment once for each {@code Idempotency-Key}, even through a crash. */
@RestController
class Payments implements UnknownRequestResolver {
  record Payment(@Positive int euros) {}

  private final JdbcClient database;

  Payments(JdbcClient database) {
    this.database = database;
  }

  /** The row has the request's caller and key, so that {@link #resolve} can find it. */
  @Idempotent
  @Transactional
  @PostMapping("/payments")
  @ResponseStatus(HttpStatus.CREATED)
  Payment pay(@Valid @RequestBody Payment payment, Attempt attempt) {
    database
        .sql("INSERT INTO payments (customer, request_key, euros) VALUES (?, ?, ?)")
        .params(attempt.caller(), attempt.key(), payment.euros())
        .update();
    return payment;
  }

  /**
   * If the process dies in {@link #pay}, only the database knows whether the payment committed.
   * With no row it may run again, since the table's primary key lets at most one run commit.
   */
  @Override
  public Resolution resolve(UnknownRequest request) {
    if (!request.operation().equals("POST /payments")) {
      return Resolution.stillUnknown();
    }
    Optional<Integer> euros =
        database
            .sql("SELECT euros FROM payments WHERE customer = ? AND request_key = ?")
            .params(request.caller(), request.key())
            .query(Integer.class)
            .optional();
    return euros.isPresent()
        ? Resolution.done(201, "application/json", "{\"euros\":" + euros.get() + "}")
        : Resolution.nothingHappened();
  }

  @GetMapping("/payments/total")
  long total(Principal customer) {
    return database
        .sql("SELECT COALESCE(SUM(euros), 0) FROM payments WHERE customer = ?")
        .param(customer.getName())
        .query(Long.class)
        .single();
  }
}
