// Draws photos on small canvases, so that hundreds of large ones fit in memory.

import { post } from "./api.js";

const SIDE = 640;

/** Draws the photo as displayed, in the frame that the answer's boxes refer to. */
export async function drawPhoto(canvas, file, image, signal) {
  // Browsers agree with the service on orientation tags only for JPEG.
  const sameFrame =
    image.format === "JPEG" || (image.exif_orientation === 1 && ["PNG", "GIF", "BMP", "WEBP"].includes(image.format));
  let bitmap = sameFrame ? await createImageBitmap(file).catch(() => null) : null;
  if (bitmap?.width !== image.width) {
    bitmap?.close();
    bitmap = await createImageBitmap(await (await post("v1/preview", file, signal)).blob());
  }
  draw(canvas, bitmap, SIDE, 0);
  bitmap.close();
}

/** Draws `source` turned clockwise, at most `side` pixels long. */
export function draw(canvas, source, side, degrees) {
  const scale = Math.min(1, side / Math.max(source.width, source.height));
  const [width, height] = [source.width, source.height].map((length) => Math.ceil(length * scale));
  [canvas.width, canvas.height] = degrees % 180 ? [height, width] : [width, height];
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.translate(canvas.width / 2, canvas.height / 2);
  context.rotate((degrees * Math.PI) / 180);
  context.drawImage(source, -width / 2, -height / 2, width, height);
}
