package once;

import static once.Fixtures.MINUTE;
import static once.Fixtures.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Text reaches the store as the bytes that another client would send. */
class TextTest {
  private static final List<String> ODD =
      List.of(
          "?",
          "\ufffd",
          "\ud83d",
          "\ude00",
          "\ude00\ud83d",
          "\ud83d\ude00",
          "a\0b",
          "a",
          "é",
          "\u00c3\u00a9",
          "\u0161",
          "\ud83dé\ufffd\ud83d\ude00\udfff");

  @Test
  void keysAreUtf8(@TempDir Path dir) throws IOException {
    try (var server = new Server(dir);
        Store store = Store.connect(server.url("once"))) {
      for (String key : List.of("\ud83d\ude00", "a\0b", "é", "日本語".repeat(1000))) {
        assertTrue(store.keys().claim(key, MINUTE).won());
        assertThat(server.send("EXISTS", new String(bytes(key), StandardCharsets.ISO_8859_1)))
            .isEqualTo(":1");
      }
      assertTrue(store.keys().claim("x\ud83d", MINUTE).won());
      assertThat(server.send("EXISTS", "x\u00ed\u00a0\u00bd")).isEqualTo(":1");
    }
  }

  @Test
  void differentTextsStayDifferentAndComeBackWhole() {
    try (Store store = Store.inMemory()) {
      for (String text : ODD) {
        assertTrue(store.keys().claim(text, MINUTE).won(), text);
        String ticket = store.tickets().issue("p", text, MINUTE);
        assertThat(store.tickets().redeem("p", ticket).value().subject()).isEqualTo(text);
        String token = store.tokens().issue(text, MINUTE).text();
        assertThat(ODD)
            .filteredOn(owner -> store.tokens().consume(token, owner).won())
            .containsExactly(text);
      }
    }
  }

  @Test
  void onlyTheTextOfATokenConsumesIt() {
    try (Store store = Store.inMemory()) {
      String token = store.tokens().issue("ann", MINUTE).text();
      String sameLowBytes = (char) (token.charAt(0) + 0x100) + token.substring(1);
      for (String other :
          List.of(sameLowBytes, token + "\0", token + "x".repeat(5000), token.substring(1), "")) {
        assertTrue(store.tokens().consume(other, "ann").refused());
      }
      assertTrue(store.tokens().consume(token, "ann").won());
    }
  }

  @Test
  void ownersOfEachLengthAreToldApart() {
    try (Store store = Store.inMemory()) {
      for (int length = 0; length < 1200; length++) {
        String stem = "u".repeat(length);
        String token = store.tokens().issue(stem + "a", MINUTE).text();
        assertTrue(store.tokens().consume(token, stem + "b").refused());
        assertTrue(store.tokens().consume(token, stem + "a").won());
      }
    }
  }

  @Test
  void aCharacterOutsideAsciiIsEncodedWhereverItStands() {
    try (Store store = Store.inMemory()) {
      for (int length = 1; length <= 26; length++) {
        for (int at = 0; at < length; at++) {
          for (String odd : List.of("\u0080", "\u00e9", "\u0141")) {
            String text = "a".repeat(at) + odd + "a".repeat(length - at - 1);
            String ticket = store.tickets().issue("p", text, MINUTE);
            assertThat(store.tickets().redeem("p", ticket).value().subject()).isEqualTo(text);
          }
        }
      }
    }
  }

  /** A reply crosses in a number, over the arguments, in a new array, or as an address. */
  @Test
  void valuesOfEachSizeComeBackWhole(@TempDir Path dir) {
    int[] sizes = {0, 1, 117, 118, 119, 245, 246, 247, 1024, 2047, 2048, 2049, 1 << 20};
    try (Store store = Store.open(dir)) {
      for (int size : sizes) {
        byte[] value = new byte[size];
        new Random(size).nextBytes(value);
        store.keys().putAsync("k", value, MINUTE);
        // This one must wait for the sync, and so comes through the inbox.
        assertArrayEquals(value, store.keys().getAsync("k").join().orElseThrow());
        assertArrayEquals(value, store.keys().get("k").orElseThrow());
      }
    }
  }

  @Test
  void oneReplyMayHoldSeveralLongTexts() {
    String scope = "s".repeat(4096);
    String key = "\u00e9".repeat(2048);
    try (Store store = Store.inMemory()) {
      store.requests().run(Request.of(scope, key, ""), fence -> Report.done(scope));
      RequestInfo info = store.requests().inspect(scope, key).orElseThrow();
      assertThat(List.of(info.scope(), info.key())).containsExactly(scope, key);
      assertArrayEquals(bytes(scope), info.response().orElseThrow());
    }
  }
}
