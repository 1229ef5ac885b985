// One photo at a time, large and at its best guess. It goes through one group of the album.

import { byPriority } from "./album.js";
import { byId, fromTemplate, setText } from "./dom.js";
import { mirror, ROTATIONS, rotateBy, same } from "./orientation.js";
import { LARGE, Picture } from "./picture.js";
import { counted, describe, doubt, listed, outcome, percent } from "./words.js";

const PREFETCH_COUNT = 3;

export class Viewer {
  onClose = () => {};
  #album;
  #pictures;
  /** Null while closed. */
  #group = null;
  /** The photos shown so far, in order. Back moves through this list and does not shorten it. */
  #visited = [];
  /** Null at the end, and while waiting for more photos. */
  #photo = null;
  /** The photo's choice when it was shown. */
  #choice = null;
  #picture = null;
  #orientation = null;
  /** Where the user came from: the `card`'s photo if any, the `focus` and the scroll position `top`. */
  #origin = null;

  constructor(album, pictures) {
    [this.#album, this.#pictures] = [album, pictures];
    byId("accept").onclick = () => this.#accept(this.#orientation);
    byId("skip").onclick = () => this.#photo && this.#advance();
    byId("back").onclick = () => this.#position && this.#show(this.#visited[this.#position - 1]);
    byId("close").onclick = byId("finish").onclick = () => this.close();
    byId("mirror").onclick = () => this.#photo?.mirrorable && this.#orient(mirror(this.#orientation));
    for (const button of byId("viewer").querySelectorAll("[data-by]")) {
      button.onclick = () => this.#photo && this.#orient(rotateBy(this.#orientation, Number(button.dataset.by)));
    }
    // A clicked button does not take the focus, so Enter still accepts.
    byId("viewer").onmousedown = (event) => event.target.closest("button") && event.preventDefault();

    // The open viewer is an entry in the browser's history, so the browser's Back leads to the grid.
    history.scrollRestoration = "manual";
    addEventListener("popstate", ({ state }) => {
      if (state && !this.isOpen) this.open(null, state.group);
      else if (!state && this.isOpen) this.close();
    });
  }

  get isOpen() {
    return this.#group !== null;
  }

  /** Starts at `photo`, or else at the first of `group`. */
  open(photo, group = photo.group) {
    this.#origin = { card: photo, focus: document.activeElement, top: scrollY };
    [this.#group, this.#visited] = [group, []];
    history[history.state ? "replaceState" : "pushState"]({ group }, "");
    document.body.classList.add("viewing");
    byId("viewer").focus();
    this.#show(photo ?? this.#remaining()[0]);
  }

  close() {
    [this.#group, this.#photo] = [null, null];
    if (history.state) history.back();
    document.body.classList.remove("viewing");
    scrollTo(0, this.#origin.top);
    this.#origin.focus.focus({ preventScroll: true });
    this.onClose(this.#origin.card !== null);
    this.#album.changed();
  }

  /** Shows again a photo whose choice was taken back. */
  revisit(photo) {
    if (!this.#visited.includes(photo)) this.#visited.splice(this.#position, 0, photo);
    this.#show(photo);
  }

  update() {
    if (!this.isOpen) return;
    const [present, position] = [new Set(this.#album.photos), this.#position];
    const later = this.#visited.slice(position).find((photo) => present.has(photo));
    this.#visited = this.#visited.filter((photo) => present.has(photo));
    const remaining = this.#remaining();
    const current = later ?? remaining[0] ?? null;
    // The photo may have left the album, or been settled elsewhere. The user must see that before accepting.
    if (current !== this.#photo || (current && !same(current.choice, this.#choice))) return this.#show(current);

    for (const photo of remaining.slice(0, PREFETCH_COUNT)) this.#pictures.url(photo, LARGE);
    const waiting = this.#album.count("waiting");
    const progress = current && `Photo ${this.#position + 1} of ${this.#visited.length + remaining.length}`;
    setText(byId("place"), [progress, waiting && `${waiting.toLocaleString("en")} being judged`].filter(Boolean).join(" · "));
    byId("back").ariaDisabled = !this.#position;
    byId("skip").ariaDisabled = !current;
    if (current) this.#describe(current);
    else this.#describeEnd(waiting);
  }

  get #position() {
    return this.#photo ? this.#visited.indexOf(this.#photo) : this.#visited.length;
  }

  /** The photos of the group that are not visited yet. After a click on a card, those that follow it come first. */
  #remaining() {
    const [{ card }, visited] = [this.#origin, new Set(this.#visited)];
    const photos = byPriority(this.#album.photos.filter((photo) => photo.group === this.#group || photo === card));
    const start = photos.indexOf(card) + 1;
    return [...photos.slice(start), ...photos.slice(0, start)].filter((photo) => !visited.has(photo));
  }

  #show(photo = null) {
    [this.#photo, this.#choice] = [photo, photo?.choice];
    byId("viewer").classList.toggle("ended", !photo);
    if (photo) {
      if (!this.#visited.includes(photo)) this.#visited.push(photo);
      const url = this.#pictures.url(photo, LARGE);
      this.#picture = new Picture();
      this.#picture.draw(url, photo.answer).catch(({ message }) => {
        photo.problem = { message };
        this.#album.changed();
      });
      byId("large").replaceChildren(this.#picture.element);
      byId("mirror").ariaDisabled = !photo.mirrorable;
      byId("views").replaceChildren();
      this.#orient(photo.best);
    }
    this.update();
  }

  #orient(orientation) {
    const [photo, views, { mirrored }] = [this.#photo, byId("views"), orientation];
    if (!views.children.length || mirrored !== this.#orientation.mirrored) {
      views.replaceChildren(...ROTATIONS.map((degrees) => this.#view(photo, { degrees, mirrored })));
    }
    this.#orientation = orientation;
    this.#picture.orient(orientation);
    ROTATIONS.forEach((degrees, index) => (views.children[index].ariaCurrent = degrees === orientation.degrees));
    byId("mirror").ariaPressed = mirrored;
    this.#describe(photo);
  }

  #view(photo, orientation) {
    const [button, picture] = [fromTemplate("view"), new Picture()];
    const probability = photo.answer && percent(photo.answer.probabilities[(orientation.mirrored ? mirror(orientation) : orientation).degrees]);
    picture.orient(orientation);
    picture.draw(this.#pictures.url(photo, LARGE)).catch(() => {}); // The large picture reports it.
    button.querySelector(".stage").append(picture.element);
    button.querySelector(".degrees").textContent = `${orientation.degrees}°`;
    button.querySelector("b").textContent = probability;
    button.ariaLabel = [`Choose ${orientation.degrees}° clockwise`, orientation.mirrored && "mirrored", probability && `probability ${probability}`].filter(Boolean).join(", ");
    button.onclick = () => this.#accept(orientation);
    return button;
  }

  #describe(photo) {
    const faces = (photo.answer?.faces ?? []).map(({ probability }) => percent(probability));
    const state = same(this.#orientation, photo.best) ? outcome(photo, true) : `${describe(this.#orientation) || "As it is"} · accept to keep it so`;
    const parts = [state, photo.group === "doubtful" && doubt(photo), faces.length && `${counted(faces.length, "face")}: ${listed(faces, 8)}`, photo.note];
    setText(byId("name"), photo.title);
    setText(byId("state"), parts.filter(Boolean).join(" · "));
    setText(byId("trouble"), photo.problem?.message ?? "");
  }

  #describeEnd(waiting) {
    const skipped = this.#visited.filter((photo) => photo.pending).length;
    const idle = this.#album.photos.length ? "Nothing to check" : "No photos were found";
    const verdict = skipped ? `${counted(skipped, "photo")} left for later` : this.#visited.length ? "All checked" : idle;
    for (const id of ["name", "state", "trouble"]) setText(byId(id), "");
    const proposed = this.#group === "proposed" ? 0 : this.#album.count("proposed");
    setText(byId("end-more"), proposed ? `Upright is sure how to turn ${counted(proposed, "photo")}, but has not done it: see To turn.` : "");
    setText(byId("end-title"), waiting ? "Looking for more photos to check…" : verdict);
  }

  #accept(orientation) {
    const photo = this.#photo;
    if (!photo || !this.#picture.seen || !same(photo.choice, this.#choice)) return;
    if (!same(orientation, photo.choice)) this.#album.choose([[photo, orientation]]);
    this.#advance();
  }

  #advance() {
    this.#show(this.#visited[this.#position + 1] ?? this.#remaining()[0]);
  }
}
