// Frames as the pages of a PDF, without loss. The libraries for this weigh hundreds of kilobytes, and compress in script.

/** In points: the 13⅓ by 7½ inches of a usual slide. */
const PAGE = { width: 960, height: 540 };
const CATALOG = 1;
const PAGES = 2;

/** @param {Uint8ClampedArray} rgba */
function deflatedRgb(rgba) {
  const rgb = new Uint8Array((rgba.length / 4) * 3);
  for (let from = 0, to = 0; from < rgba.length; from += 4, to += 3) {
    rgb[to] = rgba[from];
    rgb[to + 1] = rgba[from + 1];
    rgb[to + 2] = rgba[from + 2];
  }
  return new Response(new Blob([rgb]).stream().pipeThrough(new CompressionStream("deflate"))).blob();
}

/** @param {string} entries @param {Blob} data */
const stream = (entries, data) => new Blob([`<< ${entries} /Length ${data.size} >>\nstream\n`, data, "\nendstream"]);

/** @param {BlobPart[]} objects numbered from 1 */
function fileOf(objects) {
  const parts = [new Blob(["%PDF-1.4\n%éééé\n"]), ...objects.map((body, at) => new Blob([`${at + 1} 0 obj\n`, body, "\nendobj\n"]))];
  let size = 0;
  const ends = parts.map((part) => (size += part.size));
  const places = ends.slice(0, -1).map((offset) => `${String(offset).padStart(10, "0")} 00000 n \n`);
  const table = `xref\n0 ${parts.length}\n0000000000 65535 f \n${places.join("")}`;
  const trailer = `trailer\n<< /Size ${parts.length} /Root ${CATALOG} 0 R >>\nstartxref\n${size}\n%%EOF\n`;
  return new Blob([...parts, table, trailer], { type: "application/pdf" });
}

/** @type {import("./formats.js").WriterMaker} */
export async function writerOn({ width, height }) {
  /** @type {BlobPart[]} */
  const objects = [`<< /Type /Catalog /Pages ${PAGES} 0 R >>`, ""];
  const referenceTo = (/** @type {BlobPart} */ object) => `${objects.push(object)} 0 R`;
  const contents = referenceTo(stream("", new Blob([`${PAGE.width} 0 0 ${PAGE.height} 0 0 cm /Step Do`])));
  /** @type {string[]} */
  const pages = [];
  return {
    async add(context) {
      const kind = `/Type /XObject /Subtype /Image /Width ${width} /Height ${height} /ColorSpace /DeviceRGB /BitsPerComponent 8 /Filter /FlateDecode`;
      const image = referenceTo(stream(kind, await deflatedRgb(context.getImageData(0, 0, width, height).data)));
      const box = `/MediaBox [0 0 ${PAGE.width} ${PAGE.height}]`;
      pages.push(referenceTo(`<< /Type /Page /Parent ${PAGES} 0 R ${box} /Contents ${contents} /Resources << /XObject << /Step ${image} >> >> >>`));
    },
    async finish() {
      objects[PAGES - 1] = `<< /Type /Pages /Count ${pages.length} /Kids [${pages.join(" ")}] >>`;
      return fileOf(objects);
    },
  };
}
