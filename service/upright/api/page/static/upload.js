// One file that the user added: a photo, or a document with a photo for each page.

import { AlbumPhoto } from "./album.js";
import { setup } from "./dom.js";
import { RequestError, request, requestJson, requireReadable } from "./service.js";
import { crc32 } from "./zip.js";

const ANALYSIS_QUERY = new URLSearchParams({ ...setup.options, faces: true });

function stateOf({ rotate_clockwise: degrees, reason, prints }) {
  if (degrees !== null) return degrees ? "turned" : "upright";
  if (reason === "blank") return "blank";
  return prints?.length ? "scan" : "doubtful";
}

export class Upload {
  /** What the user allowed: "turn" a file that `fix` would leave, or "re-encode" it. */
  consent = null;
  /** The `fixQuery` that was last downloaded. */
  downloaded = null;
  #stop = new AbortController();

  /** Files with the same name and content get the same `key`. One that cannot be read fails when it is sent. */
  static async read(file, path) {
    const crcs = await Promise.all([file, new Blob([file.name])].map(crc32)).catch(() => null);
    return new Upload(file, path, crcs ? `${file.size} ${crcs}` : path, crcs?.[0]);
  }

  constructor(file, path, key, crc) {
    Object.assign(this, { file, path, key, crc });
    this.photos = [new AlbumPhoto({ id: key, name: path, upload: this })];
  }

  /** Ends the requests that are under way. Later ones are sent as usual. */
  abort() {
    this.#stop.abort();
    this.#stop = new AbortController();
  }

  async judge() {
    const result = await requestJson("POST", `v1/analyze?${ANALYSIS_QUERY}`, this.#sending());
    this.photos = (result.pages ?? [result]).map((answer, index, { length }) => {
      const photo = this.photos[index] ?? new AlbumPhoto({ id: `${this.key} ${index}`, name: this.path, upload: this });
      return Object.assign(photo, { answer, state: stateOf(answer), page: index + 1, pages: length });
    });
  }

  async picture(page, side) {
    return (await request("POST", `v1/preview?page=${page}&side=${side}`, this.#sending())).response;
  }

  /** Returns an upload for each print, named as `upright split` names them: scan-1.jpg, scan-2.jpg. */
  async split() {
    const exchange = await request("POST", "v1/split", { ...this.#sending(), accept: "multipart/form-data" });
    const form = await new Response(exchange.response, { headers: { "Content-Type": exchange.getResponseHeader("Content-Type") } }).formData();
    const prints = form.getAll("files").map((part, index) => {
      const path = `${this.path.replace(/\.[^./]*$/, "")}-${index + 1}.${part.name.split(".").at(-1)}`;
      return Upload.read(new File([part], path.split("/").at(-1), { lastModified: this.file.lastModified }), path);
    });
    return Promise.all(prints);
  }

  get chosen() {
    return this.photos.some((photo) => photo.choice !== null);
  }

  /** The query that makes the file look as it does on the page. Empty if it does so already. */
  get fixQuery() {
    const rotations = this.photos.map((photo) => photo.applied.degrees);
    const rotated = rotations.some(Boolean);
    // An orientation tag may be one that browsers ignore, which a rotation of 0 restates.
    if (!rotated && this.photos.every((photo) => photo.answer.image.exif_orientation === 1)) return "";
    // An explicit rotation overrides safeguards such as Content Credentials, so it is sent only for a person's choice.
    if (rotated && !this.chosen && !this.consent) return `${ANALYSIS_QUERY}`;
    return `rotate_clockwise=${rotations}&mode=${this.consent === "re-encode" ? "pixels" : "lossless"}`;
  }

  /** The `blob` that `fixQuery` asks for, and a `note` of what it lost or the user should know. */
  async corrected(onProgress) {
    const [fixQuery, degrees] = [this.fixQuery, this.photos[0].applied.degrees];
    await requireReadable(this.file);
    if (!fixQuery) return { blob: this.file, note: "" };
    const exchange = await request("POST", `v1/fix?${fixQuery}`, { ...this.#sending(), onProgress });
    const header = (name) => exchange.getResponseHeader(`Upright-${name}`);
    if (Number(header("Rotate-Clockwise")) !== degrees) {
      const detail = "The service would not turn this photo of its own accord. Choose the rotation with rotate_clockwise.";
      throw new RequestError({ code: "cannot_correct", detail });
    }
    const dropped = JSON.parse(header("Dropped")) ?? [];
    const losses = [header("Method") === "reencoded" && "Compressed again.", dropped.length && `Dropped: ${dropped.join(", ")}.`];
    const notices = JSON.parse(header("Notices")) ?? [];
    return { blob: exchange.response, note: [...losses, ...notices].filter(Boolean).join(" ") };
  }

  #sending() {
    return { body: this.file, signal: this.#stop.signal };
  }
}
