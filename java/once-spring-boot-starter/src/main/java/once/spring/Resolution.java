package once.spring;

import java.nio.charset.StandardCharsets;
import java.util.Map;

/** What an {@link UnknownRequestResolver} has found out about a request. */
public sealed interface Resolution {
  /** {@return the answer that leaves the request unknown} */
  static Resolution stillUnknown() {
    return new StillUnknown();
  }

  /** {@return the answer that the request had no effect} The retry then runs. */
  static Resolution nothingHappened() {
    return new NothingHappened();
  }

  /** {@return the answer that the request took effect} HTTP retries get 410, with no response. */
  static Resolution done() {
    return done("");
  }

  /**
   * States that a {@code @RunOnce} method took effect.
   *
   * @param result what its duplicates return, as text
   * @return the answer
   */
  static Resolution done(String result) {
    return new Done(result);
  }

  /**
   * States that an HTTP request took effect, and gives the response for its retries.
   *
   * @param status from 200 to 599
   * @param contentType the type of the body
   * @param body the body, which is sent in UTF-8
   * @return the answer
   */
  static Resolution done(int status, String contentType, String body) {
    return done(status, Map.of("Content-Type", contentType), body.getBytes(StandardCharsets.UTF_8));
  }

  /**
   * States that an HTTP request took effect, and gives the response for its retries.
   *
   * @param status from 200 to 599
   * @param headers the headers, of which only those that a replay repeats are kept
   * @param body the body
   * @return the answer
   */
  static Resolution done(int status, Map<String, String> headers, byte[] body) {
    return new Responded(status, headers, body);
  }

  /** Nothing is known yet. */
  record StillUnknown() implements Resolution {}

  /** The request had no effect. */
  record NothingHappened() implements Resolution {}

  /**
   * The request took effect.
   *
   * @param result the text to store as its response
   */
  record Done(String result) implements Resolution {}

  /**
   * The HTTP request took effect.
   *
   * @param status the status of its response
   * @param headers the headers of its response
   * @param body the body of its response
   */
  record Responded(int status, Map<String, String> headers, byte[] body) implements Resolution {
    /** Checks the status, and copies the headers. */
    public Responded {
      if (status < 200 || status > 599) {
        throw new IllegalArgumentException("the status must be from 200 to 599, not " + status);
      }
      headers = Map.copyOf(headers);
    }
  }
}
