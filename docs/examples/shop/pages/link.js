import { element, post, reporting, show } from "./page.js";

const ticket = location.hash.slice(1);
// A newer link that is opened in this tab differs only after the #, which loads nothing.
onhashchange = () => location.reload();

// Only a press of the button spends the link. A mail scanner that opens the page does not.
element("form").onsubmit = reporting("message", async () => {
  await post("/sign-in/link", { ticket });
  location.replace("/");
});

reporting("message", async () => {
  show("email", (await post("/sign-in/peek", { ticket })).email);
  element("form").hidden = false;
})();
