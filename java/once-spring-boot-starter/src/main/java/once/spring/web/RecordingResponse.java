package once.spring.web;

import jakarta.servlet.Filter;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import once.http.Header;
import once.http.Response;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.web.util.WebUtils;

/**
 * A response whose body goes to a {@link HeldBody} while it has one, and otherwise straight out.
 */
final class RecordingResponse extends HttpServletResponseWrapper {
  private final Class<? extends Filter> maker;
  private volatile @Nullable HeldBody body;
  private volatile boolean errorSent;
  private @Nullable ServletOutputStream stream;
  private @Nullable PrintWriter writer;

  RecordingResponse(HttpServletResponse response, Class<? extends Filter> maker) {
    super(response);
    this.maker = maker;
  }

  /** Finds the wrapper that {@link InnerFilter} has made, if it has run. */
  static @Nullable RecordingResponse ofInnerFilter(HttpServletResponse response) {
    RecordingResponse found = WebUtils.getNativeResponse(response, RecordingResponse.class);
    return found != null && found.maker == InnerFilter.class ? found : null;
  }

  /** Sends an answer that {@code once} has made. Its headers replace any of the same names. */
  static void send(Response from, HttpServletResponse to) throws IOException {
    to.setStatus(from.status());
    Set<String> named = new HashSet<>();
    for (Header header : from.headers()) {
      if (named.add(header.name())) {
        to.setHeader(header.name(), header.value());
      } else {
        to.addHeader(header.name(), header.value());
      }
    }
    // An aspect that catches the refusal may have set the length of a body of its own.
    to.setContentLength(from.body().length);
    if (from.body().length > 0) {
      to.getOutputStream().write(from.body());
    }
  }

  /** The response that this one wraps. */
  HttpServletResponse target() {
    return (HttpServletResponse) getResponse();
  }

  /** Sends all further output to {@code held}, or straight out if that is null. */
  void divertTo(@Nullable HeldBody held) {
    body = held;
  }

  /** Whether the container is to make the body, from an error page. */
  boolean errorSent() {
    return errorSent;
  }

  List<Header> headers() {
    List<Header> headers = new ArrayList<>();
    // A container may keep the type apart from the other headers, and list a name for each line.
    String type = getContentType();
    if (type != null) {
      headers.add(new Header(HttpHeaders.CONTENT_TYPE, type));
    }
    for (String name : getHeaderNames()) {
      if (!has(headers, name)) {
        getHeaders(name).forEach(value -> headers.add(new Header(name, value)));
      }
    }
    return headers;
  }

  private static boolean has(List<Header> headers, String name) {
    for (Header header : headers) {
      if (header.name().equalsIgnoreCase(name)) {
        return true;
      }
    }
    return false;
  }

  @Override
  public ServletOutputStream getOutputStream() throws IOException {
    if (body == null) {
      return super.getOutputStream();
    }
    if (writer != null) {
      throw new IllegalStateException("getWriter() has already been called for this response");
    }
    if (stream == null) {
      stream = new Stream(body);
    }
    return stream;
  }

  @Override
  public PrintWriter getWriter() throws IOException {
    if (writer != null) {
      return writer;
    }
    if (body == null) {
      return super.getWriter();
    }
    if (stream != null) {
      throw new IllegalStateException(
          "getOutputStream() has already been called for this response");
    }
    String charset = getCharacterEncoding();
    super.setCharacterEncoding(charset);
    writer = new PrintWriter(new Encoder(body, charset));
    return writer;
  }

  // As in the container, the charset is fixed once there is a writer.

  @Override
  public void setCharacterEncoding(String charset) {
    if (writer == null) {
      super.setCharacterEncoding(charset);
    }
  }

  @Override
  public void setContentType(String type) {
    String charset = writer == null ? null : getCharacterEncoding();
    super.setContentType(type);
    if (charset != null) {
      super.setCharacterEncoding(charset);
    }
  }

  @Override
  public void flushBuffer() throws IOException {
    HeldBody held = body;
    if (held == null) {
      super.flushBuffer();
    } else {
      held.flush();
    }
  }

  @Override
  public boolean isCommitted() {
    HeldBody held = body;
    return (held != null && held.isClosed()) || super.isCommitted();
  }

  @Override
  public void resetBuffer() {
    super.resetBuffer();
    clearBody();
  }

  @Override
  public void reset() {
    super.reset();
    clearBody();
    stream = null;
    writer = null;
  }

  @Override
  public void sendError(int status) throws IOException {
    super.sendError(status);
    errorSent = true;
  }

  @Override
  public void sendError(int status, String message) throws IOException {
    super.sendError(status, message);
    errorSent = true;
  }

  @Override
  public void sendRedirect(String location) throws IOException {
    HeldBody held = body;
    if (held == null) {
      super.sendRedirect(location);
      return;
    }
    // The container's own redirect may end the response at once.
    resetBuffer();
    setStatus(SC_FOUND);
    setHeader(HttpHeaders.LOCATION, location);
    held.close();
  }

  private void clearBody() {
    HeldBody held = body;
    if (held != null) {
      held.clear();
    }
  }

  private static final class Stream extends ServletOutputStream {
    private final HeldBody body;

    Stream(HeldBody body) {
      this.body = body;
    }

    @Override
    public void write(int value) throws IOException {
      body.write(value);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      body.write(bytes, offset, length);
    }

    @Override
    public void flush() throws IOException {
      body.flush();
    }

    @Override
    public void close() {
      body.close();
    }

    @Override
    public boolean isReady() {
      return true;
    }

    @Override
    public void setWriteListener(WriteListener listener) {
      throw new IllegalStateException("an @Idempotent handler cannot use non-blocking output");
    }
  }

  /** A writer that keeps nothing back, so that the body is whole at any moment. */
  private static final class Encoder extends Writer {
    private final HeldBody body;
    private final Writer encoded;

    Encoder(HeldBody body, String charset) throws IOException {
      this.body = body;
      OutputStream neverFlushed =
          new OutputStream() {
            @Override
            public void write(int value) throws IOException {
              body.write(value);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
              body.write(bytes, offset, length);
            }
          };
      encoded = new OutputStreamWriter(neverFlushed, charset);
    }

    @Override
    public void write(char[] text, int offset, int length) throws IOException {
      encoded.write(text, offset, length);
      encoded.flush();
    }

    @Override
    public void flush() throws IOException {
      body.flush();
    }

    @Override
    public void close() {
      body.close();
    }
  }
}
