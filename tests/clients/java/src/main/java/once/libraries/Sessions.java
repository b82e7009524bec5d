package once.libraries;

import jakarta.servlet.http.HttpSession;
import java.security.Principal;
import java.util.Collections;
import java.util.List;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Spring Security's own login form, with the sessions in Spring Session. */
@SpringBootApplication
@RestController
public class Sessions {
  private static final String ITEM = "item:";

  public static void main(String[] args) {
    SpringApplication.run(Sessions.class, args);
  }

  /** Every name is a user, whose password is "secret". */
  @Bean
  UserDetailsService users() {
    return name -> User.withUsername(name).password("{noop}secret").build();
  }

  @GetMapping("/")
  String user(Principal principal) {
    return principal.getName();
  }

  @GetMapping("/cart/add")
  void add(HttpSession session, @RequestParam("item") String item) {
    session.setAttribute(ITEM + item, true);
  }

  @GetMapping("/cart")
  List<String> cart(HttpSession session) {
    return Collections.list(session.getAttributeNames()).stream()
        .filter(name -> name.startsWith(ITEM))
        .map(name -> name.substring(ITEM.length()))
        .toList();
  }
}
