package once.http;

import java.util.List;
import once.internal.Call;
import org.jspecify.annotations.Nullable;

/**
 * A request as it arrived.
 *
 * @param caller the authenticated user or tenant, and never an identity that the client merely
 *     claims. An empty one is refused with 403.
 * @param method the HTTP method
 * @param target the path and the query, as the client sent them
 * @param keys the value of each line of the header that {@link Idempotency#header} names
 * @param body the body, which is not copied
 * @param contentType the value of {@code Content-Type}, by which a form is recognized
 * @param parts the parts of a multipart form whose body the server has consumed, or none
 * @param key the application's own key of 1 to 4,096 bytes, in place of the header and the field
 * @param fingerprint the application's own account of the payload, in place of query and body
 */
public record Incoming(
    String caller,
    String method,
    String target,
    List<String> keys,
    byte[] body,
    String contentType,
    List<Part> parts,
    @Nullable String key,
    @Nullable String fingerprint) {

  /** Describes a request that is not a form, and whose key is in the header. */
  public Incoming(String caller, String method, String target, List<String> keys, byte[] body) {
    this(caller, method, target, keys, body, "", List.of(), null, null);
  }

  /** Leaves out the query and the keys, which may be secret, and any control character. */
  @Override
  public String toString() {
    String line = method + " " + target.split("\\?", 2)[0];
    return "Incoming[" + line.replaceAll("\\p{Cc}", "?") + "]";
  }

  static void write(Call<?> call, Incoming request) {
    call.text(request.caller)
        .text(request.method)
        .text(request.target)
        .list(request.keys, Call::text)
        .bytes(request.body)
        .text(request.contentType)
        .list(request.parts, Part::write)
        .optional(request.key, Call::text)
        .optional(request.fingerprint, Call::text);
  }
}
