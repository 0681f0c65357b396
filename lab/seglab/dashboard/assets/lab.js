// Talks to the lab, with the token of the printed link.

const TOKEN = new URLSearchParams(location.search).get("token") ?? "";
const MESSAGE_MS = 5000;
let messageTimer = null;

async function ask(path, control) {
  const request = control && { method: "POST", body: JSON.stringify(control) };
  const response = await fetch(path, { ...request, headers: { Authorization: `Bearer ${encodeURIComponent(TOKEN)}` } })
    .catch(() => { throw new Error("the lab does not answer. It may have ended; see its terminal"); });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function say(text, { lasting = false } = {}) {
  clearTimeout(messageTimer);
  Object.assign(byId("message"), { textContent: `${text[0].toUpperCase()}${text.slice(1)}.`, hidden: false });
  if (!lasting) messageTimer = setTimeout(() => (byId("message").hidden = true), MESSAGE_MS);
}

const complain = (error) => say(error.message);
