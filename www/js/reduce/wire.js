// The shape of an arrow from one cell to another.

/** @typedef {{ x: number, y: number, width: number, height: number }} Box a centre and a size */
/** @typedef {{ box: Box, grid: Box }} End a cell, and the grid round it */

/** Half the gap between cells, as a share of a cell's height. */
const GUTTER = 0.037;

/**
 * Path data for the line and for its head.
 * @param {End} from
 * @param {End} to
 * @param {number} head the head's length
 */
export function wire(from, to, head) {
  const gapAcross = Math.abs(to.grid.x - from.grid.x) - (from.grid.width + to.grid.width) / 2;
  const gapDown = Math.abs(to.grid.y - from.grid.y) - (from.grid.height + to.grid.height) / 2;
  // A wire that runs down is worked out as one that runs across, with x and y swapped.
  const goesAcross = gapAcross > Math.min(0, gapDown);
  const turn = (/** @type {Box} */ box) => (goesAcross ? box : { x: box.y, y: box.x, width: box.height, height: box.width });
  const point = (/** @type {number} */ x, /** @type {number} */ y) => (goesAcross ? `${x} ${y}` : `${y} ${x}`);
  const [source, target] = [from, to].map(({ box, grid }) => ({ box: turn(box), grid: turn(grid), gutter: GUTTER * box.height }));
  const way = Math.sign(target.box.x - source.box.x) || 1;
  const [start, end] = [port(source, way, target.box.y), port(target, -way, source.box.y)];
  const neck = end.isInner ? target.box.x : end.near - way * head;
  const entry = end.isInner ? end.far : neck;
  const middle = (start.far + entry) / 2;
  const line =
    `M${point(start.near, start.y)}L${point(start.far, start.y)}` +
    `C${point(middle, start.y)} ${point(middle, end.y)} ${point(entry, end.y)}L${point(neck, end.y)}`;
  const wing = head * 0.55;
  // Between two rows, a head that pointed onwards would not say which of them it means.
  const corners = end.isInner
    ? [point(neck, end.y + Math.sign(target.box.y - end.y) * head * 0.8), point(neck - wing, end.y), point(neck + wing, end.y)]
    : [point(end.near, end.y), point(neck, end.y + wing), point(neck, end.y - wing)];
  return [line, `M${corners.join("L")}Z`];
}

/**
 * Where a wire meets a cell (`near`) and leaves its grid (`far`). From an inner cell it runs between the rows,
 * so that it crosses no number.
 * @param {End & { gutter: number }} end
 * @param {number} way 1 for the right side, -1 for the left
 * @param {number} towards the height of the wire's other end
 */
function port({ box, grid, gutter }, way, towards) {
  const [near, far] = [box.x + (way * box.width) / 2, grid.x + (way * grid.width) / 2];
  const [margin, side] = [Math.abs(far - near) / box.width, towards > box.y ? 1 : -1];
  if (margin >= 0.9) return { isInner: true, near: box.x, far, y: box.y + side * (box.height / 2 + gutter) };
  // A narrow margin holds the row's index, which the wire passes by.
  return { isInner: false, near, far: near, y: box.y + (margin > 0.2 ? side * 0.29 * box.height : 0) };
}
