import type { Problem, Tensor } from "./engine.js";

export * from "./engine.js";

export type Verdict = "proved" | "tested" | "refuted" | "vacuous" | "unsupported";

export interface StepFoldEvents {
  step: CustomEvent<{ step: number; steps: number }>;
  result: CustomEvent<{ outputs: Tensor[] }>;
  verdicts: CustomEvent<{ verdicts: Verdict[] }>;
  error: CustomEvent<{ message: string; errors: Problem[] }>;
}

/** `<step-fold>`. Importing this module defines it. */
export class StepFold extends HTMLElement {
  /** The step on show. Step 0 is the start. */
  step: number;
  /** The number of the last step. */
  readonly steps: number;
  /** The output tensors, or null while there are none. */
  readonly result: Tensor[] | null;
  /** One for each checked rule, or null while there are none. */
  readonly verdicts: Verdict[] | null;
  /** Resolves once the present attributes are shown, or their error is. */
  readonly ready: Promise<void>;
  seek(step: number): Promise<void>;
  addEventListener<K extends keyof StepFoldEvents>(
    type: K,
    listener: (event: StepFoldEvents[K]) => void,
    options?: boolean | AddEventListenerOptions,
  ): void;
  addEventListener(...parameters: Parameters<HTMLElement["addEventListener"]>): void;
}

declare global {
  interface HTMLElementTagNameMap {
    "step-fold": StepFold;
  }
}
