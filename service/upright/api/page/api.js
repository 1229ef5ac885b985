// Calls to the service: waits while it is busy, and asks for the key when it wants one.

const BUSY_TRIES = 30;
let key = "";
let keyRequest = null;

export class Problem extends Error {
  constructor(status, code, detail) {
    super(detail);
    this.status = status;
    this.code = code;
  }
}

export async function post(route, file, signal) {
  for (let busy = 0; ; ) {
    const sentKey = key;
    const headers = key ? { "X-API-Key": key } : {};
    const response = await fetch(route, { method: "POST", body: file, headers, signal }).catch(() => {
      throw new Problem(0, "unreachable", "The file could not be read, or the service could not be reached.");
    });
    if (response.ok) return response;
    if (response.status === 401) {
      if (sentKey === key) await (keyRequest ??= askForKey());
    } else if (response.status === 503 && ++busy < BUSY_TRIES) {
      const seconds = Number(response.headers.get("Retry-After")) || 1;
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    } else {
      const { code, detail } = await response.json().catch(() => ({}));
      throw new Problem(response.status, code, detail ?? `The service answered ${response.status}.`);
    }
  }
}

function askForKey() {
  const form = document.getElementById("key-form");
  const input = document.getElementById("key");
  document.getElementById("key-label").textContent = key
    ? "That key was refused. API key"
    : "This service needs an API key";
  form.hidden = false;
  input.value = "";
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      key = input.value.trim();
      keyRequest = null;
      form.hidden = true;
      document.getElementById("choose").focus();
      resolve();
    };
  });
}
