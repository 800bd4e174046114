// An extension that stands in for the user's eyes and hands. It shows the session's state in the file `state`, and
// sends what it finds in the file `prompt`. Both are in the home.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { joinSession } from "@github/copilot-sdk/extension";

const show = (/** @type {string} */ state) => writeFileSync(join(homedir(), "state"), state);
const prompt = join(homedir(), "prompt");

const session = await joinSession();
session.on("user.message", () => show("running"));
session.on("session.idle", () => show("idle"));
const isLoading = async () =>
  (await session.rpc.extensions.list()).extensions.some(({ status }) => status === "starting");
while (await isLoading()) await sleep(20);
if (!(await session.rpc.metadata.isProcessing()).processing) show("idle");

for (;;) {
  await sleep(20);
  if (!existsSync(prompt)) continue;
  const text = readFileSync(prompt, "utf8");
  rmSync(prompt);
  await session.send({ prompt: text });
}
