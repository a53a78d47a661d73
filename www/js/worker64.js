// The worker of the wasm64 engine.

import * as wasm from "../wasm/engine64.js";
import { serve } from "./worker/serve.js";

serve(wasm);
