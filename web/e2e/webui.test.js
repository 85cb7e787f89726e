import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { launch, seriousFaults } from "./browser.js";
import { createHelmMirror, createMirror, kubectl, relay, removeMirrors, token } from "./sandbox.js";

const BASE = process.env.FALCON_ADMIN_URL;
const TAG = `web${Date.now().toString(36)}`;
const [chatty, quiet, invalid] = ["chatty", "quiet", "invalid"].map((stem) => `${TAG}-${stem}`);
const MARKUP = "<img src=x><b>bold</b>";
// It writes one more line when the file GO appears at the upstream, and then runs until it is aborted.
const CHATTY = String.raw`
  trap 'exit 143' TERM QUIT
  seq -f 'file %g' 100000
  printf '\033[31mred\033[0m ${MARKUP}\n 10%%\r 55%%\r100%% copied\n'
  until curl --fail --silent ${process.env.UPSTREAM_HTTP}/${TAG}; do sleep 0.2; done
  sleep 300 & wait`;
const GO = `${process.env.UPSTREAM_DIR}/${TAG}`;

let browser, tokens, page, complaints;

beforeAll(async () => {
  removeMirrors();
  createMirror(chatty, { description: MARKUP, script: CHATTY });
  createMirror(quiet, { script: "echo content >/data/file" });
  createMirror(invalid, { interval: "0s" });
  tokens = { admin: token("admin"), viewer: token("viewer") };
  browser = await launch();
});

afterAll(async () => {
  await browser?.close();
  removeMirrors();
  rmSync(GO, { force: true });
});

afterEach(async ({ task }) => {
  if (task.result.state === "fail") console.log(await page.locator("body").ariaSnapshot());
  await page.close();
  expect(complaints).toEqual([]);
});

