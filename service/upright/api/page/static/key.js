// Asks for the API key when the service wants one. It is held in memory only.

import { byId } from "./dom.js";

let asking = null;

export const apiKey = {
  value: "",

  /** Resolves when there is a key other than the `refused` one. */
  async replace(refused) {
    if (refused === this.value) await (asking ??= ask());
  },
};

function ask() {
  const [form, input] = [byId("key-form"), byId("key")];
  const wrong = apiKey.value !== "";
  form.hidden = false;
  form.classList.toggle("error", wrong);
  byId("key-label").textContent = wrong ? "That key was refused. Check it, and try again:" : "This service needs an API key:";
  input.ariaInvalid = wrong;
  input.value = "";
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      apiKey.value = input.value.trim();
      asking = null;
      form.hidden = true;
      resolve();
    };
  });
}
