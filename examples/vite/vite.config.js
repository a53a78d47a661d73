// stepfold finds its worker and its WebAssembly beside its own files, so those must stay where they are.
export default { optimizeDeps: { exclude: ["stepfold"] } };
