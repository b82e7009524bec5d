package once.http;

import once.internal.Call;

/**
 * A field or a file of a multipart form.
 *
 * @param name the field's name
 * @param content its bytes, which are not copied
 * @param filename the file's name, or an empty string for a field
 * @param contentType the part's type, or an empty string if it has none
 */
public record Part(String name, byte[] content, String filename, String contentType) {
  static void write(Call<?> call, Part part) {
    call.text(part.name).bytes(part.content).text(part.filename).text(part.contentType);
  }
}
