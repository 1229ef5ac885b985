// Takes photos in, sends a few at a time, and keeps the groups and the summary in step.

import { Card } from "./card.js";
import { Archive } from "./save.js";

const AT_ONCE = 3;
const byId = (id) => document.getElementById(id);
const photos = (count) => `${count} ${count === 1 ? "photo" : "photos"}`;

let cards = [];
let queue = [];
let running = 0;
let archiving = false;
let session = new AbortController();

function add(files) {
  for (const file of files) {
    const card = new Card(file, session.signal, place, enqueue);
    cards.push(card);
    enqueue(card);
  }
}

function enqueue(card) {
  card.group = "waiting";
  place(card);
  queue.push(card);
  if (running < AT_ONCE) work();
}

async function work() {
  running++;
  while (queue.length) await queue.shift().judge();
  running--;
}

/** Puts a card in its group, in the order in which the photos came. */
function place(card) {
  if (card.signal.aborted) return;
  const list = byId(card.group);
  if (card.element.parentElement !== list) {
    const next = cards.slice(cards.indexOf(card)).find((other) => other.element.parentElement === list);
    list.insertBefore(card.element, next?.element ?? null);
  }
  summarise();
}

function summarise() {
  const counts = {
    "right way up": "settled",
    "to check": "doubtful",
    "being judged": "waiting",
    "not judged": "failed",
  };
  const parts = Object.entries(counts)
    .filter(([, group]) => byId(group).childElementCount)
    .map(([words, group]) => `${byId(group).childElementCount} ${words}`);
  byId("summary").textContent = `${photos(cards.length)}: ${parts.join(", ")}`;
  byId("toolbar").hidden = !cards.length;
  const unfinished = byId("waiting").childElementCount > 0;
  byId("download-all").ariaDisabled = archiving || unfinished || !cards.some((card) => card.result);
}

async function downloadAll() {
  const button = byId("download-all");
  if (button.ariaDisabled === "true") return;
  const [chosen, archive, { signal }] = [[...cards], new Archive(), session];
  let missing = chosen.length;
  archiving = true;
  summarise();
  for (const [index, card] of chosen.entries()) {
    button.textContent = `Preparing ${index + 1} of ${chosen.length}`;
    const photo = card.result && (await card.corrected());
    if (signal.aborted) break;
    // Reading fails if the file has been moved since it was added.
    if (photo) await archive.add(photo, card.file.name, card.file.lastModified).then(() => missing--, () => {});
  }
  if (!signal.aborted) {
    archive.flush();
    byId("notice").textContent = missing ? `${photos(missing)} could not be read or corrected, and the download lacks ${missing === 1 ? "it" : "them"}.` : "";
  }
  button.textContent = "Download all";
  archiving = false;
  summarise();
}

function clear() {
  session.abort();
  session = new AbortController();
  for (const card of cards) card.element.remove();
  [cards, queue] = [[], []];
  byId("notice").textContent = "";
  summarise();
  byId("choose").focus();
}

/** The files of a dropped file or folder, without hidden ones. */
async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const [reader, files] = [entry.createReader(), []];
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const child of some) if (!child.name.startsWith(".")) files.push(...(await filesIn(child)));
  }
  return files.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
}

byId("choose").onclick = () => byId("picker").click();
byId("picker").onchange = ({ target }) => {
  add(target.files);
  target.value = "";
};
byId("clear").onclick = clear;
byId("download-all").onclick = downloadAll;
document.onpaste = (event) => add(event.clipboardData.files);
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = async (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const dropped = [...event.dataTransfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  for (const [entry, file] of dropped) add(entry?.isDirectory ? await filesIn(entry) : [file]);
};