async function visit(path, { as = "admin", base = BASE, ...options } = {}) {
  complaints = [];
  page = await browser.newPage({
    locale: "en-GB",
    reducedMotion: "reduce",
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  page.setDefaultTimeout(60_000);
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.url().includes(base) || complaints.push(`another host: ${request.url()}`));
  await page.goto(`${base}${path}${as ? `#token=${tokens[as]}` : ""}`);
}

async function expectAccessible() {
  await page
    .getByRole("status", { name: /^(Loading|加载中)$/ })
    .first()
    .waitFor({ state: "detached" });
  expect(await seriousFaults(page)).toEqual([]);
}

const named =
  (role) =>
  (name, within = page) =>
    within.getByRole(role, { name, exact: true });
const [button, link, region] = ["button", "link", "region"].map(named);
const row = (name) => page.getByRole("row").filter({ has: link(name) });
const sees = (text, within = page) => within.getByText(text).first().waitFor();
const listed = () => page.getByRole("row").getByRole("link").allTextContents();
const pauseReason = (name) =>
  kubectl(["get", "mirror", name, "-o", String.raw`jsonpath={.metadata.annotations.mirrors\.zjusct\.io/pause-reason}`]);

test("a link signs in, leaves the address, lasts over a reload, and ends with signing out", async () => {
  await visit("/?sign-in-error=not-allowed", { as: null });
  await sees("has no access");
  await expectAccessible();
  await page.goto(`${BASE}/#token=not-a-token`);
  await sees("has expired");
  await page.goto(`${BASE}/#token=${tokens.admin}`);
  await sees("Live");
  expect(page.url()).toBe(`${BASE}/`);
  await page.reload();
  await button("Account").click();
  await sees("falcon-admin");
  await button("Sign out").click();
  await sees("Sign in to Falcon");
  expect(await page.evaluate("sessionStorage.length")).toBe(0);
});

test("the table keeps its view in the address, and commands a selection or a row", async () => {
  await visit("/mirrors");
  await page.getByRole("searchbox").pressSequentially(TAG);
  await button("Name").click();
  await page.reload();
  await expect.poll(listed).toEqual([quiet, invalid, chatty]);
  await sees(MARKUP, row(chatty));
  await page.getByRole("combobox", { name: "Conditions" }).selectOption("degraded");
  await expect.poll(listed).toEqual([invalid]);
  await page.getByRole("combobox", { name: "Conditions" }).selectOption("");

  await page.getByLabel("Select all").check();
  await button("Sync now").click();
  await sees("Done for 2 mirrors");
  await sees(`${invalid} can't sync until its spec is valid`);
  await expectAccessible();

  await button(`Resume ${invalid}`).click();
  await button(`Pause ${invalid}`).click();
  await page.getByLabel("Reason").fill("being mended");
  await expectAccessible();
  await page.keyboard.press("Enter");
  await sees("Paused", row(invalid));
  expect(pauseReason(invalid)).toBe("being mended");
});

test("a running sync's log is followed, searched and saved, and an abort asks first", async () => {
  await visit(`/mirrors/${chatty}`);
  await button("Sync now").click();
  await sees(/^Syncing$/, page.locator(".mirror-head"));
  await link("Logs").click();
  const log = page.getByRole("log");
  await sees("100% copied", log);
  expect(await log.textContent()).toContain(`red ${MARKUP}100% copied`);
  const colour = (text) => log.getByText(text, { exact: true }).evaluate((span) => getComputedStyle(span).color);
  expect(await colour("red")).not.toBe(await colour("file 100000"));
  expect(await log.locator(".log-line").count()).toBeLessThan(100);
  writeFileSync(GO, `${"a long line ".repeat(50)}\n`);
  const long = log.getByText("a long line");
  const wrapped = (await long.boundingBox()).height;
  await page.getByRole("switch", { name: "Wrap" }).click();
  expect((await long.boundingBox()).height).toBeLessThan(wrapped);
  await page.getByRole("switch", { name: "Timestamps" }).click();
  await log.locator("time").first().waitFor();

  await page.getByRole("searchbox").fill("FILE 5000");
  await sees("1 / 11");
  await page.keyboard.press("Shift+Enter");
  await sees("file 50009", log.locator("[data-current]"));
  await expectAccessible();
  const [download] = await Promise.all([page.waitForEvent("download"), button("Download").click()]);
  expect(readFileSync(await download.path(), "utf8").match(/Z file \d+\n/g)).toHaveLength(100_000);
  await page.getByRole("combobox", { name: "Container" }).selectOption("prepare");
  await sees("prepared", log);

  const aborts = [];
  page.on("request", (request) => request.url().endsWith("/AbortSync") && aborts.push(request));
  await button("Abort").click();
  await button("Cancel").click();
  await button("Abort").click();
  await button("Abort", page.getByRole("dialog")).click();
  await expect.poll(() => page.getByRole("combobox", { name: "Run" }).textContent()).toContain("Cancelled");
  expect(aborts).toHaveLength(1);
  await link("Events").click();
  await sees(/falcon-admin.* asked to abort/);
});

test("the overview leads from a failure to its log, and the clock to a mirror", async () => {
  await visit("/", { colorScheme: "dark" });
  await sees(/of 4 in use/);
  await page.locator('.clock-all [data-kind="planned"]').waitFor({ state: "attached" });
  await expectAccessible();
  await link("demo-failing", region("Needs attention")).click();
  await link("Read the log").click();
  await sees("rsync error", page.getByRole("log"));

  await link("Overview").click();
  const dial = page.getByRole("application");
  const arc = await page.locator('.clock-all [data-kind="planned"]').evaluate((path) => {
    const { x, y } = path.getPointAtLength(0).matrixTransform(path.getScreenCTM());
    return [x, y];
  });
  await page.mouse.move(...arc);
  await sees("Planned", dial);
  await dial.press("ArrowLeft");
  await page.keyboard.press("ArrowRight");
  const name = await dial.locator("strong").textContent();
  await page.mouse.click(...arc);
  await page.getByRole("heading", { name, exact: true }).waitFor();
});

test("a viewer reads a mirror's page, and sees no command", async () => {
  await visit("/mirrors?q=demo", { as: "viewer" });
  await link("demo").waitFor();
  const commands = page
    .getByRole("button", { name: /^(Sync now|Pause|Resume|Abort)\b/ })
    .or(page.getByRole("checkbox"));
  expect(await commands.count()).toBe(0);
  await link("demo").click();
  await sees("Served", region("Generations"));
  await sees("Succeeded", region("Runs"));
  await sees("Serving", region("What is happening"));
  expect(await commands.count()).toBe(0);
  await expectAccessible();
  await link("Events").click();
  await expectAccessible();
  await link("Manifest").click();
  await button("Copy").click();
  await sees("Copied");
  expect(await page.evaluate("navigator.clipboard.readText()")).toMatch(/kind: Mirror\n[^]*name: demo\n/);
  await button("Use the dark theme").click();
  await page.locator('[data-mantine-color-scheme="dark"]').waitFor();
  await expectAccessible();
});

test("a Chinese phone gets its language, and no page wider than its screen", async () => {
  await visit("/", { locale: "zh-CN", viewport: { width: 360, height: 740 } });
  for (const [next, text] of [
    ["概览", "同步名额"],
    ["镜像", "已暂停"],
    ["demo", "版本"],
    ["日志", "日志结束"],
    ["资源清单", "apiVersion"],
  ]) {
    await link(next).click();
    await sees(text);
    expect(await page.evaluate("document.documentElement.scrollWidth"), next).toBe(360);
  }
});

test("a held generation needs attention, and is approved, pinned and unpinned after a question each", async () => {
  const name = `guarded-${TAG.slice(3)}`;
  createMirror(name, { script: "echo content >/data/file" });
  const check = { name: "verify", image: process.env.TOOLS_IMAGE, command: ["echo", "signatures are good"] };
  check.volumeMounts = [{ name: "mirror-data", mountPath: "/data", readOnly: true }];
  const checks = { manualApproval: true, podTemplate: { spec: { containers: [check] } } };
  kubectl(["patch", "mirror", name, "--type=merge", "--patch", JSON.stringify({ spec: { checks } })]);
  await visit(`/mirrors/${name}`);
  await button("Sync now").click();
  const timeline = region("Generations");
  const confirm = async (command) => {
    await button(command, timeline).click();
    await button(command, page.getByRole("dialog")).click();
  };
  const needsAttention = async (label) => {
    await link("Overview").click();
    await sees(
      label,
      region("Needs attention")
        .getByRole("listitem")
        .filter({ has: link(name) }),
    );
    await link(name, region("Needs attention")).click();
  };
  await sees("manualApproval", timeline);
  await sees("Awaits approval", region("Runs"));
  await sees(`falconctl approve ${name}`, page.locator("code"));
  await expectAccessible();
  await needsAttention("Awaits approval");
  await confirm("Approve");
  await sees("Approved", timeline);
  await confirm("Pin");
  await needsAttention("Pinned");
  await confirm("Unpin");
  await button("Pin", timeline).waitFor();

  await link("Logs").click();
  await page.getByRole("combobox", { name: "Container" }).selectOption("check/verify");
  await sees("signatures are good", page.getByRole("log"));
});

test("charts arrive with their mirror, and are searched and shown as text", async () => {
  const name = `charts-${TAG.slice(3)}`;
  const directory = `${process.env.UPSTREAM_DIR}/${name}`;
  mkdirSync(directory);
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const offer = (chart, description) => {
    const file = `${chart}-1.0.0.tgz`;
    writeFileSync(`${directory}/${file}`, file);
    const digest = createHash("sha256").update(file).digest("hex");
    return [{ name: chart, version: "1.0.0", description, urls: [file], digest }];
  };
  const entries = { heron: offer("heron", MARKUP), wren: offer("wren", "A small bird") };
  writeFileSync(`${directory}/index.yaml`, JSON.stringify({ apiVersion: "v1", entries }));
  await visit("/", { as: "viewer" });
  await link("Charts").click();
  createHelmMirror(name, `${process.env.UPSTREAM_HTTP}/${name}/`);
  const rows = page.getByRole("listitem").filter({ has: link(name) });
  await sees(MARKUP, rows);
  await expectAccessible();
  await page.getByRole("searchbox").fill("small BIRD");
  await expect.poll(() => rows.locator(".name").allTextContents()).toEqual(["wren"]);
  await button("helm repo add", rows).click();
  expect(await page.evaluate("navigator.clipboard.readText()")).toMatch(
    RegExp(`^helm repo add ${name} http.*/${name}/$`),
  );
});

test("a lost connection is shown, and what changed meanwhile arrives by itself", async () => {
  const way = await relay();
  await visit(`/mirrors?q=${TAG}`, { base: way.url });
  await row(invalid).waitFor();
  way.cut();
  await sees("Disconnected");
  kubectl(["delete", "mirror", invalid]);
  expect(await listed()).toContain(invalid);
  way.mend();
  await sees("Live");
  expect(await listed()).toEqual([chatty, quiet]);
  // Chromium itself reports each request that was cut.
  complaints = complaints.filter((text) => !text.includes("net::ERR_"));
});

test("scripts and styles come with gzip if that is accepted, and are the same without", async () => {
  await visit("/");
  const assets = await page
    .locator("script[src], link[rel=stylesheet]")
    .evaluateAll((all) => all.map((it) => it.src || it.href));
  expect(assets.length).toBeGreaterThan(1);
  for (const url of assets) {
    const [packed, plain] = await Promise.all(
      ["gzip", "gzip;q=0"].map((it) => fetch(url, { headers: { "accept-encoding": it } })),
    );
    expect([packed, plain].map(({ headers }) => headers.get("content-encoding"))).toEqual(["gzip", null]);
    expect(await packed.text()).toBe(await plain.text());
  }
});
