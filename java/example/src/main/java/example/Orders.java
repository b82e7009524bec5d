package example;

import jakarta.validation.Valid;
import jakarta.validation.constraints.NotBlank;
import jakarta.validation.constraints.Size;
import java.security.Principal;
import once.spring.Idempotent;
import once.spring.web.IdempotentTokens;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Controller;
import org.springframework.ui.Model;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;

/** A form that places one order, however often it is submitted. */
@Controller
class Orders {
  record Order(@NotBlank @Size(max = 80) String item) {}

  private final JdbcClient database;
  private final IdempotentTokens tokens;

  Orders(JdbcClient database, IdempotentTokens tokens) {
    this.database = database;
    this.tokens = tokens;
  }

  /** Each copy of the form gets its own token, which only this customer can use. */
  @GetMapping("/")
  String show(Principal customer, Model page) {
    page.addAttribute("token", tokens.issue());
    page.addAttribute("customer", customer.getName());
    page.addAttribute(
        "items",
        database
            .sql("SELECT item FROM orders WHERE customer = ? ORDER BY id")
            .param(customer.getName())
            .query(String.class)
            .list());
    return "shop";
  }

  /** The second click of a double click waits for the first, and gets the same redirect. */
  @Idempotent(issued = true, waitFor = "10s")
  @PostMapping("/orders")
  String place(Principal customer, @Valid Order order) {
    database
        .sql("INSERT INTO orders (customer, item) VALUES (?, ?)")
        .params(customer.getName(), order.item())
        .update();
    return "redirect:/";
  }
}
