package once.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a Spring MVC handler run once for each caller and key. A retry gets the first response.
 *
 * <pre>{@code
 * @Idempotent
 * @PostMapping("/orders")
 * ResponseEntity<Order> place(@RequestBody Cart cart) { ... }
 * }</pre>
 *
 * <p>The key is checked just before the method runs, so a retry is authorized like any other
 * request. The response is recorded after the method's transaction has committed, and before the
 * client sees the response end.
 *
 * <p>If the method throws, and Spring answers with a 4xx, retries get that answer. After any other
 * exception the request is unknown: it may have taken effect, so retries get 409 until an {@link
 * UnknownRequestResolver} or an operator says what became of it.
 *
 * <p>A duration is written as in a property, such as {@code "30s"}, and may be a placeholder.
 *
 * @see Attempt
 * @see once.spring.web.CallerResolver
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface Idempotent {
  /**
   * Whether the key must be a token that the application issued to this caller. It comes in the
   * header or the form field {@code idempotentToken}. By default the client chooses a key, and
   * sends it in the header {@code Idempotency-Key}.
   *
   * @return whether the key is an issued token
   * @see once.spring.web.IdempotentTokens
   */
  boolean issued() default false;

  /**
   * Another name for the header that carries the key, and for the form field of an issued token.
   *
   * @return the name, or an empty string for the usual one
   */
  String header() default "";

  /**
   * The exceptions, with their subclasses, that the method throws only before it has had any
   * effect. After one of them the key is free again, for any payload.
   *
   * @return the exceptions that mean that nothing happened
   */
  Class<? extends Throwable>[] nothingHappened() default {};

  /**
   * How soon the request becomes unknown if this process dies. The lease is renewed while the
   * handler runs, so it does not limit the handler.
   *
   * @return the lease, or an empty string for {@code once.http.lease}
   */
  String lease() default "";

  /**
   * How long retries get the first response. After that, the same key runs again.
   *
   * @return the time, or an empty string for {@code once.http.keep}
   */
  String keep() default "";

  /**
   * How long a duplicate waits for the first request's response before it gets 409. With a wait, a
   * double click on a form shows the first click's page.
   *
   * @return the time, or an empty string for no wait
   */
  String waitFor() default "";
}
