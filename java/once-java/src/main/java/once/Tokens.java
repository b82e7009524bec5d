package once;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import once.internal.Call;
import once.internal.Handle;
import once.internal.Operation;

/** One-time tokens. Issue one with the form, and consume it with the submit. */
public final class Tokens {
  private static final Operation<Token> ISSUE = Operation.named("tokens.issue", Token::read);
  private static final Operation<List<Token>> ISSUE_MANY =
      Operation.named("tokens.issueMany", reply -> reply.list(Token::read));
  private static final Operation<Outcome> CONSUME =
      Operation.named("tokens.consume", Outcome::read);
  private static final Operation<Outcome> CONSUME_TEXT =
      Operation.named("tokens.consumeText", Outcome::read);
  private static final Operation<List<Outcome>> CONSUME_ALL =
      Operation.named("tokens.consumeAll", reply -> reply.list(Outcome::readInBatch));
  private static final Operation<List<Outcome>> CONSUME_EACH =
      Operation.named("tokens.consumeEach", reply -> reply.list(Outcome::readInBatch));
  private static final Operation<Outcome> REVOKE = Operation.named("tokens.revoke", Outcome::read);

  private final Handle store;

  Tokens(Handle store) {
    this.store = store;
  }

  /**
   * Makes a token that only {@code owner} can consume, for at least {@code ttl}. The owner is any
   * text that names the caller, such as a user or session id.
   */
  public Token issue(String owner, Duration ttl) {
    return issueCall(owner, ttl).get();
  }

  /** As {@link #issue(String, Duration)}, without blocking. */
  public CompletableFuture<Token> issueAsync(String owner, Duration ttl) {
    return issueCall(owner, ttl).later();
  }

  private Call<Token> issueCall(String owner, Duration ttl) {
    return ISSUE.on(store).text(owner).millis(ttl);
  }

  /** Issues up to 100 million tokens, which share syncs. After an error, none is usable. */
  public List<Token> issueMany(String owner, Duration ttl, int count) {
    return issueManyCall(owner, ttl, count).get();
  }

  /** As {@link #issueMany(String, Duration, int)}, without blocking. */
  public CompletableFuture<List<Token>> issueManyAsync(String owner, Duration ttl, int count) {
    return issueManyCall(owner, ttl, count).later();
  }

  private Call<List<Token>> issueManyCall(String owner, Duration ttl, int count) {
    return ISSUE_MANY.on(store).text(owner).millis(ttl).number(count);
  }

  /**
   * Checks and deletes in one step, so of all the calls for a token, one wins. A token that is
   * malformed, unknown, expired, spent or someone else's is refused. A wrong owner does not destroy
   * the token.
   */
  public Outcome consume(String text, String owner) {
    return consumeCall(text, owner).get();
  }

  /** As {@link #consume(String, String)}, without blocking. */
  public CompletableFuture<Outcome> consumeAsync(String text, String owner) {
    return consumeCall(text, owner).later();
  }

  private Call<Outcome> consumeCall(String text, String owner) {
    return CONSUME_TEXT.on(store).text(text).text(owner);
  }

  /** As {@link #consume(String, String)}. */
  public Outcome consume(Token token, String owner) {
    return consumeCall(token, owner).get();
  }

  /** As {@link #consume(Token, String)}, without blocking. */
  public CompletableFuture<Outcome> consumeAsync(Token token, String owner) {
    return consumeCall(token, owner).later();
  }

  private Call<Outcome> consumeCall(Token token, String owner) {
    return CONSUME.on(store).with(token, Token::write).text(owner);
  }

  /**
   * Consumes each token in order, faster than single calls would, and gives an outcome for each. If
   * the store failed for one token, asking whether that one won or was refused throws the error.
   */
  public List<Outcome> consumeMany(List<Token> tokens, String owner) {
    return consumeManyCall(tokens, owner).get();
  }

  /** As {@link #consumeMany(List, String)}, without blocking. */
  public CompletableFuture<List<Outcome>> consumeManyAsync(List<Token> tokens, String owner) {
    return consumeManyCall(tokens, owner).later();
  }

  private Call<List<Outcome>> consumeManyCall(List<Token> tokens, String owner) {
    return CONSUME_ALL.on(store).list(tokens, Token::write).text(owner);
  }

  /** As {@link #consumeMany(List, String)}, with one owner for each token. */
  public List<Outcome> consumeMany(List<Token> tokens, List<String> owners) {
    return consumeManyCall(tokens, owners).get();
  }

  /** As {@link #consumeMany(List, List)}, without blocking. */
  public CompletableFuture<List<Outcome>> consumeManyAsync(
      List<Token> tokens, List<String> owners) {
    return consumeManyCall(tokens, owners).later();
  }

  private Call<List<Outcome>> consumeManyCall(List<Token> tokens, List<String> owners) {
    return CONSUME_EACH.on(store).list(tokens, Token::write).list(owners, Call::text);
  }

  /**
   * Deletes a token whoever owns it. A win means that nobody consumed it and nobody will. It is
   * refused once a request has begun with the token; if that request is released, revoke the token
   * again.
   */
  public Outcome revoke(Token token) {
    return revokeCall(token).get();
  }

  /** As {@link #revoke(Token)}, without blocking. */
  public CompletableFuture<Outcome> revokeAsync(Token token) {
    return revokeCall(token).later();
  }

  private Call<Outcome> revokeCall(Token token) {
    return REVOKE.on(store).with(token, Token::write);
  }
}
