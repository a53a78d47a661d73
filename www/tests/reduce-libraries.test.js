// Reduce in the words of NumPy and PyTorch.
import assert from "node:assert/strict";
import { cellsAre, chooseOp, field, hasValue, holds, result, resultIs, verdictIs } from "./support/reduce.js";
import { button, eventually, idle, pageTests } from "./support/site.js";

const pageTest = pageTests();

const library = (page, name) => page.getByRole("group", { name: "Library" }).getByRole("button", { name });
const view = (page, name) => page.getByRole("group", { name: "View" }).getByRole("button", { name });

async function toTheEnd(page) {
  await idle(page);
  await page.locator('[aria-label="Last step"]').dispatchEvent("click");
}

pageTest("the library sets an op's names and meaning, and the others' answers are shown", "#/reduce", async (page) => {
  await chooseOp(page, "Mean");
  await field(page, "Tensor").fill("[[1, 2], [4, 7]]");
  await field(page, "Axis").fill("1");
  await field(page, "Dtype").selectOption({ label: "int32" });
  await toTheEnd(page);
  await resultIs(page, ["1", "5"]);

  await library(page, "NumPy").click();
  await hasValue(field(page, "Op"), "np.mean");
  await hasValue(field(page, "axis"), "1");
  await toTheEnd(page);
  await resultIs(page, ["1.5", "5.5"]);
  await button(page, "PyTorch and TensorFlow differ").click();
  await holds(page.getByRole("region", { name: "PyTorch" }), /Refuses this call.*torch\.mean\(x, dim=1\)/s);
  await holds(page.getByRole("region", { name: "TensorFlow" }), /A different answer.*\[1, 5\]/s);

  await idle(page);
  await page.reload();
  await holds(page.getByRole("region", { name: "NumPy" }), /\[1\.5, 5\.5\]/);
  await view(page, "Steps").click();
  await field(page, "axis").fill("5");
  await verdictIs(page, "axis", "invalid", /5/);
  await field(page, "axis").fill("0");
  await library(page, "TensorFlow").click();
  await hasValue(field(page, "Axis"), "0");
  await hasValue(field(page, "Tensor"), "[[1, 2], [4, 7]]");

  for (const [words, name] of [["permute", "torch.permute"], ["layer norm", "F.layer_norm"], ["median", "torch.median"]]) {
    await chooseOp(page, words);
    await hasValue(field(page, "Op"), name);
    assert.equal(await library(page, "PyTorch").getAttribute("aria-pressed"), "true");
  }
});

pageTest("the incoming gradient can be typed, or edited in its grid", "#/reduce", async (page) => {
  await field(page, "Tensor").fill("[[5, 5], [1, 2]]");
  await field(page, "Axis").fill("1");
  await view(page, "Gradient").click();
  await hasValue(field(page, "Incoming gradient"), "[1, 1]");
  await field(page, "Incoming gradient").fill("[1, 2, 3]");
  await verdictIs(page, "Incoming gradient", "invalid", /vector of 2/);
  await field(page, "Incoming gradient").fill("[4, 3]");
  await toTheEnd(page);
  await cellsAre(result(page).locator(".sf-cell"), ["2", "2", "0", "3"]);

  await page.locator('.sf-cell[title="∂result[0]"]').click();
  await page.locator(".sf-scene input").fill("6");
  await hasValue(field(page, "Incoming gradient"), "[6, 3]");
  await library(page, "PyTorch").click();
  await hasValue(field(page, "dim"), "1");
  await toTheEnd(page);
  await cellsAre(result(page).locator(".sf-cell"), ["6", "0", "0", "3"]);
  await eventually(async () => assert.ok(await button(page, "TensorFlow differs").isVisible()));
});
