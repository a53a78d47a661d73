// The start of a NumPy .npy file, after which come its elements in row-major order.

/** @param {string} code NumPy's for the dtype, such as `<f4` @param {number[]} shape */
export function npyHeader(code, shape) {
  const header = `{'descr': '${code}', 'fortran_order': False, 'shape': (${shape},), }`.padEnd(117) + "\n";
  return Uint8Array.from(`\x93NUMPY\x01\x00${String.fromCharCode(header.length)}\x00${header}`, (each) => each.charCodeAt(0));
}
