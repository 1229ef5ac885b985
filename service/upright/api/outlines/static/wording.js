// The sentences that say where a scan stands. Only what the server has confirmed is called written.

import { setup } from "../page/dom.js";
import { counted, listed } from "../page/words.js";

/** A `tone` for the colour, a `brief` text for the list, and a `full` one for the editor. */
export function stateOf(scan) {
  const { files, former, problem } = scan.view;
  const count = scan.outlines?.length;
  const prints = counted(count ?? 0, "print");
  const state = (tone, brief, full) => ({ tone, brief, full });
  if (scan.isQueued) return state("plain", "Writing…", "Writing…");
  if (problem) return state("problem", "Failed", `${scan.canBeShown ? "Not written: " : ""}${problem.detail}`);
  if (scan.draft) {
    const onDisk = files?.length ? " The files on disk still have the earlier outlines." : "";
    return state("doubt", "Edited, not written", `Edited, and not written yet.${count ? "" : " With no outline, this scan gives no file."}${onDisk}`);
  }
  const written = files?.length ? `Written to ${setup.output}: ${listed(files, 1)}.` : "This scan gave no file.";
  const kept = former.length ? ` Also kept, because you changed it: ${listed(former)}.` : "";
  if (scan.isInDoubt) return state("doubt", files ? "In doubt, written" : "In doubt", `A print may be missed or badly outlined. ${files ? written : "Not written yet."}`);
  if (files) return state(files.length ? "done" : "plain", files.length ? `✓ ${count} written` : "No print", written + kept);
  if (!scan.outlines) return state("plain", "No prints found", "No prints were found, so the picture will be kept whole, unless it is blank. Not written yet.");
  return state("plain", `${prints} to write`, `${prints}, not written yet.`);
}

export function writeLabel(scan) {
  if (scan.isWritten) return "These outlines are right";
  if (!scan.outlines) return "Accept as it is";
  return scan.outlines.length ? `Write ${counted(scan.outlines.length, "print")}` : "Accept, with no print";
}

export function totals({ all, isSearching }) {
  const count = (test) => all.filter(test).length;
  const counts = [
    [count((scan) => scan.isInDoubt && !scan.isQueued), "in doubt"],
    [count((scan) => scan.needsWriting && !scan.view.problem), "to write"],
    [count((scan) => scan.isQueued), "being written"],
    [count((scan) => scan.view.problem && !scan.isQueued), "failed"],
  ];
  const parts = counts.filter(([number]) => number).map(([number, words]) => `${number.toLocaleString("en")} ${words}`);
  if (!all.length) return isSearching ? "Looking for scans…" : "No scans";
  if (isSearching) parts.push("looking for more…");
  return `${counted(all.length, "scan")}: ${parts.join(", ") || "all written. Press Ctrl-C in the terminal to finish."}`;
}
