// Saving files, singly or as ZIP archives. Photos do not compress, so entries are stored.

// ZIP without its 64-bit extension holds 4 GB and 65,535 entries.
const MAX_BYTES = 2 ** 31;
const MAX_ENTRIES = 60000;
const UTF8_NAMES = 0x800;
const CHUNK_BYTES = 2 ** 22;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** Collects files, and saves an archive whenever one is full and on `flush`. */
export class Archive {
  #names = new Set();
  #entries = [];
  #directory = [];
  #size = 0;

  add(blob, crc, wantedName, modified) {
    if (this.#size + blob.size > MAX_BYTES || this.#directory.length === MAX_ENTRIES) this.flush();
    const name = new TextEncoder().encode(this.#unique(wantedName));
    const shared = pack(
      [2, 20], [2, UTF8_NAMES], [2, 0], [4, dosTime(new Date(modified))],
      [4, crc], [4, blob.size], [4, blob.size], [2, name.length], [2, 0],
    );
    const entry = new Blob([pack([4, 0x04034b50]), shared, name, blob]);
    const place = pack([2, 0], [2, 0], [2, 0], [4, 0o100644 << 16], [4, this.#size]);
    this.#directory.push(new Blob([pack([4, 0x02014b50], [2, 0x314]), shared, place, name]));
    this.#entries.push(entry);
    this.#size += entry.size;
  }

  flush() {
    const count = this.#directory.length;
    if (!count) return;
    const directory = new Blob(this.#directory);
    const end = pack([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, directory.size], [4, this.#size], [2, 0]);
    save(new Blob([...this.#entries, directory, end], { type: "application/zip" }), "upright.zip");
    [this.#entries, this.#directory, this.#size] = [[], [], 0];
  }

  /** A name that overwrites no other when unpacked, even where case is ignored. */
  #unique(wanted) {
    const plain = wanted.normalize().replace(/[\\:\0-\x1f]/g, "_");
    let name = plain;
    for (let copy = 2; this.#names.has(name.toLowerCase()); copy++) {
      name = plain.replace(/(\.[^./]*)?$/, ` (${copy})$1`);
    }
    this.#names.add(name.toLowerCase());
    return name;
  }
}

/** Little-endian integers, each given as [bytes, value]. */
function pack(...fields) {
  return Uint8Array.from(fields.flatMap(([size, value]) => Array.from({ length: size }, (_, i) => value >>> (8 * i))));
}

export async function crc32(blob) {
  let crc = -1;
  for (let start = 0; start < blob.size; start += CHUNK_BYTES) {
    const bytes = new Uint8Array(await blob.slice(start, start + CHUNK_BYTES).arrayBuffer());
    for (let i = 0; i < bytes.length; i++) crc = CRC_TABLE[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  }
  return ~crc >>> 0;
}

function dosTime(date) {
  const day = (Math.max(date.getFullYear() - 1980, 0) << 9) | ((date.getMonth() + 1) << 5) | date.getDate();
  return (day << 16) | (date.getHours() << 11) | (date.getMinutes() << 5) | (date.getSeconds() >> 1);
}
