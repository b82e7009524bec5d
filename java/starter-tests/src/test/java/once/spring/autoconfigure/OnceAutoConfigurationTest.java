package once.spring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import once.Codes;
import once.Keys;
import once.Locks;
import once.Records;
import once.Requests;
import once.Store;
import once.Tickets;
import once.Tokens;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.UrlResource;

@ExtendWith(OutputCaptureExtension.class)
class OnceAutoConfigurationTest {
  private final ApplicationContextRunner runner =
      new ApplicationContextRunner()
          .withConfiguration(AutoConfigurations.of(OnceAutoConfiguration.class));

  @TempDir Path folder;

  @Test
  void makesABeanOfEachPart() {
    runner
        .withPropertyValues("once.in-memory=true", "once.url=", "once.max-memory=64MB")
        .run(
            context -> {
              List.of(
                      Tokens.class,
                      Tickets.class,
                      Codes.class,
                      Keys.class,
                      Records.class,
                      Requests.class,
                      Locks.class)
                  .forEach(part -> assertThat(context).hasSingleBean(part));
              assertThat(context.getBean(Store.class).stats().maxMemoryBytes()).isEqualTo(64 << 20);
            });
  }

  @Test
  void takesThePartsFromTheApplicationsOwnStore() {
    Store own = Store.inMemory();
    runner
        .withBean(Store.class, () -> own)
        .withPropertyValues("spring.main.cloud-platform=kubernetes")
        .run(
            context -> {
              context.getBean(Tokens.class).issue("ann", Duration.ofMinutes(1));
              assertThat(own.stats().tokens()).isEqualTo(1);
            });
  }

  @Test
  void sharesItsFolderAndSaysWhetherTheStoreIsNew(CapturedOutput log) {
    ApplicationContextRunner instance = runner.withPropertyValues("once.dir=" + folder);
    instance.run(
        first -> {
          assertThat(log).contains("Made a new, empty store in " + folder);
          first.getBean(Tokens.class).issue("ann", Duration.ofMinutes(1));
          instance.run(
              second -> assertThat(second.getBean(Store.class).stats().tokens()).isEqualTo(1));
          assertThat(log).containsOnlyOnce("Using the existing store in " + folder);
        });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          once.in-memroy=true | no such property: once.in-memroy
          once.uri=once://:hunter2@127.0.0.1:1 | no such property: once.uri
          once.in-memory=true once.remote.timout=1s | no such property: once.remote.timout
          once.in-memory=true once.dir=FOLDER | once.dir and once.in-memory each name a store
          once.dir=FOLDER once.url=once://:hunter2@127.0.0.1:1 | once.dir and once.url each name
          once.dir=once://:hunter2@127.0.0.1:1 | once.dir is a URL
          once.dir=FOLDER/${NO_SUCH_VARIABLE} | once.dir has a ${placeholder} with no value
          once.dir=FOLDER/missing/store | FOLDER/missing/store
          once.dir=FOLDER once.must-exist=true | once.must-exist
          once.in-memory=true once.must-exist=true | the store is not a folder
          once.in-memory=true once.remote.timeout=1s | but once.url is not
          once.in-memory=true once.max-memory=512 | once.max-memory is under 1MB
          once.in-memory=true once.token-ttl=0s | once.token-ttl is under a millisecond
          once.in-memory=true once.http.keep=999999d | once.http.keep is over 36500 days
          once.in-memory=true once.http.replayed-headers=X-A;X-B | not the name of a header
          once.in-memory=true once.token-path=token | does not start with a slash
          once.url=once://127.0.0.1:1 once.max-memory=1GB | the store is on a server
          once.url=once://:hunter2@127.0.0.1:1 once.remote.timeout=50ms | once.url
          once.url=http://:hunter2@127.0.0.1:1 | once.url
          once.url=once://:hunter2/@@127.0.0.1:x | once.url
          once.url=:hunter2 | once.url
          spring.main.cloud-platform=kubernetes | the cloud platform KUBERNETES
          """)
  void stopsTheStartWithTheCause(String properties, String cause, CapturedOutput log) {
    runner
        .withPropertyValues(properties.replace("FOLDER", folder.toString()).split(" "))
        .run(
            context -> {
              assertThat(context).hasFailed();
              FailureAnalysis report =
                  new OnceFailureAnalyzer().analyze(context.getStartupFailure());
              assertThat(report.getDescription() + report.getAction())
                  .contains(cause.replace("FOLDER", folder.toString()));
              StringWriter trace = new StringWriter();
              context.getStartupFailure().printStackTrace(new PrintWriter(trace));
              assertThat(trace + log.getAll()).doesNotContain("hunter2");
            });
  }

  @Test
  void readsEnvironmentVariablesAndIgnoresThoseOfOthers() {
    Map<String, Object> variables = Map.of("ONCE_IN_MEMORY", "true", "ONCE_PORT", "tcp://once:1");
    runner
        .withInitializer(
            context ->
                context
                    .getEnvironment()
                    .getPropertySources()
                    .addFirst(new SystemEnvironmentPropertySource("systemEnvironment", variables)))
        .run(context -> assertThat(context.getBean(Store.class).stats().durable()).isFalse());
  }

  @Test
  void tellsAContainersOwnFileSystemFromAVolume() {
    assertThat(Containers.own("overlay", false)).isTrue();
    assertThat(Containers.own("btrfs", true)).isTrue();
    assertThat(Containers.own("btrfs", false)).isFalse();
    assertThat(Containers.own("ext4", true)).isFalse();
    assertThat(Containers.own(Path.of("/proc/not/made/yet"))).isFalse();
  }

  @Test
  void closesTheStoreAfterBeansThatSpringDoesNotKnowToUseIt() {
    AtomicReference<Store> store = new AtomicReference<>();
    AtomicReference<Object> issued = new AtomicReference<>();
    DisposableBean executor =
        () -> issued.set(store.get().tokens().issue("ann", Duration.ofMinutes(1)));
    runner
        .withBean(DisposableBean.class, () -> executor)
        .withPropertyValues("once.in-memory=true")
        .run(context -> store.set(context.getBean(Store.class)));
    assertThat(issued).doesNotHaveNullValue();
    assertThatThrownBy(executor::destroy).hasMessageContaining("closed");
  }

  @Test
  void describesItsPropertiesToAnEditor() throws IOException {
    StringBuilder metadata = new StringBuilder();
    for (URL file :
        Collections.list(
            getClass()
                .getClassLoader()
                .getResources("META-INF/spring-configuration-metadata.json"))) {
      metadata.append(new UrlResource(file).getContentAsString(StandardCharsets.UTF_8));
    }
    assertThat(metadata).contains("\"once.dir\"", "Folder of the store", "\"once.remote.timeout\"");
  }
}
