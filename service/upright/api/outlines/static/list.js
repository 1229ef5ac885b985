// The list of scans, each with a thumbnail of its outlines.

import { byId, fromTemplate, setText } from "../page/dom.js";
import { pathOf } from "./geometry.js";
import { stateOf } from "./wording.js";

export class ScanList {
  #list = byId("scans").firstElementChild;
  #items = new Map();
  #current = null;
  #open;

  constructor(open) {
    this.#open = open;
  }

  update(scans, current) {
    let following = this.#list.firstElementChild;
    for (const scan of scans) {
      const item = this.#items.get(scan) ?? this.#add(scan);
      if (item === following) following = item.nextElementSibling;
      else this.#list.insertBefore(item, following);
      this.#draw(item, scan, scan === current);
    }
    if (current !== this.#current) this.#items.get(current)?.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.#current = current;
  }

  #add(scan) {
    const item = fromTemplate("scan");
    item.firstElementChild.onclick = () => this.#open(scan);
    this.#items.set(scan, item);
    return item;
  }

  #draw(item, scan, isCurrent) {
    const { id, name, width, height, revision } = scan.view;
    const { tone, brief } = stateOf(scan);
    const [button, image, state] = ["button", "img", ".state"].map((selector) => item.querySelector(selector));
    Object.assign(button, { ariaCurrent: isCurrent, title: name });
    setText(item.querySelector("bdi"), name);
    setText(state, brief);
    state.dataset.tone = tone;
    const source = `scans/${id}/thumbnail?revision=${revision}`;
    if (scan.canBeShown && image.getAttribute("src") !== source) image.src = source;
    item.querySelector("svg").setAttribute("viewBox", `0 0 ${width} ${height}`);
    item.querySelector("path").setAttribute("d", pathOf(scan.outlines ?? []));
  }
}
