package once.http;

/**
 * One header line. Its {@code toString} leaves out the value, which may be a cookie or a ticket.
 *
 * @param name its name, in any letter case
 * @param value its value
 */
public record Header(String name, String value) {
  @Override
  public String toString() {
    return "Header[" + name + "]";
  }
}
