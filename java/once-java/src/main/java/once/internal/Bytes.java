package once.internal;

import java.io.ByteArrayOutputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;

/** Numbers and text as bytes. */
public final class Bytes {
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private Bytes() {}

  static long getLong(byte[] bytes, int at) {
    return (long) LONG.get(bytes, at);
  }

  static void putLong(byte[] bytes, int at, long value) {
    LONG.set(bytes, at, value);
  }

  /**
   * Copies {@code text} if it is all ASCII, and otherwise leaves rubbish in as many bytes. The
   * eight bytes before {@code at} must exist.
   */
  @SuppressWarnings(
      "deprecation") // It copies low bytes, and nothing else does so without allocating.
  static boolean putAscii(byte[] bytes, int at, String text) {
    int length = text.length();
    // For a string that the JVM holds as Latin-1, the compiler removes this loop.
    for (int i = 0; i < length; i++) {
      if (text.charAt(i) > 0xFF) {
        return false;
      }
    }
    text.getBytes(0, length, bytes, at);
    long seen = 0;
    for (int i = 0; i < length - Long.BYTES; i += Long.BYTES) {
      seen |= getLong(bytes, at + i);
    }
    long last = getLong(bytes, at + length - Long.BYTES);
    seen |= length >= Long.BYTES ? last : last & ~(-1L >>> Byte.SIZE * length);
    return (seen & 0x8080808080808080L) == 0;
  }

  /**
   * Encodes text as UTF-8. A lone surrogate takes the three bytes of its number, as in WTF-8. The
   * JDK would put a question mark in its place, and so give two keys the same bytes.
   */
  public static byte[] encode(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isSurrogate(text.charAt(i))) {
        return encodeWithSurrogates(text);
      }
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }

  private static byte[] encodeWithSurrogates(String text) {
    var out = new ByteArrayOutputStream();
    int start = 0;
    for (int i = 0; i < text.length(); ) {
      int point = text.codePointAt(i);
      int next = i + Character.charCount(point);
      if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
        out.writeBytes(text.substring(start, i).getBytes(StandardCharsets.UTF_8));
        out.write(0xE0 | point >> 12);
        out.write(0x80 | (point >> 6 & 0x3F));
        out.write(0x80 | (point & 0x3F));
        start = next;
      }
      i = next;
    }
    out.writeBytes(text.substring(start).getBytes(StandardCharsets.UTF_8));
    return out.toByteArray();
  }

  /** The inverse of {@link #encode}. Bytes that it never gives become U+FFFD. */
  public static String decode(byte[] bytes) {
    return decode(bytes, 0, bytes.length);
  }

  static String decode(byte[] bytes, int start, int end) {
    String plain = new String(bytes, start, end - start, StandardCharsets.UTF_8);
    if (plain.indexOf(0xFFFD) < 0) {
      return plain;
    }
    var text = new StringBuilder();
    for (int i = start; i + 2 < end; i++) {
      if (bytes[i] == (byte) 0xED
          && (bytes[i + 1] & 0xE0) == 0xA0
          && (bytes[i + 2] & 0xC0) == 0x80) {
        text.append(new String(bytes, start, i - start, StandardCharsets.UTF_8));
        text.append((char) (0xD000 | (bytes[i + 1] & 0x3F) << 6 | (bytes[i + 2] & 0x3F)));
        start = i + 3;
      }
    }
    return text.append(new String(bytes, start, end - start, StandardCharsets.UTF_8)).toString();
  }
}
