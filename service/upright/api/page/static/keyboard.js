// Keyboard shortcuts, repeated presses, and the keyboard focus.

const DOUBLE_TAP_MS = 200;

/** A key presses the visible button that declares it in `aria-keyshortcuts`. */
export function bindShortcuts() {
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const typing = target.closest("input:not([type=checkbox]), dialog") || event.ctrlKey || event.metaKey || event.altKey;
    const name = key === " " ? "space" : key?.toLowerCase();
    if (typing || event.repeat || (["enter", "space"].includes(name) && target.matches("button"))) return;
    const declares = (button) => button.ariaKeyShortcuts.toLowerCase().split(" ").includes(name);
    const button = [...document.querySelectorAll("[aria-keyshortcuts]")].filter(declares).find(isUsable);
    if (!button) return;
    event.preventDefault();
    button.click();
  });
}

/** Ignores key repeats and the second half of a double click, so that one press makes one choice. */
export function ignoreRepeats() {
  const swallow = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  let [pointer, lastClick] = ["mouse", 0];
  const onClick = (event) => {
    // Browsers count taps up to half a second apart as a double tap, but people tap that fast on purpose.
    const doubled = event.detail > 1 && (pointer === "mouse" || event.timeStamp - lastClick < DOUBLE_TAP_MS);
    lastClick = event.timeStamp;
    if (doubled && !event.target.closest("[data-by], label")) swallow(event);
  };
  addEventListener("pointerdown", (event) => (pointer = event.pointerType), { capture: true });
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", (event) => event.repeat && ["Enter", " "].includes(event.key) && swallow(event), { capture: true });
}

/**
 * When the focused element is hidden or removed, the focus moves to something near it: its card or a
 * neighbouring one, where it was before a banner took it, or else the first usable match of `fallbacks`.
 */
export function keepFocus(fallbacks) {
  let [focused, nearby] = [null, []];
  addEventListener("focusin", ({ target }) => {
    const card = target.closest(".card");
    const cards = card ? [card, card.nextElementSibling, card.previousElementSibling] : [];
    nearby = target.closest(".banner, dialog") ? [focused, ...nearby] : cards.flatMap((each) => [...(each?.querySelectorAll("button") ?? [])]);
    focused = target;
  });
  const restore = () => {
    if (!focused || isUsable(focused)) return;
    [...nearby, ...fallbacks.map((selector) => document.querySelector(selector))].find(isUsable)?.focus({ preventScroll: true });
  };
  new MutationObserver(restore).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "class", "inert"] });
}

const isUsable = (element) => element?.checkVisibility() && !element.closest("[inert]");
