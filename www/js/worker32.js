// The worker of the wasm32 engine.

import * as wasm from "../wasm/engine32.js";
import { serve } from "./worker/serve.js";

serve(wasm);
