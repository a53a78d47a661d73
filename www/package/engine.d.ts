export type DType =
  | "bool"
  | `${"int" | "uint"}${8 | 16 | 32 | 64}`
  | `float${16 | 32 | 64}`
  | "bfloat16"
  | `complex${64 | 128}`;

/** A float that is not finite is "NaN", "Infinity" or "-Infinity". An integer beyond ±2^53 is a decimal string. */
export type Element = boolean | number | string | [number | string, number | string];

export interface Tensor {
  dtype: DType;
  shape: number[];
  /** Flat and row-major. */
  data: Element[];
}

export type Source = ({ text: string } | { base64: string } | { blob: string }) & { name?: string };

export interface Problem {
  message: string;
  field?: string;
  line?: number;
  column?: number;
}

export type Request =
  | { call: "op"; op: string; inputs: Tensor[]; attrs?: Record<string, unknown>; conventions?: Record<string, unknown> }
  | { call: "read"; source: Source; dtype?: DType; key?: string }
  | { call: "run" | "grad"; program: Source; inputs: Tensor[]; fetch?: string[] }
  | { call: "shapes"; program: Source; fetch?: string[] }
  | { call: "rewrite"; program: Source; rules: (string | Source)[]; fetch?: string[] }
  | { call: "check"; rules: string | Source }
  | { call: string; [field: string]: unknown };

/** A request that fails has only `errors`. */
export interface Reply {
  errors?: Problem[];
  outputs?: (Tensor | null)[];
  results?: { dtype: DType; shape: (number | null)[] | null }[];
  program?: string;
  steps?: { rule: string; line: number }[];
  terms?: string[];
  rules?: { line: number; verdict: "proved" | "tested" | "refuted" | "vacuous" | "unsupported" }[];
  [field: string]: unknown;
}

/** Answers requests in order: in a worker in browsers, and on the calling thread in Node. */
export class Engine {
  /** The 64-bit build holds more than 4 GiB, and is for browsers that have Memory64. */
  constructor(options?: { bits?: 32 | 64 });
  call(request: Request): Promise<Reply>;
  callJson(request: string): Promise<string>;
  /** Keeps bytes for later requests to name as `{ blob: id }`. In a browser, an array's buffer is transferred. */
  putBlob(id: string, data: Blob | Uint8Array): Promise<void>;
  /** Removes a blob, such as one that the `reduce_save` call wrote, and gives its bytes. */
  takeBlob(id: string): Promise<Uint8Array | undefined>;
  /** Frees the session and the blob of this name. */
  close(name: string): Promise<Reply>;
  terminate(): void;
}
