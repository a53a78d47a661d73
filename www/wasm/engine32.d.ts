// The part of wasm-bindgen's output for www/worker that the scripts use.

export default function init(options?: { module_or_path: BufferSource | Promise<BufferSource> }): Promise<unknown>;
export function setHost(host: import("../js/worker/module.js").Host): void;
export class Engine {
  static start(): Engine;
  call(request: unknown): unknown;
  callJson(request: string): string;
  putUpload(id: string, upload: Upload): void;
  takeBlob(id: string): Uint8Array | undefined;
}
export class Upload {
  static start(engine: Engine, firstPiece: Uint8Array, size: number): Upload;
  extend(piece: Uint8Array): void;
  free(): void;
}
