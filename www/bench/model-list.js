/** The models of the benchmark, in the folders that xtask/models.py fills. */
export const MODELS = {
  "ResNet-18": { folder: "resnet18", beside: ["model.onnx.data"], inputs: ["image"] },
  MiniLM: { folder: "minilm", beside: [], inputs: ["input_ids", "attention_mask", "token_type_ids"] },
};
