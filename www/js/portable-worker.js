// The worker of portable.js. Its first message is the engine's WebAssembly, which it has nowhere to fetch from.

import * as engine from "../wasm/engine32.js";
import { serve } from "./worker/serve.js";

self.onmessage = (/** @type {MessageEvent<Blob>} */ { data: wasm }) => {
  serve({ ...engine, default: () => engine.default({ module_or_path: wasm.arrayBuffer() }) });
};
