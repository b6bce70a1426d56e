// Runs in the worker, since decoding an image can't be paused.

export interface Scaling {
  bytes: Buffer;
  /** Before it is turned. */
  width: number;
  height: number;
  /** From EXIF. Cameras store a photograph as the sensor lay, and the copy has no EXIF to say so. */
  orientation?: number;
}

/** Text and lines stay sharpest in a PNG. One that is larger than this holds a photograph. */
const MOST_PNG_BYTES = 1_500_000;
const JPEG_QUALITY = 85;

export const liesOnItsSide = (orientation = 1): boolean => orientation >= 5;

/** Takes and gives RGBA. */
function turnUpright(pixels: Uint8Array, { width, height, orientation = 1 }: Scaling): Uint8Array {
  const stored = new Uint32Array(pixels.buffer);
  const upright = new Uint32Array(stored.length);
  const flipsX = [2, 3, 7, 8].includes(orientation);
  const flipsY = [3, 4, 6, 7].includes(orientation);
  const [stepX, stepY] = liesOnItsSide(orientation) ? [height, 1] : [1, width];
  for (let y = 0; y < height; y++)
    for (let x = 0; x < width; x++)
      upright[(flipsX ? width - 1 - x : x) * stepX + (flipsY ? height - 1 - y : y) * stepY] =
        stored[y * width + x] ?? 0;
  return new Uint8Array(upright.buffer);
}

/** A JPEG has no transparency, and would show dark text on black. */
function layOnWhite(pixels: Uint8Array): Uint8Array {
  return pixels.map((value, at) => (at % 4 === 3 ? 255 : 255 - ((255 - value) * (pixels[at | 3] ?? 0)) / 255));
}

/** The image at that size and upright, as a PNG or a JPEG. */
export async function scaleImage(scaling: Scaling): Promise<Uint8Array> {
  const { PhotonImage, resize, SamplingFilter } = await import("@silvia-odwyer/photon-node");
  const { bytes, width, height, orientation } = scaling;
  const original = PhotonImage.new_from_byteslice(bytes);
  const scaled = resize(original, width, height, SamplingFilter.Triangle);
  const images = [original, scaled];
  try {
    const png = bytes[0] === 0xff ? undefined : scaled.get_bytes();
    if (png && png.length <= MOST_PNG_BYTES) return png;
    const pixels = png ? layOnWhite(scaled.get_raw_pixels()) : turnUpright(scaled.get_raw_pixels(), scaling);
    const [across, down] = liesOnItsSide(orientation) ? [height, width] : [width, height];
    const photograph = new PhotonImage(pixels, across, down);
    images.push(photograph);
    return photograph.get_bytes_jpeg(JPEG_QUALITY);
  } finally {
    for (const image of images) image.free();
  }
}
