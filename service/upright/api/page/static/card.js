// One photo in the grid.

import { fromTemplate, write } from "./dom.js";
import { Picture, SMALL } from "./picture.js";
import { counted, outcome } from "./words.js";

export class Card {
  element = fromTemplate("card");
  picture = new Picture();
  #requested = false;
  #shown = [];

  /** With `guessing`, an open photo is shown at its best guess, and otherwise as its file stands. */
  constructor(photo, guessing, { album, pictures, viewer }) {
    Object.assign(this, { photo, guessing, album, pictures });
    const choose = (turn) => album.choose([[photo, turn]]);
    this.part(".stage").append(this.picture.element);
    this.part(".stage").onclick = () => photo.judged && viewer.open(photo);
    this.part(".settle").onclick = () => photo.open && (guessing ? choose(photo.guess) : viewer.open(photo));
    this.part(".remedy").onclick = () => photo.problem?.remedy.act();
    this.part(".download").onclick = () => album.source.download(photo);
    this.part(".remove").onclick = () => album.source.remove(photo);
    for (const button of this.element.querySelectorAll("[data-by]")) {
      button.onclick = () => choose((this.#turn + Number(button.dataset.by)) % 360);
    }
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  /** Its picture is fetched only once it is `near` the screen. */
  update(near) {
    const { group, choice, title, note, problem, judged } = this.photo;
    const state = [group, choice, title, note, problem];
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
    write(this.part("h3"), photo.title);
    write(this.part(".outcome"), outcome(photo, this.guessing) + (faces.length ? ` · ${counted(faces.length, "face")}` : ""));
    write(this.part(".note"), photo.note);
    write(this.part(".problem"), photo.problem?.message ?? "");
    write(this.part(".remedy"), photo.problem?.remedy?.label ?? "");
    this.part(".actions").hidden = !photo.judged;
    // Once settled it stays, and so does the keyboard's place.
    const settle = this.part(".settle");
    settle.hidden &&= !photo.open;
    settle.ariaDisabled = !photo.open;
    write(settle, photo.open ? (this.guessing ? "Accept" : "Check") : "Done");
    this.picture.turnTo(this.#turn);
  }

  get #turn() {
    return this.guessing ? this.photo.guess : this.photo.turn;
  }

  async #draw() {
    const { photo } = this;
    this.#requested = true;
    await this.picture.draw(this.pictures.url(photo, SMALL), photo.answer).catch(({ message }) => {
      const act = () => {
        [photo.problem, this.#requested] = [null, false];
        this.album.changed();
      };
      photo.problem = { message, remedy: { label: "Try again", act } };
    });
    this.album.changed();
  }
}
