"""Fetches real models, and holds the command line against ONNX Runtime on them. `cargo xtask models` runs it.

    python xtask/models.py fetch FOLDER
    python xtask/models.py check FOLDER STEPFOLD

Each model gets a folder with `model.onnx`, and a `.npy` file for each input and for each of ONNX Runtime's answers.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

Inputs = dict[str, np.ndarray]

SENTENCE = "A tensor is a grid of numbers, and a model is a long list of small steps from one grid to the next. "


def token_ids(repository: str, count: int) -> np.ndarray:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.enable_truncation(count)
    return np.array([tokenizer.encode(SENTENCE * count).ids], dtype=np.int64)


def resnet(path: Path) -> Inputs:
    """By PyTorch's default exporter, which puts the weights in a file beside the model."""
    import timm
    import torch

    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), dtype=np.float32)
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    torch.onnx.export(model, (torch.from_numpy(image),), path, input_names=["image"], output_names=["scores"])
    return {"image": image}


def minilm(file: str, path: Path) -> Inputs:
    from huggingface_hub import hf_hub_download

    repository = "Xenova/all-MiniLM-L6-v2"
    shutil.copyfile(hf_hub_download(repository, file), path)
    ids = token_ids(repository, 128)
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def distilgpt2(path: Path) -> Inputs:
    import torch
    from transformers import AutoModelForCausalLM

    class Logits(torch.nn.Module):
        def __init__(self, model: torch.nn.Module) -> None:
            super().__init__()
            self.transformer = model.transformer
            self.lm_head = model.lm_head

        def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
            return self.lm_head(self.transformer(input_ids, use_cache=False).last_hidden_state)

    repository = "distilbert/distilgpt2"
    ids = token_ids(repository, 16)
    model = Logits(AutoModelForCausalLM.from_pretrained(repository)).eval()
    axes = {"input_ids": {1: torch.export.Dim("tokens", max=1024)}}
    torch.onnx.export(model, (torch.from_numpy(ids),), path, output_names=["logits"], dynamic_shapes=axes)
    return {"input_ids": ids}


# How to get each model, and the error that it may have, as a share of the largest answer. Rounding can move a value
# that is about to be quantised to the next integer, so two honest runs of a quantised model differ by more:
# ONNX Runtime with and without its optimiser differs from itself by 3e-2.
MODELS: dict[str, tuple[Callable[[Path], Inputs], float]] = {
    "minilm": (partial(minilm, "onnx/model.onnx"), 1e-4),
    "minilm-quantized": (partial(minilm, "onnx/model_quantized.onnx"), 5e-2),
    "resnet18": (resnet, 1e-4),
    "distilgpt2": (distilgpt2, 1e-4),
}


def onnxruntime_answer(model: Path, inputs: Inputs) -> np.ndarray:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    [answer] = onnxruntime.InferenceSession(model, options).run(None, inputs)
    return answer


def fetch(folder: Path) -> None:
    for name, (get, _) in MODELS.items():
        home = folder / name
        if not (home / "answer.npy").exists():
            home.mkdir(parents=True, exist_ok=True)
            inputs = get(home / "model.onnx")
            for input_name, value in inputs.items():
                np.save(home / f"{input_name}.npy", value)
            np.savez(home / "inputs.npz", **inputs)
            np.save(home / "answer.npy", onnxruntime_answer(home / "model.onnx", inputs))
        print(f"{name} is in {home}", flush=True)


def stepfold_answer(stepfold: str, model: Path, home: Path, scratch: Path) -> np.ndarray:
    inputs = [home / f"{name}.npy" for name in np.load(home / "inputs.npz")]
    subprocess.run([stepfold, "run", model, *inputs, "-o", scratch / "answer.npy"], check=True)
    return np.load(scratch / "answer.npy")


def check_model(stepfold: str, home: Path, allowed: float, scratch: Path) -> bool:
    simplified = scratch / "simplified.onnx"
    rewrite = [stepfold, "rewrite", home / "model.onnx", "--rules", "onnx-simplify", "-o", simplified]
    subprocess.run(rewrite, check=True, capture_output=True)
    onnx.checker.check_model(simplified, full_check=True)
    answers = {
        "stepfold": stepfold_answer(stepfold, home / "model.onnx", home, scratch),
        "stepfold, simplified": stepfold_answer(stepfold, simplified, home, scratch),
        "ONNX Runtime, simplified": onnxruntime_answer(simplified, dict(np.load(home / "inputs.npz"))),
    }
    wanted = np.load(home / "answer.npy")
    errors = {label: np.abs(answer - wanted).max() / np.abs(wanted).max() for label, answer in answers.items()}
    for label, error in errors.items():
        print(f"{home.name:<18}{label:<26}{error:.1e}  {'ok' if error <= allowed else 'DIFFERS'}", flush=True)
    return all(error <= allowed for error in errors.values())


def check(folder: Path, stepfold: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        return all([check_model(stepfold, folder / name, most, Path(scratch)) for name, (_, most) in MODELS.items()])


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fetch", folder]:
            fetch(Path(folder))
        case ["check", folder, stepfold]:
            sys.exit(0 if check(Path(folder), stepfold) else 1)
        case _:
            sys.exit(__doc__)
