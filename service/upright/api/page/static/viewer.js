// One photo at a time, large and at its best guess. It goes through one group of the album.

import { ROTATIONS } from "./album.js";
import { byId, fromTemplate, setText } from "./dom.js";
import { LARGE, Picture } from "./picture.js";
import { counted, doubt, outcome, percent, listed } from "./words.js";

const PREFETCH_COUNT = 3;

export class Viewer {
  onClose = () => {};
  #album;
  #pictures;
  /** Null while closed. */
  #group = null;
  /** Null between photos, and at the end. */
  #photo = null;
  #picture = null;
  #degrees = 0;
  /** The photos that were accepted or skipped, in order. */
  #visited = [];
  #return = null;

  constructor(album, pictures) {
    [this.#album, this.#pictures] = [album, pictures];
    byId("accept").onclick = () => this.#accept(this.#degrees);
    byId("skip").onclick = () => this.#photo && this.#advance();
    byId("back").onclick = () => this.#visited.length && this.#show(this.#visited.pop());
    byId("close").onclick = byId("finish").onclick = () => this.close();
    for (const button of byId("viewer").querySelectorAll("[data-by]")) {
      button.onclick = () => this.#photo && this.#rotateTo((this.#degrees + Number(button.dataset.by)) % 360);
    }
    // A clicked button does not take the focus, so Enter still accepts.
    byId("viewer").onmousedown = (event) => event.target.closest("button") && event.preventDefault();
    addEventListener("keydown", (event) => this.#onKey(event));
  }

  get isOpen() {
    return this.#group !== null;
  }

  /** Starts at `photo`, or else at the first of `group`. */
  open(photo, group = photo.group) {
    this.#return = { focus: document.activeElement, top: scrollY, fromCard: photo !== null };
    [this.#group, this.#visited] = [group, []];
    document.body.classList.add("viewing");
    this.#show(photo ?? this.#remaining()[0]);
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
    this.#visited = this.#visited.filter((other) => other !== photo);
    this.#show(photo);
  }

  update() {
    if (!this.isOpen) return;
    const remaining = this.#remaining();
    if (!this.#photo && remaining.length) return this.#show(remaining[0]);
    for (const photo of remaining.slice(0, PREFETCH_COUNT)) this.#pictures.url(photo, LARGE);
    const waiting = this.#album.count("waiting");
    const progress = this.#photo ? [`Photo ${this.#visited.length + 1} of ${this.#visited.length + 1 + remaining.length}`] : [];
    setText(byId("place"), [...progress, ...(waiting ? [`${waiting.toLocaleString("en")} being judged`] : [])].join(" · "));
    byId("back").ariaDisabled = !this.#visited.length;
    if (this.#photo) this.#describe(this.#photo);
    else this.#describeEnd(waiting);
  }

  /** The rest of the group, starting after the current photo. */
  #remaining() {
    const { photos } = this.#album;
    const passed = new Set([...this.#visited, this.#photo]);
    const start = photos.indexOf(this.#photo ?? this.#visited.at(-1)) + 1;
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
      byId("views").replaceChildren(...ROTATIONS.map((degrees) => this.#view(photo, url, degrees)));
      this.#rotateTo(photo.bestDegrees);
    }
    byId("viewer").focus();
    this.update();
  }

  #view(photo, url, degrees) {
    const [button, picture] = [fromTemplate("view"), new Picture()];
    const probability = photo.answer?.probabilities[degrees];
    picture.rotateTo(degrees);
    picture.draw(url).catch(() => {}); // The large picture reports it.
    button.querySelector(".stage").append(picture.element);
    button.querySelector(".degrees").textContent = `${degrees}°`;
    button.querySelector("b").textContent = photo.answer ? percent(probability) : "";
    button.ariaLabel = `Choose ${degrees}° clockwise${photo.answer ? `, probability ${percent(probability)}` : ""}`;
    button.onclick = () => this.#accept(degrees);
    return button;
  }

  #describe(photo) {
    const faces = (photo.answer?.faces ?? []).map(({ probability }) => percent(probability));
    const state = this.#degrees === photo.bestDegrees ? outcome(photo, true) : `Shown at ${this.#degrees}° · accept to keep it so`;
    setText(byId("name"), photo.title);
    const parts = [state, photo.group === "doubtful" && doubt(photo), faces.length && `${counted(faces.length, "face")}: ${listed(faces, 8)}`, photo.note];
    setText(byId("state"), parts.filter(Boolean).join(" · "));
    setText(byId("trouble"), photo.problem?.message ?? "");
  }

  #describeEnd(waiting) {
    const skipped = this.#visited.filter((photo) => photo.pending).length;
    const idle = this.#album.photos.length ? "Nothing to check" : "No photos were found";
    const verdict = skipped ? `${counted(skipped, "photo")} left for later` : this.#visited.length ? "All checked" : idle;
    for (const id of ["name", "state", "trouble"]) setText(byId(id), "");
    const proposed = this.#group === "proposed" ? 0 : this.#album.count("proposed");
    setText(byId("end-more"), proposed ? `Upright is sure of a turn for ${counted(proposed, "photo")}, and has not made it: see To turn.` : "");
    setText(byId("end-title"), waiting ? "Looking for more photos to check…" : verdict);
  }

  #rotateTo(degrees) {
    this.#degrees = degrees;
    this.#picture.rotateTo(degrees);
    ROTATIONS.forEach((other, index) => (byId("views").children[index].ariaCurrent = other === degrees));
    this.#describe(this.#photo);
  }

  #accept(degrees) {
    if (!this.#photo || !this.#picture.seen) return;
    if (degrees !== this.#photo.choice) this.#album.choose([[this.#photo, degrees]]);
    this.#advance();
  }

  #advance() {
    const [next] = this.#remaining();
    this.#visited.push(this.#photo);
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
