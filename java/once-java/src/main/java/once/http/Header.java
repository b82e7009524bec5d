package once.http;

/**
 * One header line.
 *
 * @param name its name, in any letter case
 * @param value its value
 */
public record Header(String name, String value) {}
