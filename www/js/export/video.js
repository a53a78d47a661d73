// Frames as a video, by the browser's own encoder: MP4 where it has H.264, which slide programs prefer, and else WebM.

import { BufferTarget, CanvasSource, Mp4OutputFormat, Output, WebMOutputFormat, getFirstEncodableVideoCodec } from "mediabunny";

/** Some players stumble over frames that last for seconds, so a step is several. */
const FRAME_RATE = 4;
const BITS_PER_SECOND = 4e6;

/** @type {import("./formats.js").WriterMaker} */
export async function writerOn(canvas) {
  const codec = await getFirstEncodableVideoCodec(["avc", "vp9", "vp8"], { width: canvas.width, height: canvas.height });
  if (!codec) throw new Error("This browser cannot encode video. Save a GIF instead.");
  const format = codec === "avc" ? new Mp4OutputFormat({ fastStart: "in-memory" }) : new WebMOutputFormat();
  const output = new Output({ format, target: new BufferTarget() });
  const source = new CanvasSource(canvas, { codec, bitrate: BITS_PER_SECOND, contentHint: "text" });
  output.addVideoTrack(source, { frameRate: FRAME_RATE });
  await output.start();
  let frames = 0;
  return {
    async add(_, seconds) {
      for (let left = seconds * FRAME_RATE; left > 0; left -= 1) await source.add(frames++ / FRAME_RATE, 1 / FRAME_RATE);
    },
    async finish() {
      await output.finalize();
      return new Blob([output.target.buffer ?? ""], { type: format.mimeType });
    },
    abandon: () => output.cancel(),
  };
}
