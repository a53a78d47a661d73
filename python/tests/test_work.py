"""What is carried to the browser. www/tests/notebook.test.js runs these against the installed wheel."""

import functools
import importlib.util
import io
import tempfile
import unittest
from math import sqrt
from pathlib import Path

import numpy as np
import stepfold
from stepfold._work import work_of, work_of_cell

X = np.array([[1.0, 2.0], [3.0, 4.0]])
SCALE = 3
PARAMETERS = {"w": X.T, "sizes": [2, (1,)], "least": -np.inf}
HANDLE = io.StringIO()


def scaled(x: np.ndarray, by=SCALE) -> np.ndarray:
    """Its annotations and its docstring name nothing to carry."""
    return x * by / sqrt(4)  # (row, column)


def layer(x):
    return np.maximum(scaled(x @ PARAMETERS["w"]), PARAMETERS["least"])


def logged(x):
    HANDLE.write("called")
    return x


def code_of(work):
    return work.opening["state"]["code"]


def tensors_of(work):
    return {name: np.load(io.BytesIO(file)) for name, file in work.files.items()}


def outcome(work):
    """What real Python makes of the script, with nothing but its inputs."""
    *body, last = code_of(work).split("\n")
    scope = tensors_of(work)
    exec("from __future__ import annotations\n" + "\n".join(body), scope)
    return eval(last, scope)


class Functions(unittest.TestCase):
    def test_a_script_stands_alone_and_gives_what_its_function_gives(self):
        x = X + 10

        def shifted(x_, *more, by):
            return x_ + x + sum(more) * by

        def power(x, n):
            return x if n == 1 else x @ power(x, n - 1)

        other = scaled
        one, two = (lambda x: x + 1), (lambda x: x * 2)
        calls = [(layer, [X], {}), (shifted, [X, X * 2, 5], {"by": 2}), (power, [X, 3], {}), (one, [X], {})]
        calls += [(two, [X], {}), (lambda x: other(x), [X], {}), (np.cumsum, [X], {"axis": 1})]
        calls += [(lambda x, inner=shifted: inner(x, by=1), [X], {})]
        for function, arguments, named in calls:
            work = work_of(function, arguments, named)
            with self.subTest(code_of(work)):
                np.testing.assert_array_equal(outcome(work), function(*arguments, **named))

    def test_comments_stay_and_the_picture_opens_in_the_body(self):
        work = work_of(scaled, [X], {})
        line = code_of(work).split("\n")[work.opening["state"]["view"]["line"] - 1]
        self.assertIn("# (row, column)", line)

    def test_what_cannot_be_read_is_named(self):
        wrapped = functools.wraps(scaled)(lambda x: -scaled(x))
        for function, words in [
            (logged, "HANDLE.*StringIO"),
            (eval("lambda x: x"), "not kept the source"),
            (functools.partial(scaled, by=2), "partial"),
            (wrapped, "wrapper"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(stepfold.Unreadable, words):
                work_of(function, [X], {})


class Cells(unittest.TestCase):
    def test_only_what_a_cell_reads_is_taken(self):
        scope = {"a": X, "secret": X + 1, "T": X + 2, "b": X + 3, "model": HANDLE, "i": HANDLE, "n": 2}
        work = work_of_cell("b = a.T  # secret\nmodel = 'secret'\nfor i in range(n):\n    b = b + i\nb + i", scope)
        self.assertEqual(list(work.files), ["a"])
        np.testing.assert_array_equal(outcome(work), X.T + 2)

    def test_text_that_is_not_python_keeps_its_tensors_and_its_words(self):
        for code in ["func.func @main(%a: tensor<2x2xf64>, %b: tensor<2x2xf64>) {", "(a + b  # secret"]:
            work = work_of_cell(code, {"a": X, "b": X, "secret": X, "main": HANDLE})
            self.assertEqual((code_of(work), list(work.files)), (code, ["a", "b"]))

    def test_a_mistake_in_the_call_is_refused(self):
        for subject, arguments, named in [("x", [X], {}), ("x", [], {"y": X}), (X, [], {})]:
            with self.assertRaises(stepfold.Unreadable):
                work_of(subject, arguments, named)
        with self.assertRaisesRegex(ValueError, "page to write"):
            stepfold.save_html("model.onnx", "x")
        with self.assertRaisesRegex(RuntimeError, "save_html"):
            stepfold.show("x", x=X)


class Tensors(unittest.TestCase):
    def test_values_keep_their_dtype_and_shape(self):
        for value in [X[::-1, 1], X.astype(">f4"), np.float16(3), np.zeros((0, 2), bool), np.uint64([2**64 - 1])]:
            np.testing.assert_array_equal(tensors_of(work_of("x", [], {"x": value}))["x"], value, strict=True)

    def test_arrays_of_another_meaning_are_refused(self):
        for value in [np.array(["a"]), np.array([None]), np.ma.array([1], mask=[True]), np.zeros(1, "m8[s]")]:
            with self.assertRaises(stepfold.Unreadable):
                work_of("x", [], {"x": value})

    @unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
    def test_pytorch(self):
        import torch

        w = torch.tensor([[1.0, 2.0]], dtype=torch.bfloat16, requires_grad=True)
        work = work_of("w.T + s + torch.from_numpy(a)", [], {"w": w.T, "s": torch.tensor(2), "a": X})
        self.assertEqual(work.opening["state"]["library"], "PyTorch")
        self.assertEqual(code_of(work).split("\n")[:2], ["w.requires_grad = True", "a = a.numpy()"])
        self.assertEqual(tensors_of(work)["w"].view(np.uint16).tolist(), [[0x3F80], [0x4000]])
        for value in [torch.nn.Linear(2, 2), torch.eye(2).to_sparse(), torch.empty(2, device="meta")]:
            with self.assertRaises(stepfold.Unreadable):
                work_of("x", [], {"x": value})

    @unittest.skipUnless(importlib.util.find_spec("jax"), "needs JAX")
    def test_jax(self):
        import jax
        import jax.numpy as jnp

        @jax.jit
        def total(x):
            return jnp.sum(x)

        self.assertEqual(outcome(work_of(total, [jnp.arange(4)], {})), 6)
        half = tensors_of(work_of("x", [], {"x": jnp.ones((), jnp.bfloat16)}))["x"]
        self.assertEqual(half.view(np.uint16), 0x3F80)
        with self.assertRaisesRegex(stepfold.Unreadable, "wrapper"):
            work_of(jax.grad(total), [jnp.ones(2)], {})


class Models(unittest.TestCase):
    def model_naming(self, location):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = Path(folder.name) / "inner/model.onnx"
        path.parent.mkdir()
        path.write_bytes(b"\x0a\x08location\x12" + bytes([len(location)]) + location.encode() + b"\x6a")
        for weights in (path.parent / "w.data", path.parent.parent / "w.data"):
            weights.write_bytes(b"weights")
        return path

    def test_weights_come_along_as_they_were(self):
        path = self.model_naming("w.data")
        work = work_of(str(path), [X], {})
        [source] = [each["file"] for each in work.opening["state"]["files"]]
        self.assertEqual((source["name"], work.files[source["blob"]][2:99]), ("w.data", b"ights"))
        (path.parent / "w.data").write_bytes(b"others")
        with self.assertRaisesRegex(stepfold.Unreadable, "has changed"):
            work.files[source["blob"]][:]

    def test_weights_that_are_missing_or_elsewhere_are_refused(self):
        for location, words in [("../w.data", "own folder"), ("other.data", "missing")]:
            with self.assertRaisesRegex(stepfold.Unreadable, words):
                work_of(self.model_naming(location), [], {})
