// Puts the page together: a source fills the album, and the grid and the viewer show it.

import { Album } from "./album.js";
import { byId, notify, setText, setup } from "./dom.js";
import { Folder } from "./folder.js";
import { Grid } from "./grid.js";
import { bindShortcuts, ignoreRepeats, keepFocus } from "./keyboard.js";
import { PictureCache } from "./picture.js";
import { Uploads } from "./uploads.js";
import { Viewer } from "./viewer.js";
import { counted } from "./words.js";

const album = new Album();
const source = (album.source = new { uploads: Uploads, folder: Folder }[setup.source](album));
const pictures = new PictureCache(source);
const viewer = new Viewer(album, pictures);
const grid = new Grid({ album, pictures, viewer });

/** The group that the Check button goes through. */
const toCheck = () => (grid.tab === "proposed" || (grid.tab === "turned" && setup.source === "folder") ? grid.tab : "doubtful");

function summarise() {
  const total = album.photos.length + album.expected;
  const [waiting, open] = [album.count("waiting"), album.count(toCheck())];
  const problems = album.photos.filter((photo) => photo.problem).length;
  const counts = [[waiting, "being judged"], [album.count("doubtful"), "to check"], [album.count("proposed"), "to turn"], [album.count("scan"), "to split"], [problems, "with a problem"]];
  const parts = counts.filter(([count]) => count).map(([count, words]) => `${count.toLocaleString("en")} ${words}`);
  document.body.classList.toggle("empty", !total);
  setText(byId("summary"), total ? `${counted(total, "photo")}: ${parts.join(", ") || "all the right way up"}` : "No photos");
  Object.assign(byId("progress"), { hidden: !waiting, max: total || 1, value: total - waiting });
  setText(byId("check"), `Check ${open.toLocaleString("en")}, one by one`);
  byId("check").hidden = !open;
  byId("download-all").hidden = !total;
  byId("download-all").classList.toggle("primary", !open);
  for (const button of document.querySelectorAll(".undo")) button.ariaDisabled = !album.canUndo;
}

album.watch(() => {
  summarise();
  if (viewer.isOpen) viewer.update();
  else grid.update();
});

for (const button of document.querySelectorAll(".undo")) {
  button.onclick = () => {
    const photo = album.undo();
    if (!photo) return;
    if (viewer.isOpen && photo.judged) viewer.revisit(photo);
    else if (!viewer.isOpen) grid.reveal(photo);
  };
}
byId("check").onclick = () => viewer.open(null, toCheck());
byId("dismiss").onclick = () => notify("");
viewer.onClose = (fromCard) => {
  if (!fromCard && grid.tab !== "all") grid.show([grid.tab, "proposed"].find((tab) => album.count(tab)) ?? "all");
};
addEventListener("beforeunload", (event) => source.hasUnsavedWork && event.preventDefault());
ignoreRepeats();
bindShortcuts();
keepFocus(["#viewer", "#check", "#download-all", "#tabs [aria-pressed=true]", "#choose"]);
source.start({ viewer, grid });
album.changed();
