const element = (id) => document.getElementById(id);
const show = (id, text) => (element(id).textContent = text);
const report = (error) => show("message", `The shop did not answer: ${error.message}`);

async function call(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response;
}

async function refresh(order) {
  const { state, charges } = await (await call(`/orders/${order}`)).json();
  show("state", state);
  element("state").className = state;
  show("charges", charges);
}

// Every submit of this form carries the one token that came with it.
async function submit(order, token) {
  const response = await fetch(`/orders/${order}/pay`, {
    method: "POST",
    headers: { idempotentToken: token },
    body: new URLSearchParams({ card: element("card").value }),
  });
  const entry = document.createElement("li");
  entry.className = response.ok ? "charged" : "refused";
  if (response.headers.has("Idempotent-Replayed")) entry.className = "replayed";
  entry.textContent = `${response.status} ${entry.className}`;
  element("log").append(entry);
  show("submits", element("log").children.length);
  show("replays", document.querySelectorAll("li.replayed").length);
  if (!response.ok) show("message", (await response.json()).detail);
}

async function start() {
  const headers = { "Idempotency-Key": `"${crypto.randomUUID()}"` };
  const { order } = await (await call("/orders", { method: "POST", headers })).json();
  const token = await (await call("/token")).text();
  show("order", order);
  await refresh(order);

  const send = (count) => (event) => {
    event.preventDefault();
    show("message", "");
    const submits = Array.from({ length: count }, () => submit(order, token));
    Promise.all(submits).then(() => refresh(order)).catch(report);
  };
  element("form").onsubmit = send(1);
  element("flood").onclick = send(20);
  element("pay").disabled = element("flood").disabled = false;
}

start().catch(report);
