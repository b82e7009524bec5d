package once.spring.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.asyncDispatch;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.get;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.multipart;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.post;
import static org.springframework.test.web.servlet.result.MockMvcResultMatchers.content;
import static org.springframework.test.web.servlet.result.MockMvcResultMatchers.header;
import static org.springframework.test.web.servlet.result.MockMvcResultMatchers.status;

import jakarta.servlet.Filter;
import java.security.Principal;
import java.util.List;
import java.util.UUID;
import once.spring.RunOnce;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.mock.web.MockMultipartFile;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.test.web.servlet.RequestBuilder;
import org.springframework.test.web.servlet.setup.MockMvcBuilders;
import org.springframework.web.context.WebApplicationContext;

/** MockMvc has no error pages, no listeners and no parser for forms. */
@SpringBootTest(classes = Shop.class, properties = "once.token-path=/token")
class MockMvcTest {
  private static final Principal ANN = () -> "ann";

  @Autowired private WebApplicationContext context;
  @Autowired private Shop.State state;

  private final String key = UUID.randomUUID().toString();
  private MockMvc mvc;

  // The annotation that would add these filters is in another package in each version of Boot.
  @BeforeEach
  void build() {
    state.runs.set(0);
    mvc =
        MockMvcBuilders.webAppContextSetup(context)
            .addFilters(filter("onceOuterFilter"), filter("onceInnerFilter"))
            .build();
  }

  @Test
  void anErrorReplaysItsStatus() throws Exception {
    mvc.perform(keyed("/throw/404")).andExpect(status().isNotFound());
    mvc.perform(keyed("/throw/404"))
        .andExpectAll(status().isNotFound(), header().exists("Idempotent-Replayed"));
  }

  @Test
  void anAsynchronousResponseIsRecordedByItsDispatch() throws Exception {
    var started = mvc.perform(keyed("/callable/ok")).andReturn();
    mvc.perform(keyed("/callable/ok")).andExpect(status().isConflict());
    mvc.perform(asyncDispatch(started)).andExpect(content().string("run 1"));
    mvc.perform(keyed("/callable/ok")).andExpect(content().string("run 1"));
  }

  @Test
  void parametersAndFilesCountAsAForm() throws Exception {
    String token = token();
    for (String item : new String[] {"a", "a", "b"}) {
      mvc.perform(post("/form").principal(ANN).param("idempotentToken", token).param("item", item))
          .andExpect(status().is(item.equals("a") ? 200 : 422));
    }
    token = token();
    for (byte content : new byte[] {1, 1, 2}) {
      mvc.perform(
              multipart("/upload")
                  .file(new MockMultipartFile("file", new byte[] {content}))
                  .param("idempotentToken", token)
                  .principal(ANN))
          .andExpect(status().is(content == 1 ? 200 : 422));
    }
    assertThat(state.runs).hasValue(2);
  }

  @Test
  void noCallerHasTheScopeOfAListener() throws Exception {
    mvc.perform(
            post("/writer")
                .principal(() -> RunOnce.SCOPE_PREFIX + "ship")
                .header("Idempotency-Key", key))
        .andExpect(status().isForbidden());
  }

  @Test
  void aUserWhoseNameIsOnlyItsToStringIsNoCaller() throws Exception {
    record Account(String name, int balance) {}
    for (Object user : List.of(new Object(), new Account("ann", 100))) {
      mvc.perform(signedInAs(user)).andExpect(status().isForbidden());
    }
    assertThat(state.runs).hasValue(0);
    for (Object user : List.of("ann", 7L, UUID.randomUUID(), (Principal) () -> "bob")) {
      mvc.perform(signedInAs(user)).andExpect(status().isOk());
    }
  }

  @Test
  void withoutTheFiltersNothingRuns() {
    MockMvc bare = MockMvcBuilders.webAppContextSetup(context).build();
    assertThatException()
        .isThrownBy(() -> bare.perform(keyed("/writer")))
        .withMessageContaining("@AutoConfigureMockMvc");
    assertThat(state.runs).hasValue(0);
  }

  private String token() throws Exception {
    return mvc.perform(get("/token").principal(ANN)).andReturn().getResponse().getContentAsString();
  }

  private RequestBuilder keyed(String path) {
    return post(path).principal(ANN).header("Idempotency-Key", key);
  }

  private RequestBuilder signedInAs(Object user) {
    return post("/writer")
        .principal(UsernamePasswordAuthenticationToken.authenticated(user, null, List.of()))
        .header("Idempotency-Key", key);
  }

  private Filter filter(String name) {
    return ((FilterRegistrationBean<?>) context.getBean(name)).getFilter();
  }
}
