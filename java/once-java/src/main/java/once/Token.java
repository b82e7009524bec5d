package once;

import java.util.Optional;
import java.util.UUID;
import once.internal.Call;
import once.internal.Operation;
import once.internal.Pace;
import once.internal.Reply;
import org.jspecify.annotations.Nullable;

/** A one-time token: a version 4 UUID. Its {@code toString} hides it, so use {@link #text}. */
public final class Token {
  private static final Operation<Optional<Token>> PARSE =
      Operation.named("token.parse", reply -> reply.optional(Token::read));

  // Its 16 bytes, as two little-endian numbers.
  private final long first;
  private final long second;

  private Token(long first, long second) {
    this.first = first;
    this.second = second;
  }

  /** Reads the 36-character form, in either letter case. Anything else gives nothing. */
  public static Optional<Token> parse(String text) {
    return PARSE.call(Pace.INSTANT).text(text).get();
  }

  static Token read(Reply reply) {
    return new Token(reply.number(), reply.number());
  }

  static void write(Call<?> call, Token token) {
    call.number(token.first).number(token.second);
  }

  /**
   * Returns the text to send to the owner, such as {@code 3f2b8c1e-7a4d-4e9b-a1c6-5d0e8f7b2a93}.
   */
  public String text() {
    return new UUID(Long.reverseBytes(first), Long.reverseBytes(second)).toString();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Token token && first == token.first && second == token.second;
  }

  @Override
  public int hashCode() {
    return Long.hashCode(first);
  }

  @Override
  public String toString() {
    return "Token[hidden; use text()]";
  }
}
