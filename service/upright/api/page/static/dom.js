// Small helpers for the document, and what the server wrote into it.

export const byId = (id) => document.getElementById(id);
export const fromTemplate = (id) => byId(`${id}-template`).content.firstElementChild.cloneNode(true);

/** `source`, the `options` by which `fix` judges, and its rules for the `names` of photos. */
export const setup = JSON.parse(byId("setup").textContent);

/** Leaves the same text alone, so that a screen reader does not say it again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Resolves to "yes" for `agree`, "no" for `decline`, and "" if dismissed. */
export function ask(question, agree, decline) {
  const dialog = byId("question");
  write(dialog.querySelector("p"), question);
  write(dialog.querySelector("[value=yes]"), agree);
  write(dialog.querySelector("[value=no]"), decline);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

/** A line at the top, which stays until it is dismissed or replaced. */
export function tell(message, { error = false } = {}) {
  byId("notice").hidden = !message;
  byId("notice").classList.toggle("error", error);
  write(byId("notice-text"), message);
}

/** One press does one thing: a held key, or the second half of a double click, does nothing. */
export function ignoreRepeats() {
  const swallow = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const onKey = (event) => event.repeat && ["Enter", " "].includes(event.key) && swallow(event);
  const onClick = (event) => event.detail > 1 && !event.target.closest("[data-by], label") && swallow(event);
  addEventListener("keydown", onKey, { capture: true });
  addEventListener("click", onClick, { capture: true });
}
