// The worker of the wasm32 engine. Importing a module's bindings does not fetch the module.

import * as reduce from "../wasm/engine_reduce.js";
import * as trace from "../wasm/engine_trace.js";
import * as whole from "../wasm/engine32.js";
import { serve } from "./worker/serve.js";

serve(whole, { reduce, trace });
