package once.spring.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.springframework.http.MediaType.APPLICATION_FORM_URLENCODED_VALUE;
import static org.springframework.http.MediaType.MULTIPART_FORM_DATA_VALUE;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.BiConsumer;
import once.http.Part;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;
import org.springframework.web.multipart.MultipartFile;
import org.springframework.web.multipart.MultipartHttpServletRequest;
import org.springframework.web.util.WebUtils;

/** What a request carries, in the terms of {@link once.http.Incoming}. */
record Payload(String contentType, byte[] body, List<Part> parts) {
  private static final byte[] EMPTY = {};
  private static final int FIRST_READ_BYTES = 64 << 10;

  /** Reads the payload, or returns null if it is longer than {@code limit}. */
  static @Nullable Payload read(HttpServletRequest request, int limit)
      throws IOException, ServletException {
    long declared = request.getContentLengthLong();
    if (declared > limit) {
      return null;
    }
    String type = Objects.requireNonNullElse(request.getContentType(), "");
    if (StringUtils.startsWithIgnoreCase(type, "multipart/")) {
      var parsed = WebUtils.getNativeRequest(request, MultipartHttpServletRequest.class);
      if (parsed != null) {
        return ofParts(partsOf(parsed, limit), limit);
      }
    }
    // Any filter may or may not have made the container parse a form. So that a request always
    // counts the same, the container always parses it.
    boolean form = StringUtils.startsWithIgnoreCase(type, APPLICATION_FORM_URLENCODED_VALUE);
    byte[] body = form ? encodeFields(request) : EMPTY;
    byte[] unread = readAll(request.getInputStream(), declared, limit);
    if (unread == null || body.length > limit) {
      return null;
    }
    if (unread.length > 0 || form) {
      return new Payload(type, unread.length > 0 ? unread : body, List.of());
    }
    if (declared > 0) {
      if (StringUtils.startsWithIgnoreCase(type, MULTIPART_FORM_DATA_VALUE)) {
        return ofParts(containerParts(request, limit), limit);
      }
      throw new IllegalStateException(
          "A filter has consumed the request's body, so @Idempotent cannot tell a retry from"
              + " another request. Make the filter pass on a request whose body can be read.");
    }
    // MockMvc gives a form's fields with no body, and with no type.
    return type.isEmpty()
        ? new Payload(APPLICATION_FORM_URLENCODED_VALUE, encodeFields(request), List.of())
        : new Payload(type, EMPTY, List.of());
  }

  /** The declared length is only a hint. A client may lie, and a filter may decompress. */
  private static byte @Nullable [] readAll(InputStream in, long declared, int limit)
      throws IOException {
    byte[] bytes = EMPTY;
    int size = 0;
    // The array grows only when one more byte has come.
    for (int next = in.read(); next >= 0; next = in.read()) {
      if (size == limit) {
        return null;
      }
      long most = declared > size ? declared : limit;
      long step = Math.max(16L * size, declared > size ? FIRST_READ_BYTES : 1024);
      bytes = Arrays.copyOf(bytes, (int) Math.min(step, most));
      bytes[size++] = (byte) next;
      size += in.readNBytes(bytes, size, bytes.length - size);
      if (size < bytes.length) {
        return Arrays.copyOf(bytes, size);
      }
    }
    return bytes;
  }

  /** Encodes the fields as a browser does, which usually gives the very bytes that it sent. */
  private static byte[] encodeFields(HttpServletRequest request) {
    String encoding = request.getCharacterEncoding();
    Charset charset = encoding == null ? UTF_8 : Charset.forName(encoding);
    StringJoiner form = new StringJoiner("&");
    forEachField(
        request,
        (name, value) ->
            form.add(URLEncoder.encode(name, charset) + "=" + URLEncoder.encode(value, charset)));
    return form.toString().getBytes(UTF_8);
  }

  /** The servlet API lists the query's values of each name first, and then those of the form. */
  private static void forEachField(HttpServletRequest request, BiConsumer<String, String> action) {
    Map<String, Integer> inQuery = new HashMap<>();
    for (String pair : StringUtils.tokenizeToStringArray(request.getQueryString(), "&")) {
      inQuery.merge(decodeName(pair), 1, Integer::sum);
    }
    request
        .getParameterMap()
        .forEach(
            (name, values) -> {
              for (int i = inQuery.getOrDefault(name, 0); i < values.length; i++) {
                action.accept(name, Objects.requireNonNullElse(values[i], ""));
              }
            });
  }

  private static String decodeName(String pair) {
    try {
      return URLDecoder.decode(pair.split("=", 2)[0], UTF_8);
    } catch (IllegalArgumentException malformed) {
      return ""; // The container has dropped this pair.
    }
  }

  private static @Nullable Payload ofParts(List<Part> parts, int limit) {
    long size = parts.stream().mapToLong(part -> part.content().length).sum();
    return size > limit ? null : new Payload("", EMPTY, parts);
  }

  private static List<Part> partsOf(MultipartHttpServletRequest request, int limit)
      throws IOException, ServletException {
    List<Part> parts = containerParts(request, limit);
    if (!parts.isEmpty()) {
      return parts;
    }
    // MockMvc, or a resolver that does its own parsing.
    forEachField(request, (name, value) -> parts.add(part(name, value.getBytes(UTF_8), "", "")));
    for (List<MultipartFile> files : request.getMultiFileMap().values()) {
      for (MultipartFile file : files) {
        parts.add(
            part(
                file.getName(),
                file.getBytes(),
                file.getOriginalFilename(),
                file.getContentType()));
      }
    }
    return parts;
  }

  /** Stops reading once the parts are longer than {@code limit}. */
  private static List<Part> containerParts(HttpServletRequest request, int limit)
      throws IOException, ServletException {
    List<Part> parts = new ArrayList<>();
    int room = limit + 1;
    for (jakarta.servlet.http.Part part : request.getParts()) {
      byte[] content = new byte[(int) Math.min(part.getSize(), room)];
      try (InputStream in = part.getInputStream()) {
        room -= in.readNBytes(content, 0, content.length);
      }
      parts.add(part(part.getName(), content, part.getSubmittedFileName(), part.getContentType()));
    }
    return parts;
  }

  private static Part part(
      String name, byte[] content, @Nullable String filename, @Nullable String type) {
    return new Part(
        name,
        content,
        Objects.requireNonNullElse(filename, ""),
        Objects.requireNonNullElse(type, ""));
  }
}
