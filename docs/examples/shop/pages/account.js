import { element, get, post, reporting, show } from "./page.js";

const onSubmit = (form, action) => (element(form).onsubmit = reporting("account-message", action));
// An order and its token belong to one customer, so the next customer starts a new order.
const startAfresh = () => location.assign("/");

onSubmit("mail-form", async () => {
  const { email, code, link } = await post("/sign-in/mail", { email: element("email").value });
  show("mail-to", email);
  show("mail-code", code);
  element("mail-link").href = link;
  element("mail").hidden = element("code-form").hidden = false;
  element("code").value = "";
  element("code").focus();
});

onSubmit("code-form", async () => {
  const email = element("mail-to").textContent;
  await post("/sign-in/code", { email, code: element("code").value });
  // If the page could not show its order, that may be the one that the shopper signed in to see.
  if (element("order").textContent) startAfresh();
  else location.reload();
});

onSubmit("sign-out-form", async () => {
  await post("/sign-out");
  startAfresh();
});

reporting("account-message", async () => {
  const { customer } = await get("/customer");
  show("customer", customer);
  element(customer === "guest" ? "mail-form" : "sign-out-form").hidden = false;
})();
