// A served catalogue in a scratch folder, and a browser that fails the test on any script error,
// dialog or outside request.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const source = fileURLToPath(new URL("../..", import.meta.url));
const program = join(source, "build/stipple");

export const HOSTILE = "<img src=x onerror=alert(1)>";

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

export async function library(test) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "stipple-")));
  const options = {
    cwd: folder,
    encoding: "utf8",
    stdio: "pipe",
    env: { PYTHONPATH: join(source, "tests/cli") },
  };
  const stipple = (...words) => execFileSync(program, words, options);
  execFileSync("/usr/bin/python3", ["-B", join(source, "tests/web/library.py"), folder], options);
  stipple("index", "taught", "--label-from", "folder");
  stipple("index", "new");

  const page = await browser.newPage();
  page.setDefaultTimeout(20000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => {
    if (
      !/^(http:\/\/127\.0\.0\.1:|blob:|data:|file:.*html$)/.test(request.url()) ||
      request.url().endsWith("/x")
    )
      faults.push(request.url());
  });

  let server;
  async function stop() {
    if (server?.exitCode === null && server.kill()) await once(server, "exit");
  }
  test.after(async () => {
    await page.close();
    await stop();
    rmSync(folder, { recursive: true });
    assert.deepEqual(faults, []);
  });

  return {
    folder,
    page,
    stipple,
    stop,
    sql: (query) =>
      JSON.parse(
        execFileSync("sqlite3", ["-json", "stipple.db", query], { cwd: folder, encoding: "utf8" }) || "[]",
      ),
    async serve(...words) {
      server = spawn(program, ["serve", "--port", "0", ...words], options);
      const [output] = await once(server.stdout, "data");
      await page.goto(String(output).split("\n")[0]);
    },
  };
}
