package once.spring;

/**
 * One run of an {@link Idempotent} handler, which the handler may take as a parameter.
 *
 * <pre>{@code
 * @Idempotent
 * @PostMapping("/payments")
 * Receipt pay(@RequestBody Payment payment, Attempt attempt) {
 *   return bank.charge(payment, attempt.caller() + ":" + attempt.key());
 * }
 * }</pre>
 *
 * <p>It may be passed to another thread, and is valid until the response ends.
 */
public interface Attempt {
  /** {@return who is calling} Two callers may use the same key, so pass both downstream. */
  String caller();

  /** {@return the key or the issued token, without quotes} It is the same in every retry. */
  String key();

  /** {@return the fencing number} It is higher than that of any earlier run with this key. */
  long fence();

  /**
   * States that the handler turned the request down before it did anything, as when it shows a form
   * again with its errors. The response is sent but not kept, and the key is free again.
   */
  void nothingHappened();
}
