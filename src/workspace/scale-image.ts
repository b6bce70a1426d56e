// Runs in the worker, since decoding an image can't be paused.

export interface Scaling {
  bytes: Buffer;
  width: number;
  height: number;
}

/** Text and lines stay sharpest in a PNG. One that is larger than this holds a photograph. */
const MOST_PNG_BYTES = 1_500_000;
const JPEG_QUALITY = 85;

/** The image at that size, as a PNG or a JPEG. */
export async function scaleImage({ bytes, width, height }: Scaling): Promise<Uint8Array> {
  const { PhotonImage, resize, SamplingFilter } = await import("@silvia-odwyer/photon-node");
  const original = PhotonImage.new_from_byteslice(bytes);
  const scaled = resize(original, width, height, SamplingFilter.Triangle);
  const png = bytes[0] === 0xff ? undefined : scaled.get_bytes();
  const result = png && png.length <= MOST_PNG_BYTES ? png : scaled.get_bytes_jpeg(JPEG_QUALITY);
  for (const image of [original, scaled]) image.free();
  return result;
}
