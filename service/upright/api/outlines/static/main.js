// Puts the page together: the list of scans, the editor, and the buttons that write prints.

import { connection, pause } from "../page/connection.js";
import { ask, byId, notify, setText } from "../page/dom.js";
import { bindShortcuts, ignoreRepeats, keepFocus } from "../page/keyboard.js";
import { request } from "../page/service.js";
import { counted, listed } from "../page/words.js";
import { Editor } from "./editor.js";
import { ScanList } from "./list.js";
import { Scans } from "./scans.js";
import { stateOf, totals, writeLabel } from "./wording.js";

/** The first scan is opened after so long, even though one in doubt may yet turn up. */
const PATIENCE_SECONDS = 2;
const PICTURES_KEPT = 6;

const scans = new Scans();
const editor = new Editor(update);
const list = new ScanList(open);
/** Promises of object URLs, by address, the oldest first. */
const pictures = new Map();
let [current, shownAddress, isPictureReady, isPatient] = [null, "", false, true];

const addressOf = ({ view }, kind) => `scans/${view.id}/${kind}?revision=${view.revision}`;
const neighbour = (step) => scans.all[scans.all.indexOf(current) + step];

/** The scan to look at after this one: the first that is new, or else the next that was passed over. */
function upcoming() {
  const open = scans.all.filter((scan) => scan !== current && (scan.needsWriting || (scan.isInDoubt && !scan.isQueued)));
  return open.find((scan) => !scan.wasSeen) ?? open.find((scan) => scans.all.indexOf(scan) > scans.all.indexOf(current)) ?? open[0];
}

function pictureOf(scan) {
  const address = addressOf(scan, "picture");
  const picture = pictures.get(address) ?? request("GET", address).then(({ response }) => URL.createObjectURL(response));
  pictures.delete(address);
  pictures.set(address, picture);
  picture.catch(() => pictures.delete(address));
  for (const old of [...pictures.keys()].slice(0, -PICTURES_KEPT)) {
    pictures.get(old).then(URL.revokeObjectURL, () => {});
    pictures.delete(old);
  }
  return picture;
}

/** The thumbnail stands in until the picture comes. Outlines cannot be accepted before that. */
async function showPicture(scan) {
  const address = (shownAddress = addressOf(scan, "picture"));
  isPictureReady = false;
  if (!scan.canBeShown) return;
  byId("picture").removeAttribute("src"); // Or the last scan would show under these outlines.
  editor.showPicture(addressOf(scan, "thumbnail"));
  const url = await pictureOf(scan).catch((error) => notify(`${scan.view.name} cannot be shown: ${error.message}`, { error: true }));
  if (!url || address !== shownAddress) return;
  editor.showPicture(url);
  isPictureReady = true;
  update();
  if (upcoming()) pictureOf(upcoming());
}

function open(scan) {
  if (!scan) return;
  [current, scan.wasSeen] = [scan, true];
  editor.open(scan);
  update();
  byId("table").focus({ preventScroll: true });
}

function update() {
  const first = scans.all[0];
  if (!current && first && (first.isInDoubt || !scans.isSearching || !isPatient)) return open(first);
  const waiting = scans.all.filter((scan) => scan.needsWriting).length;
  setText(byId("totals"), totals(scans));
  setText(byId("write-all"), `Write all ${waiting.toLocaleString("en")}`);
  byId("write-all").hidden = waiting < 2;
  list.update(scans.all, current);
  if (!current) return;

  if (addressOf(current, "picture") !== shownAddress) showPicture(current);
  const { tone, full } = stateOf(current);
  byId("editor").hidden = false;
  setText(byId("scan-name"), current.view.name);
  setText(byId("scan-state"), full);
  byId("scan-state").dataset.tone = tone;
  byId("table").ariaBusy = current.canBeShown && !isPictureReady;
  byId("previous").ariaDisabled = !neighbour(-1);
  byId("next").ariaDisabled = !neighbour(1);
  setText(byId("write").firstElementChild, awaitsAcceptance() ? writeLabel(current) : "Next scan");
  byId("write").ariaDisabled = awaitsAcceptance() ? !isPictureReady : !(upcoming() ?? neighbour(1));
  editor.draw();
}

const awaitsAcceptance = () => current.needsWriting || (current.isInDoubt && !current.isQueued);

byId("write").onclick = () => {
  if (!awaitsAcceptance()) return open(upcoming() ?? neighbour(1));
  if (!isPictureReady) return;
  scans.write(current, true);
  open(upcoming() ?? current);
};

byId("write-all").onclick = async () => {
  const doubts = scans.all.filter((scan) => scan.needsWriting && scan.isInDoubt).length;
  const question = `The outlines of ${counted(doubts, "scan")} are in doubt, so a print may be missed. You can still correct them afterwards.`;
  if (doubts && (await ask(question, "Write them anyway", "Check them first")) !== "yes") return;
  for (const scan of scans.all.filter((each) => each.needsWriting)) scans.write(scan, false);
  update();
};

byId("previous").onclick = () => open(neighbour(-1));
byId("next").onclick = () => open(neighbour(1));
byId("dismiss").onclick = () => notify("");
connection.onChange = () => {
  const lost = scans.unsaved.map((scan) => scan.view.name);
  const fate = lost.length ? `The outlines of ${listed(lost)} may not be saved.` : "Everything that is marked as written is on disk.";
  connection.downText = `upright split has stopped. ${fate} Run it again to carry on.`;
  byId("workspace").inert = connection.state === "down";
};
addEventListener("beforeunload", (event) => scans.unsaved.length && connection.state !== "down" && event.preventDefault());
ignoreRepeats();
bindShortcuts();
keepFocus(["#table"]);
scans.onChange = update;
scans.poll();
pause(PATIENCE_SECONDS).then(() => {
  isPatient = false;
  update();
});
