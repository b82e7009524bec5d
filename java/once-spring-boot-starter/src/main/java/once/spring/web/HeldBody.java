package once.spring.web;

import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * The body of a guarded response. It keeps a copy of up to a limit, and holds back whatever would
 * let the client see the response end before {@link #release}.
 *
 * <p>An ordinary body is held whole. A stream goes out when it is flushed, and a body over the
 * limit as it is written. Their last byte still waits if the client knows the length.
 *
 * <p>A stream is written on one thread and may be ended on another. The lock is not a monitor,
 * since a write may block a virtual thread.
 */
final class HeldBody extends OutputStream {
  private static final byte[] EMPTY = {};

  private final HttpServletResponse target;
  private final int limit;
  private final BooleanSupplier streaming;
  private final Lock lock = new ReentrantLock();

  private byte[] bytes = EMPTY;
  private int size;
  private int sent; // How many of the bytes have gone to the target.
  private boolean overLimit; // If so, the bytes are only the last one written.
  private volatile boolean closed;
  private volatile boolean clientLeft;

  /** A flush counts only while {@code streaming} says so, since Spring flushes every body. */
  HeldBody(HttpServletResponse target, int limit, BooleanSupplier streaming) {
    this.target = target;
    this.limit = limit;
    this.streaming = streaming;
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] more, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, more.length);
    lock.lock();
    try {
      if (closed || length == 0) {
        return;
      }
      if (!overLimit && length <= limit - size) {
        if (length > bytes.length - size) {
          bytes = Arrays.copyOf(bytes, Math.max(size + length, (int) Math.min(4L * size, limit)));
        }
        System.arraycopy(more, offset, bytes, size, length);
        size += length;
        return;
      }
      overLimit = true;
      sendUpTo(size);
      send(more, offset, length - 1);
      bytes = new byte[] {more[offset + length - 1]};
      size = 1;
      sent = 0;
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void flush() throws IOException {
    lock.lock();
    try {
      if (closed || !streaming.getAsBoolean() || endsWithItsHeaders()) {
        return;
      }
      int end = target.containsHeader(HttpHeaders.CONTENT_LENGTH) ? size - 1 : size;
      if (end >= 0) {
        sendUpTo(end);
        target.flushBuffer();
      }
    } finally {
      lock.unlock();
    }
  }

  /** Ignores all later output. What has been written is still held. */
  @Override
  public void close() {
    closed = true;
  }

  boolean isClosed() {
    return closed;
  }

  /** Whether some of the body could not be written to the client. */
  boolean clientLeft() {
    return clientLeft;
  }

  /** Forgets the body, as the target has done. */
  void clear() {
    lock.lock();
    try {
      size = 0;
      sent = 0;
      overLimit = false;
    } finally {
      lock.unlock();
    }
  }

  /** Closes the body, and returns it. It is null if it was over the limit. */
  byte @Nullable [] whole() {
    lock.lock();
    try {
      closed = true;
      if (overLimit) {
        return null;
      }
      return size == bytes.length ? bytes : Arrays.copyOf(bytes, size);
    } finally {
      lock.unlock();
    }
  }

  /** Closes the body, and gives the target what it has not had yet. */
  void release() throws IOException {
    lock.lock();
    try {
      closed = true;
      if (!clientLeft) {
        sendUpTo(size);
      }
    } finally {
      lock.unlock();
    }
  }

  private boolean endsWithItsHeaders() {
    int status = target.getStatus();
    return status == HttpServletResponse.SC_NO_CONTENT
        || status == HttpServletResponse.SC_RESET_CONTENT
        || status == HttpServletResponse.SC_NOT_MODIFIED;
  }

  private void sendUpTo(int end) throws IOException {
    if (end > sent) {
      send(bytes, sent, end - sent);
      sent = end;
    }
  }

  private void send(byte[] from, int offset, int length) throws IOException {
    try {
      target.getOutputStream().write(from, offset, length);
    } catch (IOException e) {
      clientLeft = true;
      throw e;
    }
  }
}
