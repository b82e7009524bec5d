import { call, element, get, reporting, show } from "./page.js";

// The middleware's own explanations are for programmers. These are for the shopper, by `code`.
const PROBLEMS = {
  mismatch: "You have already submitted this order with another card. This card was not charged.",
  running: "Your payment is still going through. Press Pay again in a moment; you pay only once.",
  unknown: "Your payment was interrupted. We will check it, and you will not be charged twice.",
  invalid: "This page is out of date. Reload it to go on.",
  unavailable: "The shop is busy. Press Pay again in a moment; you pay only once.",
};

// Returns whether the order is paid.
async function refresh(order) {
  const { state, charges } = await get(`/orders/${order}`);
  show("order", order);
  show("state", state);
  element("state").className = state;
  show("charges", charges);
  return state === "paid";
}

// Every submit of this form carries the one token that came with it.
async function submit(order, token) {
  const response = await fetch(`/orders/${order}/pay`, {
    method: "POST",
    headers: { idempotentToken: token },
    // The same card, spaced differently, is the same request.
    body: new URLSearchParams({ card: element("card").value.replaceAll(" ", "") }),
  });
  const entry = document.createElement("li");
  entry.className = response.ok ? "charged" : "refused";
  if (response.headers.has("Idempotent-Replayed")) entry.className = "replayed";
  entry.textContent = `${response.status} ${entry.className}`;
  element("log").append(entry);
  show("submits", element("log").children.length);
  show("replays", document.querySelectorAll("li.replayed").length);
  if (response.ok) return;
  const { code, detail } = await response.json();
  show("message", code ? (PROBLEMS[code] ?? PROBLEMS.invalid) : detail);
}

// The order's number is in the page's address, so a reload shows the same order.
async function currentOrder() {
  const named = new URLSearchParams(location.search).get("order");
  if (/^\d{1,20}$/.test(named)) return named;
  const headers = { "Idempotency-Key": `"${crypto.randomUUID()}"` };
  const { order } = await (await call("/orders", { method: "POST", headers })).json();
  history.replaceState(null, "", `?order=${order}`);
  return order;
}

async function start() {
  const order = await currentOrder();
  if (await refresh(order)) {
    element("receipt").hidden = false;
    return;
  }
  const token = await (await call("/token")).text();
  const send = (count) =>
    reporting("message", async () => {
      await Promise.all(Array.from({ length: count }, () => submit(order, token)));
      await refresh(order);
    });
  element("form").onsubmit = send(1);
  element("flood").onclick = send(20);
  element("form").hidden = false;
}

reporting("message", start)();
