// The main flows, in Firefox.
import { button, field, hasValue, holds, resultIs, verdictIs } from "./support/reduce.js";
import { pageTests } from "./support/site.js";

const pageTest = pageTests({ browserName: "firefox" });

pageTest("a matrix is typed, mended, reduced and kept", "#/reduce", async (page) => {
  await field(page, "Tensor").fill("[[1, 5], [8]]");
  await verdictIs(page, "Tensor", "invalid", /This row has 1 value/);
  await field(page, "Tensor").fill("[[1, 5], [8, 6]]");
  await verdictIs(page, "Tensor", "valid", /2 × 2/);
  await button(page, "Last step").click();
  await resultIs(page, ["5", "8"]);
  await page.reload();
  await hasValue(field(page, "Tensor"), "[[1, 5], [8, 6]]");
});

pageTest("the front page leads to the guilty rule", "#/", async (page) => {
  await button(page, "Show me the rule").click();
  await holds(page.getByRole("region", { name: "Result" }), /1\s*became\s*2/);
});

pageTest("a wrong rule is refuted", "#/check", async (page) => {
  await page.locator(".cm-content").fill("(Add8 x (Const8 [77])) => x");
  await holds(page.locator("main"), /\[77\].*refuted/is);
});

pageTest("the widget runs", "embed.html#op=Sum&x=[1,2]&axis=0&step=last", (page) => resultIs(page, ["3"]));
