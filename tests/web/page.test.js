import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { HOSTILE, library } from "./harness.js";

const shows = (page, text) => page.getByText(text).locator("visible=true").first().waitFor();

test("filtering, and clicking a photo to see its class and neighbours", async (t) => {
  const { page, serve } = await library(t);
  await serve();
  await shows(page, "24 photos");
  await page.selectOption("#label", HOSTILE);
  await shows(page, /^8 photos/);
  await page.locator(".tile").first().click();
  assert.equal(await page.textContent(".verdict"), HOSTILE);
  await shows(page, `0"'><script>alert(2)<.jpg`);
  assert.match(await page.locator("aside figcaption").first().textContent(), /onerror/);

  await page.selectOption("#folder", { label: "new/trip (4)" });
  await shows(page, "No photos match");
  await page.getByRole("button", { name: "Clear the filters" }).click();
  await shows(page, "24 photos");
  await page.fill("#from", "2020-01-01");
  await shows(page, "No photos match");
});

test("searching by a picture that is chosen, pasted or dropped", async (t) => {
  const { page, serve, folder } = await library(t);
  await serve();
  const path = join(folder, "<i>query.jpg");
  await page.setInputFiles("#upload", path);
  assert.equal(await page.textContent(".verdict"), HOSTILE);

  const send = (kind, bytes) =>
    page.evaluate(
      ([kind, bytes]) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], `${kind}.jpg`));
        const options = { bubbles: true, clipboardData: data, dataTransfer: data };
        document.body.dispatchEvent(
          kind === "paste" ? new ClipboardEvent(kind, options) : new DragEvent(kind, options),
        );
      },
      [kind, [...bytes]],
    );
  for (const kind of ["paste", "drop"]) {
    await send(kind, readFileSync(path));
    await shows(page, `${kind}.jpg`);
    assert.equal(await page.textContent(".verdict"), HOSTILE);
  }
  await send("drop", Buffer.from("some words"));
  assert.match(await page.textContent("aside .bad"), /image/);
});

test("the things in a picture are listed, and outlined in a report", async (t) => {
  const { page, serve, stipple, folder } = await library(t);
  const label = `tea ${HOSTILE}`;
  stipple("learn", label, "tea.jpg");
  await serve();
  await page.setInputFiles("#upload", join(folder, "shelf.jpg"));
  await page.waitForSelector(".objects");
  assert.deepEqual(await page.locator(".objects .candidate :first-child").allTextContents(), [label, label]);

  stipple("classify", "shelf.jpg", "--html", "report.html");
  await page.goto(`file://${folder}/report.html`);
  const picture = await page.locator(".scene img").boundingBox();
  assert.ok(picture.width >= 480);
  assert.deepEqual(await page.locator(".scene svg").boundingBox(), picture);
  assert.equal(await page.locator(".scene .outline").count(), 2);
  await shows(page, label);
});

