package once;

import java.util.List;
import once.internal.Reply;

/**
 * A page of the unknown requests.
 *
 * @param requests those of this page, which may be none before the last page
 * @param cursor the cursor of the next page, or {@link #FIRST} after the last
 */
public record UnknownRequests(List<RequestInfo> requests, String cursor) {
  /** The cursor of the first page. */
  public static final String FIRST = "0";

  static UnknownRequests read(Reply reply) {
    return new UnknownRequests(reply.list(RequestInfo::new), reply.text());
  }

  /** Returns whether no page follows this one. */
  public boolean isLast() {
    return cursor.equals(FIRST);
  }
}
