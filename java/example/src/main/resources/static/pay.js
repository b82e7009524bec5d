const [pay, retry, replies, total] =
    ['pay', 'retry', 'replies', 'total'].map((id) => document.getElementById(id));
let key;

async function showTotal() {
  total.textContent = `€${await (await fetch('/payments/total')).json()}`;
}

async function send() {
  const response = await fetch('/payments', {
    method: 'POST',
    headers: {
      'Idempotency-Key': key,
      'Content-Type': 'application/json',
      'X-CSRF-TOKEN': document.querySelector('[name=_csrf]').value,
    },
    body: JSON.stringify({euros: 5}),
  });
  const replayed = response.headers.has('Idempotent-Replayed') ? ', replayed' : '';
  const line = replies.appendChild(document.createElement('li'));
  line.textContent = `${response.status} ${await response.text()}${replayed}`;
  await showTotal();
}

pay.onclick = () => {
  key = crypto.randomUUID();
  retry.disabled = false;
  send();
};
retry.onclick = send;
showTotal();
