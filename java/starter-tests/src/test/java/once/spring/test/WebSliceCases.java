package once.spring.test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.get;

import java.time.Duration;
import java.util.UUID;
import once.spring.RunOnce;
import once.testing.TestStore;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.test.web.servlet.setup.MockMvcBuilders;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.WebApplicationContext;

/** A subclass for each Boot version adds {@code @WebMvcTest}, whose package has moved. */
@ContextConfiguration(classes = {WebSliceCases.Receipts.class, WebSliceCases.Mailer.class})
@TestPropertySource("/production.properties")
public abstract class WebSliceCases {
  @RestController
  static class Receipts {
    @GetMapping("/receipt")
    @RunOnce(key = "#order")
    String receipt(@RequestParam String order) {
      return UUID.randomUUID().toString();
    }
  }

  static class Mailer {
    @RunOnce(key = "#order")
    void send(String order) {}
  }

  /** A mock has the annotation and no proxy, which must not stop the start. */
  @MockitoBean Mailer mailer;

  @Autowired WebApplicationContext context;
  @Autowired TestStore store;

  @Test
  void hasAStoreWithAClockInPlaceOfTheProductionOne() throws Exception {
    assertThat(context.getEnvironment().getProperty("once.url")).isNotEmpty();
    String first = receipt();
    assertThat(receipt()).isEqualTo(first);
    store.advance(Duration.ofDays(8));
    assertThat(receipt()).isNotEqualTo(first);
  }

  private String receipt() throws Exception {
    MockMvc mvc = MockMvcBuilders.webAppContextSetup(context).build();
    return mvc.perform(get("/receipt?order=7")).andReturn().getResponse().getContentAsString();
  }
}
