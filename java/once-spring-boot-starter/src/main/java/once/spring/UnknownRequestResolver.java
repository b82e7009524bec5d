package once.spring;

/**
 * A bean that says, from the application's own data, what became of a request that was interrupted.
 * It is asked when a retry finds the request unknown, on the thread of that retry.
 *
 * <pre>{@code
 * @Bean
 * UnknownRequestResolver payments(PaymentRepository payments) {
 *   return request ->
 *       !request.operation().equals("POST /payments")
 *           ? Resolution.stillUnknown()
 *           : payments
 *               .find(request.caller(), request.key())
 *               .map(paid -> Resolution.done(201, "application/json", paid.toJson()))
 *               .orElse(Resolution.nothingHappened());
 * }
 * }</pre>
 *
 * <p>The first run may still be going, as after an asynchronous handler has timed out. So answer
 * {@link Resolution#nothingHappened} only if that run can no longer take effect beside a second
 * one, for example because the table has a unique index on the caller and the key.
 */
@FunctionalInterface
public interface UnknownRequestResolver {
  /**
   * Looks a request up. Several retries may ask at once, and the first answer counts. An exception
   * is logged, and leaves the request unknown.
   *
   * @param request the request that may or may not have taken effect
   * @return what became of it
   */
  Resolution resolve(UnknownRequest request);
}
