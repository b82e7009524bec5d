package once.spring.web;

import jakarta.servlet.http.HttpServletRequest;
import java.util.Collections;
import java.util.List;
import once.http.Gate;
import once.http.Header;
import once.http.Idempotency;
import once.http.Incoming;
import once.http.Response;
import once.spring.Resolution;
import once.spring.support.UnknownRequests;

/** All that guards one handler. It is made once, so that a request needs no reflection. */
record Route(
    Idempotency idempotency,
    List<Class<? extends Throwable>> nothingHappened,
    int maxResponseBytes,
    Callers callers,
    UnknownRequests unknownRequests) {

  Incoming describe(HttpServletRequest request, Payload payload) {
    String path = request.getRequestURI();
    String query = request.getQueryString();
    return new Incoming(
        callers.of(request),
        request.getMethod(),
        query == null ? path : path + "?" + query,
        Collections.list(request.getHeaders(idempotency.header())),
        payload.body(),
        payload.contentType(),
        payload.parts(),
        null,
        null);
  }

  Gate begin(Incoming request) {
    Gate gate = idempotency.begin(request);
    boolean resolved =
        gate.unknown() && unknownRequests.resolve(request.caller(), gate.key(), this::encode);
    return resolved ? idempotency.begin(request) : gate;
  }

  private byte[] encode(Resolution.Responded response) {
    List<Header> headers =
        response.headers().entrySet().stream()
            .map(header -> new Header(header.getKey(), header.getValue()))
            .toList();
    return idempotency.encode(new Response(response.status(), headers, response.body()));
  }
}