test("labelling many by keyboard, and undoing it", async (t) => {
  const { page, serve, sql } = await library(t);
  const label = `</option><script>alert(3)</script>`;
  const given = () => sql("SELECT image_id, label FROM image_labels ORDER BY 1");
  await serve();
  await shows(page, "24 photos");
  for (const key of ["ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "End", "Space", "l"])
    await page.keyboard.press(key);
  await page.keyboard.type(`${label}\n`);
  await shows(page, `Added “${label}” to 4 photos`);
  assert.deepEqual(
    given(),
    [2, 3, 4, 24].map((image_id) => ({ image_id, label })),
  );
  await page.locator(".tag", { hasText: label }).first().waitFor();
  await page.keyboard.press("Control+z");
  await shows(page, "Undone");
  assert.deepEqual(given(), []);
});

test("training, then accepting, correcting and rejecting suggestions", async (t) => {
  const { page, serve, sql } = await library(t);
  await serve();
  await page.getByRole("link", { name: "Suggestions" }).click();
  await page.getByRole("button", { name: "Train", exact: true }).click();
  await shows(page, "5 suggestions");
  const first = page.locator(".suggestion").first();
  await first.getByRole("combobox").fill("corrected");
  await page.keyboard.press("Enter");
  await shows(page, "4 suggestions");
  await first.getByRole("button", { name: "Reject" }).click();
  await page.getByRole("button", { name: "Accept these 3" }).click();
  await shows(page, "Nothing to review");
  const given = sql("SELECT label, path FROM photo_labels WHERE source = 'user'");
  assert.equal(given.length, 4);
  const wrong = given.filter(({ label, path }) => label !== (path.includes("/cogs/") ? HOSTILE : "medal"));
  assert.deepEqual(
    wrong.map(({ label }) => label),
    ["corrected"],
  );
});

test("reviewing duplicates", async (t) => {
  const { page, serve, stipple } = await library(t);
  const edited = () => stipple("dupes", "--json").includes("1 small.jpg");
  await serve();
  await page.getByRole("link", { name: "Duplicates" }).click();
  await shows(page, "2 exact copies");
  await shows(page, "0 <b>copy.jpg");
  assert.ok(edited());
  await page
    .locator("article", { hasText: "1 small.jpg" })
    .getByRole("button", { name: "These are not copies" })
    .click();
  await shows(page, "will not be grouped again");
  assert.ok(!edited());
  await page.keyboard.press("Control+z");
  await shows(page, "dupes --reconsider");
});

test("100,000 photos need only a screenful of elements", async (t) => {
  const { page, serve, sql } = await library(t);
  sql(`INSERT INTO images (hash) SELECT randomblob(16) FROM generate_series(25, 100000);
       INSERT INTO files (path, folder_id, image_id, state) SELECT '/many/' || id, 1, id, 'offline' FROM images WHERE id > 24`);
  await serve();
  await shows(page, "100,000 photos");
  await page.keyboard.press("End");
  await page.locator('#tile-99999[title="100000"]').waitFor();
  assert.ok((await page.locator(".tile").count()) < 150);
});

test("a phone, the dark, a read-only server, and one that has stopped", async (t) => {
  const { page, serve, stop } = await library(t);
  await page.setViewportSize({ width: 360, height: 640 });
  await page.emulateMedia({ colorScheme: "dark" });
  await serve("--read-only");
  await page.locator(".tile").first().click();
  await page.waitForSelector(".verdict");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(22, 21, 20)");
  assert.equal(await page.locator(".writes:visible").count(), 0);
  await page.keyboard.press("Escape");
  await stop();
  await page.selectOption("#label", "medal");
  await shows(page, "Check that stipple serve is still running");
});

test("a browser is asked for the token, among other programs' cookies", async (t) => {
  const { page, serve } = await library(t);
  await page.context().addCookies([{ name: "other", value: '{"a": "b c"}', url: "http://127.0.0.1/" }]);
  await serve("--token", "open-sesame");
  await page.getByLabel("Token").fill("open-sesame");
  await page.keyboard.press("Enter");
  await page.locator(".tile").first().click();
  await page.waitForSelector(".verdict");
  assert.doesNotMatch(page.url(), /sesame/);
});

test("reports stand alone, with their pictures, and keep names as text", async (t) => {
  const { page, stipple, folder } = await library(t);
  for (const [words, text] of [
    [["similar", "<i>query.jpg"], HOSTILE],
    [["classify", "<i>query.jpg"], "<i>query.jpg"],
    [["dupes"], "0 <b>copy.jpg"],
  ]) {
    stipple(...words, "--html", "report.html");
    await page.goto(`file://${folder}/report.html`);
    await shows(page, text);
    const widths = await page.evaluate(() => [...document.images].map((image) => image.naturalWidth));
    assert.ok(widths.length >= 4 && Math.min(...widths) >= 128, String(widths));
  }
});
