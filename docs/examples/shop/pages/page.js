// What the shop's pages share.

export const element = (id) => document.getElementById(id);
export const show = (id, text) => (element(id).textContent = text);

// An error whose message is written for the shopper.
export class Refusal extends Error {}

export async function call(url, options) {
  const response = await fetch(url, options);
  if (response.ok) return response;
  const { detail } = await response.json();
  throw detail ? new Refusal(detail) : new Error(`status ${response.status}`);
}

export const get = async (url) => (await call(url)).json();
export const post = async (url, fields = {}) =>
  (await call(url, { method: "POST", body: new URLSearchParams(fields) })).json();

// Makes a handler that runs `action`, and shows any failure in the element `messageId`.
export const reporting = (messageId, action) => async (event) => {
  event?.preventDefault();
  show(messageId, "");
  try {
    await action();
  } catch (error) {
    const unanswered = "The shop did not answer. Check your connection and try again.";
    show(messageId, error instanceof Refusal ? error.message : unanswered);
  }
};
