// DOM helpers, and the settings that the server wrote into the page.

export const byId = (id) => document.getElementById(id);
export const fromTemplate = (id) => byId(`${id}-template`).content.firstElementChild.cloneNode(true);

/** `source`, the `options` by which `fix` judges, and its rules for the `names` of photos. */
export const setup = JSON.parse(byId("setup").textContent);

/** Skips unchanged text, so that a screen reader does not announce it again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Resolves to "yes" for `agree`, "no" for `decline`, and "" if dismissed. */
export function ask(question, agree, decline) {
  const dialog = byId("question");
  setText(dialog.querySelector("p"), question);
  setText(dialog.querySelector("[value=yes]"), agree);
  setText(dialog.querySelector("[value=no]"), decline);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

/** Shows a notice at the top, which stays until it is dismissed or replaced. */
export function notify(message, { error = false } = {}) {
  byId("notice").hidden = !message;
  byId("notice").classList.toggle("error", error);
  setText(byId("notice-text"), message);
}
