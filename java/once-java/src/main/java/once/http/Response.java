package once.http;

import java.util.List;
import once.internal.Call;
import once.internal.Reply;

/**
 * A response to store, or to send.
 *
 * @param status the HTTP status
 * @param headers the headers, of which a replay repeats only those that the policy lists
 * @param body the body, which is not copied
 * @param streamed whether the real body is not in {@code body}, and so cannot be kept
 * @param threw whether the server made this response of the handler's exception. A 4xx is then
 *     stored, and any other status makes the request unknown.
 */
public record Response(
    int status, List<Header> headers, byte[] body, boolean streamed, boolean threw) {

  /** Describes a whole response that a handler returned. */
  public Response(int status, List<Header> headers, byte[] body) {
    this(status, headers, body, false, false);
  }

  static Response read(Reply reply) {
    return new Response(
        (int) reply.number(),
        reply.list(each -> new Header(each.text(), each.text())),
        reply.bytes());
  }

  static void write(Call<?> call, Response response) {
    call.number(response.status)
        .list(response.headers, (each, header) -> each.text(header.name()).text(header.value()))
        .bytes(response.body)
        .bool(response.streamed)
        .bool(response.threw);
  }
}
