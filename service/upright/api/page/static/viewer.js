// One photo at a time, large and at its best guess. It goes through one group of the album.

import { TURNS } from "./album.js";
import { byId, fromTemplate, write } from "./dom.js";
import { LARGE, Picture } from "./picture.js";
import { counted, doubt, outcome, percent, some } from "./words.js";

const AHEAD = 3;

export class Viewer {
  onClose = () => {};
  #album;
  #pictures;
  /** Null while closed. */
  #group = null;
  /** Null between photos, and at the end. */
  #photo = null;
  #picture = null;
  #turn = 0;
  /** The photos that were accepted or skipped, in order. */
  #trail = [];
  #return = null;

  constructor(album, pictures) {
    [this.#album, this.#pictures] = [album, pictures];
    byId("accept").onclick = () => this.#accept(this.#turn);
    byId("skip").onclick = () => this.#photo && this.#advance();
    byId("back").onclick = () => this.#trail.length && this.#show(this.#trail.pop());
    byId("close").onclick = byId("finish").onclick = () => this.close();
    for (const button of byId("viewer").querySelectorAll("[data-by]")) {
      button.onclick = () => this.#photo && this.#turnTo((this.#turn + Number(button.dataset.by)) % 360);
    }
    // A clicked button does not take the keyboard, so Enter still accepts.
    byId("viewer").onmousedown = (event) => event.target.closest("button") && event.preventDefault();
    addEventListener("keydown", (event) => this.#onKey(event));
  }

  get isOpen() {
    return this.#group !== null;
  }

  /** Starts at `photo`, or else at the first of `group`. */
  open(photo, group = photo.group) {
    this.#return = { focus: document.activeElement, top: scrollY, fromCard: photo !== null };
    [this.#group, this.#trail] = [group, []];
    document.body.classList.add("viewing");
    this.#show(photo ?? this.#coming()[0]);
  }

  close() {
    [this.#group, this.#photo] = [null, null];
    document.body.classList.remove("viewing");
    scrollTo(0, this.#return.top);
    this.#return.focus.focus({ preventScroll: true });
    this.onClose(this.#return.fromCard);
    this.#album.changed();
  }

  /** Shows again a photo whose choice was taken back. */
  revisit(photo) {
    this.#trail = this.#trail.filter((other) => other !== photo);
    this.#show(photo);
  }

  update() {
    if (!this.isOpen) return;
    const coming = this.#coming();
    if (!this.#photo && coming.length) return this.#show(coming[0]);
    for (const photo of coming.slice(0, AHEAD)) this.#pictures.url(photo, LARGE);
    const waiting = this.#album.count("waiting");
    const progress = this.#photo ? [`Photo ${this.#trail.length + 1} of ${this.#trail.length + 1 + coming.length}`] : [];
    write(byId("place"), [...progress, ...(waiting ? [`${waiting.toLocaleString("en")} being judged`] : [])].join(" · "));
    byId("back").ariaDisabled = !this.#trail.length;
    if (this.#photo) this.#describe(this.#photo);
    else this.#describeEnd(waiting);
  }

  /** The rest of the group, starting after the photo in hand. */
  #coming() {
    const { photos } = this.#album;
    const passed = new Set([...this.#trail, this.#photo]);
    const start = photos.indexOf(this.#photo ?? this.#trail.at(-1)) + 1;
    return [...photos.slice(start), ...photos.slice(0, start)].filter((photo) => photo.group === this.#group && !passed.has(photo));
  }

  #show(photo = null) {
    this.#photo = photo;
    byId("viewer").classList.toggle("ended", !photo);
    if (photo) {
      const url = this.#pictures.url(photo, LARGE);
      this.#picture = new Picture();
      this.#picture.draw(url, photo.answer).catch(({ message }) => {
        photo.problem = { message };
        this.#album.changed();
      });
      byId("large").replaceChildren(this.#picture.element);
      byId("views").replaceChildren(...TURNS.map((turn) => this.#view(photo, url, turn)));
      this.#turnTo(photo.guess);
    }
    byId("viewer").focus();
    this.update();
  }

  #view(photo, url, turn) {
    const [button, picture] = [fromTemplate("view"), new Picture()];
    const probability = photo.answer?.probabilities[turn];
    picture.turnTo(turn);
    picture.draw(url).catch(() => {}); // The large picture reports it.
    button.querySelector(".stage").append(picture.element);
    button.querySelector(".degrees").textContent = `${turn}°`;
    button.querySelector("b").textContent = photo.answer ? percent(probability) : "";
    button.ariaLabel = `Choose ${turn}° clockwise${photo.answer ? `, probability ${percent(probability)}` : ""}`;
    button.onclick = () => this.#accept(turn);
    return button;
  }

  #describe(photo) {
    const faces = (photo.answer?.faces ?? []).map(({ probability }) => percent(probability));
    const state = this.#turn === photo.guess ? outcome(photo, true) : `Shown at ${this.#turn}° · accept to keep it so`;
    write(byId("name"), photo.title);
    const parts = [state, photo.group === "doubtful" && doubt(photo), faces.length && `${counted(faces.length, "face")}: ${some(faces, 8)}`, photo.note];
    write(byId("state"), parts.filter(Boolean).join(" · "));
    write(byId("trouble"), photo.problem?.message ?? "");
  }

  #describeEnd(waiting) {
    const skipped = this.#trail.filter((photo) => photo.open).length;
    const idle = this.#album.photos.length ? "Nothing to check" : "No photos were found";
    const verdict = skipped ? `${counted(skipped, "photo")} left for later` : this.#trail.length ? "All checked" : idle;
    for (const id of ["name", "state", "trouble"]) write(byId(id), "");
    const proposed = this.#group === "proposed" ? 0 : this.#album.count("proposed");
    write(byId("end-more"), proposed ? `Upright is sure of a turn for ${counted(proposed, "photo")}, and has not made it: see To turn.` : "");
    write(byId("end-title"), waiting ? "Looking for more photos to check…" : verdict);
  }

  #turnTo(turn) {
    this.#turn = turn;
    this.#picture.turnTo(turn);
    TURNS.forEach((other, index) => (byId("views").children[index].ariaCurrent = other === turn));
    this.#describe(this.#photo);
  }

  #accept(turn) {
    if (!this.#photo || !this.#picture.seen) return;
    if (turn !== this.#photo.choice) this.#album.choose([[this.#photo, turn]]);
    this.#advance();
  }

  #advance() {
    const [next] = this.#coming();
    this.#trail.push(this.#photo);
    this.#show(next);
  }

  /** Each key presses the button that declares it. */
  #onKey(event) {
    const { key, target } = event;
    const typing = target.closest("input, dialog") || event.ctrlKey || event.metaKey || event.altKey;
    if (!this.isOpen || typing || event.repeat || byId("viewer").inert) return;
    const name = key === " " ? "space" : key.toLowerCase();
    if (["enter", "space"].includes(name) && target.matches("button")) return;
    const buttons = [...byId("viewer").querySelectorAll("[aria-keyshortcuts]")].filter((button) => button.checkVisibility());
    const button = buttons.find((button) => button.ariaKeyShortcuts.toLowerCase().split(" ").includes(name));
    if (!button) return;
    event.preventDefault();
    button.click();
  }
}
