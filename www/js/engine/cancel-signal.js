// A flag that the page raises, and that a worker can read while WebAssembly keeps its thread busy.
//
// A busy worker gets no messages, and a static site cannot share memory with it. But it can ask, synchronously,
// whether a blob's address still leads anywhere. So the page cancels by revoking an address. No network is involved.

/** @typedef {{ flag: string, control: string }} Addresses `control` is never revoked while its worker lives. */

const newAddress = () => URL.createObjectURL(new Blob([]));

/** The page's end. */
export class CancelSignal {
  /** To be sent with each request. @type {Addresses} */
  addresses = { flag: newAddress(), control: newAddress() };

  /** Cancels the requests that were sent with the present addresses, and no later one. */
  raise() {
    URL.revokeObjectURL(this.addresses.flag);
    this.addresses = { ...this.addresses, flag: newAddress() };
  }

  dispose() {
    Object.values(this.addresses).forEach((address) => URL.revokeObjectURL(address));
  }
}

/** @param {string} address */
function canRead(address) {
  try {
    const request = new XMLHttpRequest();
    request.open("GET", address, false);
    request.send();
    return true;
  } catch {
    return false;
  }
}

/** Set once this worker is found unable to read the page's blobs, as in a sandboxed frame or under a strict policy. */
let isBlind = false;

/** The worker's end. @param {Addresses} addresses */
export function isRaised({ flag, control }) {
  if (isBlind || canRead(flag)) return false;
  isBlind = !canRead(control);
  return !isBlind;
}
