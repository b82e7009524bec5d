package once.spring.test;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import once.spring.RunOnce;
import once.spring.RunOnceException;
import once.spring.autoconfigure.OnceAutoConfiguration;
import once.spring.runonce.RunOnceAutoConfiguration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** A test that names a store gets that store, with its real clock. */
@DirtiesContext
@SpringBootTest(
    classes = NamedStoreTest.Job.class,
    webEnvironment = SpringBootTest.WebEnvironment.NONE)
class NamedStoreTest {
  @TempDir static Path folder;

  @ImportAutoConfiguration({OnceAutoConfiguration.class, RunOnceAutoConfiguration.class})
  static class Job {
    @RunOnce(key = "#day", lease = "600ms")
    CompletableFuture<Integer> run(String day, CompletableFuture<Integer> work) {
      return work;
    }
  }

  @DynamicPropertySource
  static void nameTheStore(DynamicPropertyRegistry properties) {
    properties.add("once.dir", folder::toString);
  }

  @Autowired Job job;

  @Test
  void opensTheFolder() {
    assertThat(folder).isNotEmptyDirectory();
  }

  @Test
  void renewsTheLeaseOfALongCall() throws Exception {
    CompletableFuture<Integer> work = new CompletableFuture<>();
    job.run("monday", work);
    Thread.sleep(1000);
    assertThat(job.run("monday", work).handle((value, failure) -> failure).join())
        .isInstanceOfSatisfying(
            RunOnceException.class,
            e -> assertThat(e.reason()).isEqualTo(RunOnceException.Reason.RUNNING));
    work.complete(1);
    assertThat(job.run("monday", new CompletableFuture<>()).join()).isEqualTo(1);
  }
}
