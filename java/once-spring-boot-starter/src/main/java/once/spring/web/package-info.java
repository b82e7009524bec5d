/**
 * Guards the Spring MVC handlers that have {@link once.spring.Idempotent}.
 *
 * <p>This package adapts the servlet API to {@link once.http.Idempotency}, which has the rules. A
 * guarded request passes these, from the outside in, and they share one {@code Exchange}:
 *
 * <ol>
 *   <li>{@code OuterFilter} records a response that other filters or an error page make.
 *   <li>{@code InnerFilter} wraps the request and the response, and usually ends the exchange.
 *   <li>{@code GuardAdapter} sees the annotation, reads the body and starts the recording.
 *   <li>The advice of {@code IdempotentPostProcessor} begins the request. It comes after any advice
 *       that may authorize, so a replay passes all the authorization that the first request did.
 * </ol>
 */
@NullMarked
package once.spring.web;

import org.jspecify.annotations.NullMarked;
