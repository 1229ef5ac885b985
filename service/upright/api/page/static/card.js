// One photo in the grid.

import { fromTemplate, setText } from "./dom.js";
import { mirror, rotateBy } from "./orientation.js";
import { Picture, SMALL } from "./picture.js";
import { counted, outcome } from "./words.js";

export class GridCard {
  element = fromTemplate("card");
  picture = new Picture();
  #requested = false;
  #shown = [];

  /** With `showsGuess`, a pending photo is shown at its most probable rotation. Otherwise it is shown as its file is. */
  constructor(photo, showsGuess, { album, pictures, viewer }) {
    Object.assign(this, { photo, showsGuess, album, pictures });
    const choose = (orientation) => album.choose([[photo, orientation]]);
    this.part(".stage").append(this.picture.element);
    this.part(".stage").onclick = () => photo.judged && viewer.open(photo);
    this.part(".settle").onclick = () => photo.pending && (showsGuess ? choose(photo.best) : viewer.open(photo));
    this.part(".remedy").onclick = () => photo.problem?.remedy.act();
    this.part(".download").onclick = () => {
      if (this.#isGuess && !this.picture.drawn) return;
      if (this.#isGuess) choose(photo.best); // The file must look as the card does.
      album.source.download(photo);
    };
    this.part(".split").onclick = () => album.source.split(photo);
    this.part(".mirror").onclick = () => choose(mirror(this.#orientation));
    this.part(".remove").onclick = () => album.source.remove(photo);
    for (const button of this.element.querySelectorAll("[data-by]")) {
      button.onclick = () => choose(rotateBy(this.#orientation, Number(button.dataset.by)));
    }
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  /** The picture is fetched only once the card is `near` the viewport. */
  update(near) {
    const { group, choice, answer, title, note, problem, judged } = this.photo;
    const state = [group, choice, answer, title, note, problem];
    if (state.some((value, index) => value !== this.#shown[index])) this.#show();
    this.#shown = state;
    if (near && judged && !this.#requested) this.#draw();
  }

  #show() {
    const { photo, element } = this;
    const faces = photo.answer?.faces ?? [];
    element.dataset.group = photo.group;
    element.ariaLabel = photo.title;
    this.part(".stage").ariaLabel = `Enlarge ${photo.title}`;
    setText(this.part("h3"), photo.title);
    setText(this.part(".outcome"), outcome(photo, this.showsGuess) + (faces.length ? ` · ${counted(faces.length, "face")}` : ""));
    setText(this.part(".note"), photo.note);
    setText(this.part(".problem"), photo.problem?.message ?? "");
    setText(this.part(".remedy"), photo.problem?.remedy?.label ?? "");
    this.part(".split").title = this.part(".split").ariaLabel = photo.pages > 1 ? "Split all pages" : `Split into ${counted(photo.prints.length, "photo")}`;
    this.part(".split").hidden = !photo.prints.length;
    this.part(".mirror").hidden = !photo.mirrorable;
    this.part(".download").title = this.#isGuess ? "Accept and download" : "Download";
    this.part(".actions").hidden = !photo.judged;
    // The button stays after a choice, so that it keeps the keyboard focus.
    const settle = this.part(".settle");
    settle.hidden &&= !photo.pending;
    settle.ariaDisabled = !photo.pending;
    setText(settle, photo.pending ? (this.showsGuess ? "Accept" : "Check") : "Done");
    this.picture.orient(this.#orientation);
    this.picture.markShown();
  }

  get #isGuess() {
    return this.showsGuess && this.photo.pending;
  }

  get #orientation() {
    return this.showsGuess ? this.photo.best : this.photo.applied;
  }

  async #draw() {
    const { photo } = this;
    this.#requested = true;
    await this.picture.draw(this.pictures.url(photo, SMALL), photo.answer).catch(({ name, message }) => {
      if (name === "AbortError") return;
      const act = () => {
        [photo.problem, this.#requested] = [null, false];
        this.album.changed();
      };
      photo.problem = { message, remedy: { label: "Try again", act } };
    });
    this.album.changed();
  }
}
