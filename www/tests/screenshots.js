// Photographs dist/ at 1440 and 390 px, light and dark, into target/screenshots/NAME-WIDTH-THEME.png:
//   node www/tests/screenshots.js NAME ROUTE [ACTIONS]
// ACTIONS is the body of an async function of Playwright's `page`, such as 'await page.keyboard.press("End")'.
import { join } from "node:path";
import { ROOT, startSite } from "./support/site.js";

const [name = "front", route = "#/", actions = ""] = process.argv.slice(2);
const act = new Function("page", `return (async () => { ${actions} })()`);

const site = await startSite();
try {
  for (const viewport of [{ width: 1440, height: 900 }, { width: 390, height: 844 }]) {
    const { page, faults } = await site.open(route, { viewport });
    try {
      await page.getByRole("navigation", { name: "Workspaces" }).waitFor();
      await page.waitForLoadState("networkidle");
      await act(page);
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        await page.waitForTimeout(600); // For the engine's reply, and for transitions to end.
        const path = join(ROOT, "target/screenshots", `${name}-${viewport.width}-${colorScheme}.png`);
        await page.screenshot({ path, fullPage: true });
        console.log(path);
      }
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) faults.push("scrolls sideways");
    } finally {
      for (const fault of faults) console.error(`${viewport.width} px: ${fault}`);
      if (faults.length > 0) process.exitCode = 1;
    }
    await page.context().close();
  }
} finally {
  await site.close();
}
