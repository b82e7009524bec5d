package once.spring.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.function.Function;
import once.RequestInfo;
import once.Requests;
import once.spring.Resolution;
import once.spring.UnknownRequest;
import once.spring.UnknownRequestResolver;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Asks the application's resolvers about an unknown request, and tells the store their answer. */
public final class UnknownRequests {
  private static final Log LOG = LogFactory.getLog(UnknownRequests.class);

  private final Requests requests;
  private final List<UnknownRequestResolver> resolvers;

  /** The resolvers are asked in order, until one of them knows. */
  public UnknownRequests(Requests requests, List<UnknownRequestResolver> resolvers) {
    this.requests = requests;
    this.resolvers = List.copyOf(resolvers);
  }

  /**
   * Returns whether the request may no longer be unknown, so that it is worth beginning again. A
   * failure is logged, and leaves the request as it was.
   *
   * @param encode makes the stored form of an HTTP response
   */
  public boolean resolve(String scope, String key, Function<Resolution.Responded, byte[]> encode) {
    if (resolvers.isEmpty()) {
      return false;
    }
    try {
      RequestInfo info = requests.inspect(scope, key).orElse(null);
      if (info == null || info.state() != RequestInfo.State.UNKNOWN) {
        return true;
      }
      var request = new UnknownRequest(scope, key, info.note(), info.started(), info.fence());
      return resolvers.stream().anyMatch(each -> apply(each.resolve(request), info, encode));
    } catch (RuntimeException e) {
      LOG.error("An unknown request could not be resolved", e);
      return false;
    }
  }

  /** The store refuses an answer that another retry has overtaken, which is just as good. */
  private boolean apply(
      Resolution resolution, RequestInfo info, Function<Resolution.Responded, byte[]> encode) {
    if (resolution instanceof Resolution.NothingHappened) {
      requests.resolveAsRetry(info);
    } else if (resolution instanceof Resolution.Done done) {
      requests.resolveAsDone(info, done.result().getBytes(UTF_8));
    } else if (resolution instanceof Resolution.Responded response) {
      requests.resolveAsDone(info, encode.apply(response));
    } else {
      return false;
    }
    return true;
  }
}
