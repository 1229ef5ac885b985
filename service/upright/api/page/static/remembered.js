// The choices made in this tab, by photo id, which survive a reload. Nothing of a photo is stored.

import { rotation } from "./orientation.js";

const KEY = "upright choices";

/** A browser may forbid storage. The choices then last until the page is left, and the page warns before that. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

const choices = new Map(withStorage((storage) => JSON.parse(storage.getItem(KEY))));
const store = () => withStorage((storage) => storage.setItem(KEY, JSON.stringify([...choices])));

export const remembered = {
  any: () => choices.size > 0,
  get: (id) => (choices.has(id) ? rotation(choices.get(id)) : null),

  set(id, choice) {
    if (choice === null) choices.delete(id);
    else choices.set(id, choice.degrees);
    store();
  },

  clear() {
    choices.clear();
    store();
  },
};
