// Runs each line of stdin as an expression on a Playwright page, and prints its value as JSON.
const { chromium } = require("playwright-core");
const { readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");

async function serve(executablePath) {
  const browser = await chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic"],
  });
  const page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 900 } });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));

  async function saved(button) {
    const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
    return readFileSync(await download.path(), "utf8");
  }

  for await (const line of createInterface({ input: process.stdin })) {
    let value = null;
    try {
      value = await eval(line);
      await page.waitForFunction(() => !document.querySelector("[aria-busy=true]"));
      problems.push(...(await page.locator(".damage").allTextContents()));
    } catch (error) {
      problems.push(error.message);
    }
    console.log(JSON.stringify({ value: value ?? null, problems: problems.splice(0) }));
  }
  await browser.close();
}

serve(process.argv[2]);
