package once.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a bean's method once for each key, however often it is called.
 *
 * <pre>{@code
 * @KafkaListener(topics = "paid")
 * @RunOnce(key = "#event.id")
 * void ship(Paid event) { ... }
 * }</pre>
 *
 * <p>A duplicate of a call that is done is skipped, and returns the first call's result. A
 * duplicate of a call that is running, or that may or may not have taken effect, throws {@link
 * RunOnceException}, so that a broker is not told that the message was handled.
 *
 * <p>A call is done when the method has returned, its future has completed, and its transaction, or
 * its caller's, has committed. If any of those fails, the call is unknown and does not run again
 * until it is resolved. See {@link #nothingHappened} for the exception.
 *
 * <p>The method may return {@code void}, a {@code String}, a number, a boolean, a {@code UUID} or
 * an enum, or a {@code CompletableFuture} or {@code CompletionStage} of one of those. As with
 * {@code @Transactional}, a call from inside the same object is not intercepted.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface RunOnce {
  /** In the store, a call is a request whose scope is this text and then the {@link #name}. */
  String SCOPE_PREFIX = "@RunOnce:";

  /**
   * A SpEL expression for what all duplicates have in common, such as {@code #event.id} or {@code
   * #order.id + ':' + #order.version}. Its value, and each part that it joins, must be a text that
   * is not blank, a whole number, a {@code UUID}, an enum, or a date or time of {@code java.time}.
   */
  String key();

  /**
   * What the keys belong to. By default it is the class's full name, a dot and the method's name,
   * so renaming either forgets what has run. Methods with the same name share their keys.
   */
  String name() default "";

  /**
   * The exceptions, with their subclasses, which mean that the method had no effect. They free the
   * key, so the next duplicate runs. One that comes after the method has returned, as from its
   * commit, does not.
   */
  Class<? extends Throwable>[] nothingHappened() default {};

  /** How long a call that is done is remembered, such as {@code 7d} or {@code ${orders.keep}}. */
  String keep() default "7d";

  /**
   * How long after its process dies a running call becomes unknown. The lease is renewed while the
   * method runs, so it need not cover the work.
   */
  String lease() default "30s";

  /** How long a duplicate of a running call waits for its result before it throws. */
  String waitFor() default "0s";
}
