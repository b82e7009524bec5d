package once.spring.web;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.WebUtils;

/**
 * A request that gives the handler the body which the guard has read. It changes nothing until the
 * request has an exchange. It is made before the servlet, so that an injected request has it too.
 */
final class RereadableRequest extends HttpServletRequestWrapper {
  private final ServletResponse response;
  private @Nullable Body body;
  private @Nullable BufferedReader reader;

  RereadableRequest(HttpServletRequest request, ServletResponse response) {
    super(request);
    this.response = response;
  }

  @Override
  public ServletInputStream getInputStream() throws IOException {
    if (body == null) {
      Exchange exchange = Exchange.of(this);
      if (exchange == null) {
        return super.getInputStream();
      }
      body = new Body(exchange.requestBody());
    }
    return body;
  }

  @Override
  public BufferedReader getReader() throws IOException {
    if (reader == null) {
      if (Exchange.of(this) == null) {
        return super.getReader();
      }
      String charset =
          Objects.requireNonNullElse(getCharacterEncoding(), WebUtils.DEFAULT_CHARACTER_ENCODING);
      reader = new BufferedReader(new InputStreamReader(getInputStream(), charset));
    }
    return reader;
  }

  /**
   * For a handler that uses the servlet API's own asynchronous mode, which Spring does not. Its
   * response must be the recorded one, and no filter runs when it completes.
   */
  @Override
  public AsyncContext startAsync() {
    Exchange exchange = Exchange.of(this);
    if (exchange == null) {
      return super.startAsync();
    }
    AsyncContext context = startAsync(this, response);
    InvocationHandler endingFirst =
        (proxy, method, arguments) -> {
          if (method.getName().equals("complete")) {
            exchange.beforeComplete();
          }
          try {
            return method.invoke(context, arguments);
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        };
    return (AsyncContext)
        Proxy.newProxyInstance(
            AsyncContext.class.getClassLoader(), new Class<?>[] {AsyncContext.class}, endingFirst);
  }

  private static final class Body extends ServletInputStream {
    private final ByteArrayInputStream bytes;

    Body(byte[] bytes) {
      this.bytes = new ByteArrayInputStream(bytes);
    }

    @Override
    public int read() {
      return bytes.read();
    }

    @Override
    public int read(byte[] into, int offset, int length) {
      return length == 0 ? 0 : bytes.read(into, offset, length);
    }

    @Override
    public byte[] readAllBytes() {
      return bytes.readAllBytes();
    }

    @Override
    public int available() {
      return bytes.available();
    }

    @Override
    public boolean isFinished() {
      return bytes.available() == 0;
    }

    @Override
    public boolean isReady() {
      return true;
    }

    @Override
    public void setReadListener(ReadListener listener) {
      throw new IllegalStateException("an @Idempotent handler cannot use non-blocking input");
    }
  }
}
