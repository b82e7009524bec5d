package once.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import once.OnceException;
import org.junit.jupiter.api.Test;

class LibraryTest {
  @Test
  void eachMessageOfTheLinkerGetsItsAdvice() {
    assertThat(Library.advice("/tmp/l.so: failed to map segment from shared object"))
        .contains("noexec");
    assertThat(Library.advice("Error loading shared library ld-linux-x86-64.so.2"))
        .contains("musl");
    assertThat(Library.advice("libc.so.6: version `GLIBC_2.34' not found")).contains("glibc");
    assertThat(Library.advice("Native Library /l.so already loaded in another classloader"))
        .contains("-Donce.native.library");
  }

  @Test
  void argumentsThatDoNotFitAnOperationAreAnError() {
    Operation<Boolean> parse = Operation.named("token.parse", Reply::bool);
    assertThatThrownBy(() -> parse.call(Pace.INSTANT).get()).isInstanceOf(OnceException.class);
    assertThatThrownBy(() -> parse.call(Pace.INSTANT).number(-1).get())
        .hasMessageContaining("disagree");
    assertThatThrownBy(() -> parse.call(Pace.INSTANT).text("").bool(true).get())
        .hasMessageContaining("disagree");
  }
}
