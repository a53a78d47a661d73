// Works in a build of format 1, and records all that it leaves in the browser's storage:
//   node tests/record/browser-profile.js FOLDER > tests/formats/1/profile.json
import { field, pick, verdictIs } from "../../www/tests/support/reduce.js";
import { choose, drop, paste } from "../../www/tests/support/rewrite.js";
import { button, startSite } from "../../www/tests/support/site.js";

const site = await startSite({ folder: process.argv[2] });
const { page } = await site.open("#/reduce");
const go = (name) => page.getByRole("link", { name, exact: true }).click();

await pick(page, "marks.csv", Buffer.from("name,first,second\nA,41,7\nB,3,59\n"));
await verdictIs(page, "Tensor", "valid", /2 × 2/);
await field(page, "Axis").fill("0");

await go("Rewrite");
await paste(page, "Program", "max(x) + 100");
await choose(page, "Examples", "Two rules that undo each other");
// Over 200,000 characters go to IndexedDB.
await drop(page, { "AMD64.rules": `(Neg64 (Neg64 x)) => x\n${"//\n".repeat(50_001)}`, "ARM64.rules": "(Com64 (Com64 x)) => x\n" });
await page.getByText("remembers 2 rule files").waitFor();
await paste(page, "Program", "sum(x) - 7");

await go("Check");
await paste(page, "Rules", "(Add8 x (Const8 [77])) => x");

await go("Lessons");
for (const title of ["Week one", "Week two"]) {
  await button(page, "Write a lesson").click();
  await paste(page, "Lesson text", `---\nstepfold-lesson: 1\n---\n# ${title}`);
  await button(page, "All lessons").click();
}
await button(page, /Ties in argmax/).click();
await button(page, "Just show me").click();
await page.waitForTimeout(3000);

const { origins } = await page.context().storageState({ indexedDB: true });
console.log(JSON.stringify({ localStorage: origins[0].localStorage, indexedDB: origins[0].indexedDB }, null, 1));
await site.close();
