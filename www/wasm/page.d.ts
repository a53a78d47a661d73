// The part of wasm-bindgen's output for www/src that the scripts use.

export default function init(options?: { module_or_path: BufferSource | Promise<BufferSource> }): Promise<unknown>;
export class Site {
  constructor(root: Element, engine: unknown, handed: string | undefined, loadWhole: (button: string) => Promise<void>);
  handOver(then: (documents: string) => void): void;
  openFiles(files: File[]): void;
}
export class Widget {
  constructor(root: Element, engine: unknown, opening: string, listener: (report: string) => void);
  seek(step: number): void;
  setOptions(options: string): void;
  destroy(): void;
}
