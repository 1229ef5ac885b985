// Takes files that are picked, dropped or pasted, and sets aside those that `fix` would skip.

import { byId, setup } from "./dom.js";

const EXTENSION = /\.\d?[a-z][\w~-]*$/i;

export const surelyPhoto = (name) => setup.names.extensions.includes(name.match(EXTENSION)?.[0].toLowerCase());
/** A name without an extension may be a photo's: the service will tell. */
const maybePhoto = (name) => !name.startsWith(".") && (surelyPhoto(name) || !EXTENSION.test(name));

/** Calls `take` with the photos, each a `file` with its `path`, and with the names of the other files. */
export function listenForFiles(take) {
  const offer = (found) => {
    const wanted = ({ file }) => file && maybePhoto(file.name);
    if (found.length) take(found.filter(wanted), found.filter((one) => !wanted(one)).map(({ path }) => path));
  };
  const loose = (files) => [...files].map((file) => ({ file, path: file.name }));

  byId("picker").accept = ["image/*", ...setup.names.extensions];
  byId("choose").onclick = () => byId("picker").click();
  byId("picker").onchange = ({ target }) => {
    offer(loose(target.files));
    target.value = "";
  };
  document.onpaste = (event) => offer(loose(event.clipboardData.files));
  document.ondragover = (event) => {
    event.preventDefault();
    document.body.classList.add("dragging");
  };
  document.ondragleave = () => document.body.classList.remove("dragging");
  document.ondrop = async (event) => {
    event.preventDefault();
    document.body.classList.remove("dragging");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesIn(entry) : loose([item.getAsFile()]);
    });
    offer((await Promise.all(found)).flat());
  };
}

/** An unreadable entry, or a folder that belongs to another program, is returned without a `file`. */
async function filesIn(entry) {
  const path = entry.fullPath.slice(1);
  const call = (object, method) => new Promise((resolve, reject) => object[method](resolve, reject));
  try {
    if (entry.isFile) return [{ path, file: await call(entry, "file") }];
    if (setup.names.foreign_folders.some((ending) => entry.name.endsWith(ending))) return [{ path }];
    const [reader, children, found] = [entry.createReader(), [], []];
    for (let batch; (batch = await call(reader, "readEntries")).length; ) children.push(...batch);
    children.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
    for (const child of children) if (!child.name.startsWith(".")) found.push(await filesIn(child));
    return found.flat();
  } catch {
    return [{ path }];
  }
}
