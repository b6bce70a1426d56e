import { createHash } from "node:crypto";
import { PhotonImage } from "@silvia-odwyer/photon-node";
import { expect, test } from "vitest";
import { scaleImage } from "../../src/workspace/scale-image.ts";

function describeCorners(bytes) {
  const image = PhotonImage.new_from_byteslice(bytes);
  const [width, height, pixels] = [image.get_width(), image.get_height(), image.get_raw_pixels()];
  const corners = {
    topLeft: 0,
    topRight: width - 1,
    bottomLeft: width * (height - 1),
    bottomRight: width * height - 1,
  };
  return { width, dark: Object.keys(corners).filter((name) => pixels[4 * corners[name]] < 128) };
}

test.each([
  { orientation: undefined, width: 32, dark: ["topLeft"] },
  { orientation: 3, width: 32, dark: ["bottomRight"] },
  { orientation: 6, width: 16, dark: ["topRight"] },
  { orientation: 8, width: 16, dark: ["bottomLeft"] },
])("a photograph with the orientation $orientation is sent upright", async ({ orientation, ...seen }) => {
  const pixels = Buffer.alloc(64 * 32 * 4, 255);
  for (let row = 0; row < 16; row++) pixels.fill(Buffer.of(0, 0, 0, 255), row * 256, row * 256 + 64);
  const bytes = new PhotonImage(pixels, 64, 32).get_bytes_jpeg(90);
  expect(describeCorners(await scaleImage({ bytes, width: 32, height: 16, orientation }))).toEqual(seen);
});

test("what is transparent turns white in an image that has to become a JPEG", async () => {
  const side = 800;
  const pixels = createHash("shake128", { outputLength: side * side * 4 }).digest();
  pixels.fill(0, 0, side * 64).fill(0, pixels.length - side * 64);
  const scaled = await scaleImage({
    bytes: new PhotonImage(pixels, side, side).get_bytes(),
    width: side,
    height: side,
  });
  expect({ first: scaled[0], ...describeCorners(scaled) }).toEqual({ first: 0xff, width: side, dark: [] });
});
