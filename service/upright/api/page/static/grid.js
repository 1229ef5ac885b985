// The tabs, and the cards of the chosen one. A card never moves or leaves while its tab is open.

import { byPriority } from "./album.js";
import { GridCard } from "./card.js";
import { byId, setText } from "./dom.js";

/** Cards are made this many at a time, as the end of the grid comes near. */
const BATCH = 60;
const GUESS_TABS = ["doubtful", "proposed"];

/** The other tabs each hold the group of their name. */
const FILTERS = { all: () => true, problems: (photo) => photo.problem !== null, scans: (photo) => photo.prints.length > 0 };

const belongs = (photo, tab) => FILTERS[tab]?.(photo) ?? photo.group === tab;

export class Grid {
  tab = "all";
  #parts;
  #members = new Set();
  #cards = new Map();
  #limit = BATCH;

  constructor(parts) {
    this.#parts = parts;
    for (const button of byId("tabs").children) button.onclick = () => this.show(button.value);
    byId("accept-screen").onclick = () => this.#acceptScreen();
    for (const event of ["scroll", "resize"]) addEventListener(event, () => parts.album.changed());
  }

  show(tab) {
    [this.tab, this.#members, this.#cards, this.#limit] = [tab, new Set(), new Map(), BATCH];
    byId("cards").replaceChildren();
    scrollTo(0, 0);
    this.#parts.album.changed();
  }

  /** Scrolls to the photo's card, so that the user sees what Undo changed. */
  reveal(photo) {
    this.#layOut(this.#parts.album.photos);
    if (this.#members.has(photo)) this.#cardOf(photo).element.scrollIntoView({ block: "nearest" });
  }

  update() {
    const { photos } = this.#parts.album;
    for (const button of byId("tabs").children) {
      const count = photos.reduce((sum, photo) => sum + belongs(photo, button.value), 0);
      button.ariaPressed = button.value === this.tab;
      button.hidden = !count && button.value !== this.tab;
      setText(button.lastElementChild, count.toLocaleString("en"));
    }
    byId("overview").dataset.tab = this.tab;
    this.#layOut(photos);
    const ready = this.#onScreen();
    for (const card of this.#cards.values()) card.element.classList.toggle("ready", ready.includes(card));
    byId("split-all").hidden = this.tab !== "scans";
    const button = byId("accept-screen");
    button.hidden = !GUESS_TABS.includes(this.tab) || !this.#next();
    setText(button, ready.length ? `Accept the ${ready.length} on screen` : "Show the next");
  }

  #layOut(photos) {
    const kept = new Set(photos);
    const earlier = [...this.#members].filter((photo) => kept.has(photo));
    this.#members = this.tab === "all" ? kept : new Set([...earlier, ...byPriority(photos.filter((photo) => belongs(photo, this.tab)))]);
    for (const [photo, card] of this.#cards) {
      if (!kept.has(photo) && this.#cards.delete(photo)) card.element.remove();
    }
    const list = byId("cards");
    if (this.#cards.size >= this.#limit && list.getBoundingClientRect().bottom < 3 * innerHeight) this.#limit += BATCH;
    [...this.#members].slice(0, this.#limit).forEach((photo, index) => {
      if (this.#cards.has(photo)) return;
      this.#cards.set(photo, new GridCard(photo, GUESS_TABS.includes(this.tab), this.#parts));
      list.insertBefore(this.#cards.get(photo).element, list.children[index] ?? null);
    });
    const near = this.#between(-innerHeight, 2.5 * innerHeight, (card) => card.element);
    for (const card of this.#cards.values()) card.update(near.has(card));
  }

  /** Makes the card if the grid does not reach that far yet. */
  #cardOf(photo) {
    this.#limit = Math.max(this.#limit, [...this.#members].indexOf(photo) + BATCH);
    this.#layOut(this.#parts.album.photos);
    return this.#cards.get(photo);
  }

  /** The cards of pending photos whose pictures are fully visible. */
  #onScreen() {
    if (!GUESS_TABS.includes(this.tab)) return [];
    const [top, bottom] = [byId("top").getBoundingClientRect().bottom, byId("bar").getBoundingClientRect().top];
    const whole = this.#between(top - 8, bottom + 8, (card) => card.part(".stage"));
    return [...whole].filter((card) => card.photo.pending && card.picture.drawn);
  }

  #between(from, to, partOf) {
    return new Set(
      [...this.#cards.values()].filter((card) => {
        const { top, bottom } = partOf(card).getBoundingClientRect();
        return top >= from && bottom <= to;
      }),
    );
  }

  /** The first pending photo after `last`, wrapping around at the end. */
  #next(last) {
    const members = [...this.#members];
    return [...members.slice(members.indexOf(last) + 1), ...members].find((photo) => photo.pending && !photo.problem);
  }

  /** Accepts only the cards that the last frame marked, which are those that the button counts. */
  #acceptScreen() {
    const marked = [...this.#cards.values()].filter((card) => card.element.classList.contains("ready"));
    if (!marked.every((card) => card.picture.seen)) return;
    if (marked.length) this.#parts.album.choose(marked.map(({ photo }) => [photo, photo.best]));
    const next = this.#next(marked.at(-1)?.photo);
    if (!next) return;
    const { top } = this.#cardOf(next).element.getBoundingClientRect();
    scrollBy(0, top - byId("top").getBoundingClientRect().bottom - 12);
    for (const card of this.#cards.values()) card.picture.markShown();
  }
}
