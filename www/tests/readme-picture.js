// Films Trace in dist/, and writes the README's animated picture: node www/tests/readme-picture.js
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { ROOT, button, idle, startSite, visit } from "./support/site.js";

const SIZE = { width: 1400, height: 840 };

/** @param {...number} numbers */
const words = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer).swap32();

/** @param {string} type @param {...Buffer} parts */
function chunk(type, ...parts) {
  const body = Buffer.concat([Buffer.from(type), ...parts]);
  return Buffer.concat([words(body.length - 4), body, words(crc32(body))]);
}

/** The data of a PNG's chunks of one type, joined. @param {Buffer} png @param {string} type */
function dataOf(png, type) {
  const parts = [];
  for (let at = 8; at < png.length; at += 12 + png.readUInt32BE(at)) {
    if (png.toString("latin1", at + 4, at + 8) === type) parts.push(png.subarray(at + 8, at + 8 + png.readUInt32BE(at)));
  }
  return Buffer.concat(parts);
}

/** An animated PNG, which is the frames' own compressed pixels under other headers. @param {{ png: Buffer, millis: number }[]} frames */
function animated(frames) {
  let sequence = 0;
  const body = frames.flatMap(({ png, millis }, at) => [
    chunk("fcTL", words(sequence++, SIZE.width, SIZE.height, 0, 0, millis * 0x10000 + 1000), Buffer.alloc(2)),
    at === 0 ? chunk("IDAT", dataOf(png, "IDAT")) : chunk("fdAT", words(sequence++), dataOf(png, "IDAT")),
  ]);
  const [{ png }] = frames;
  return Buffer.concat([png.subarray(0, 8), chunk("IHDR", dataOf(png, "IHDR")), chunk("acTL", words(frames.length, 0)), ...body, chunk("IEND")]);
}

const site = await startSite();
const frames = [];
await visit(await site.open("#/trace", { viewport: SIZE, reducedMotion: "reduce" }), async (page) => {
  const film = async (millis, action) => {
    await action;
    await page.mouse.move(0, 0);
    await idle(page);
    frames.push({ png: await page.screenshot({ caret: "hide" }), millis });
  };
  const position = page.getByRole("slider", { name: "Position" });
  await film(2200, idle(page));
  await film(1800, button(page, "Next step").click());
  await film(3000, page.locator(".sf-results .sf-cell").nth(2).click());
  await film(2200, button(page, "Previous step").click());
  await film(2200, position.fill("5"));
  await film(1500, button(page, "Stop following this cell").click());
}).finally(site.close);
writeFileSync(join(ROOT, "docs/images/trace.png"), animated(frames));
