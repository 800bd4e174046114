// wakeful's extension for Copilot CLI. `wakeful setup copilot` writes this file, and overwrites any change to it.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { joinSession } from "@github/copilot-sdk/extension";
import { Link } from "./link.mjs";

/** @import { CopilotSession, SessionEvent, SessionHooks, Tool } from "@github/copilot-sdk" */

/** A message has no field for an id of ours, so a wake's id is its last line. */
const WAKE_ID = /\n\(wake (\S+)\)$/;

/** @type {CopilotSession | undefined} */
let session;
/** The ids of the wakes in the conversation. */
const wakes = new Set();
/** Such a run ends with its prompt, and could take a wake with it. Only the command line tells it from a session. */
const isOnePrompt = commandLine().some((word) => /^(-s?p|--prompt(=.*)?)$/s.test(word));
let directory = process.cwd();
let isReady = false;
let isRunning = false;
let hasFailed = false;
let isRestricted = true;

const link = new Link({
  host: "copilot",
  id: process.env.SESSION_ID ?? "",
  variable: "COPILOT_AGENT_SESSION_ID",
  directory: () => directory,
  turn() {
    if (!isReady || isOnePrompt) return "blocked";
    // An extension does not hear that a dialog has opened, but its turn is still running.
    if (isRunning) return "running";
    return hasFailed ? "blocked" : "idle";
  },
  isRestricted: () => isRestricted,
  has: (wake) => wakes.has(wake),
  async send({ id, text }) {
    // Should a prompt have just begun a turn, the wake joins it. In the queue it would outlive an interrupt.
    await session?.send({ prompt: `${text}\n(wake ${id})`, source: "system", mode: "immediate" });
    // Copilot does not show a message from the system.
    show(text, "info");
  },
  warn: (problem) => show(problem, "warning"),
});

/** Copilot's own, or none if it cannot be read. */
function commandLine() {
  const copilot = process.env.COPILOT_EXTENSION_PARENT_PID ?? String(process.ppid);
  try {
    if (process.platform === "linux") return readFileSync(`/proc/${copilot}/cmdline`, "utf8").split("\0");
    return execFileSync("/bin/ps", ["-ww", "-o", "args=", "-p", copilot], { encoding: "utf8" }).split(/\s/);
  } catch {
    return [];
  }
}

/**
 * @param {string} text
 * @param {"info" | "warning"} level
 */
function show(text, level) {
  session?.log(text, { level }).catch(() => {});
}

/** @param {SessionEvent} event */
function noteWake(event) {
  if (event.type !== "user.message" || event.data.source !== "system") return;
  const id = WAKE_ID.exec(event.data.content)?.[1];
  if (id) wakes.add(id);
}

/** @param {CopilotSession} session */
async function readAccess({ rpc }) {
  try {
    const [permissions, mode] = await Promise.all([rpc.permissions.getMode(), rpc.mode.get()]);
    isRestricted = permissions.mode !== "allow-all" || mode === "plan";
  } catch {
    isRestricted = true;
  }
  link.report();
}

/** @param {SessionEvent} event */
function hear(event) {
  noteWake(event);
  // A subagent's turns are part of its parent's.
  if (event.agentId) return;
  if (event.type === "user.message" || event.type === "assistant.turn_start") {
    hasFailed = false;
    if (isRunning) return;
    isRunning = true;
    link.report();
  } else if (event.type === "session.error") {
    hasFailed = isRunning;
  } else if (event.type === "abort") {
    if (event.data.reason !== "autopilot_credit_limit") link.interrupted();
  } else if (event.type === "assistant.idle" || event.type === "session.idle") {
    // The second comes only once all background work has ended, which a server in a shell never does.
    isRunning = false;
    link.report();
  } else if (event.type === "session.context_changed") {
    directory = event.data.cwd;
  } else if (event.type === "session.mode_changed" || event.type === "session.permissions_changed") {
    if (session) void readAccess(session);
  }
}

/** @type {SessionHooks} */
const autoWatchHooks = {
  async onPostToolUse(input, { sessionId }) {
    const output = input.toolResult.textResultForLlm;
    // A command that fails is a success too, and only its last line tells them apart.
    if (input.toolName !== "bash" || input.sessionId !== sessionId || !/exit code 0>\s*$/.test(output)) return;
    const additionalContext = await link.autoWatch(Object(input.toolArgs).command, output);
    return additionalContext ? { additionalContext } : undefined;
  },
};

const greeting = await link.open();
/** @type {Tool[]} */
const tools = greeting.tools.map(({ name, description, input_schema }) => ({
  name: `wakeful_${name}`,
  description,
  parameters: input_schema,
  async handler(args, caller) {
    const subagent = "agentId" in caller && typeof caller.agentId === "string" ? caller.agentId : undefined;
    const { text, failed } = await link.call(name, args, { signal: caller.signal, subagent });
    return { textResultForLlm: text, resultType: failed ? "failure" : "success", error: failed ? text : undefined };
  },
}));
session = await joinSession({
  tools,
  systemMessage: { mode: "append", content: greeting.instructions },
  // Copilot asks the user about an extension that has hooks.
  hooks: greeting.autoWatch ? autoWatchHooks : undefined,
});
session.on(hear);
for (const event of await session.getEvents()) noteWake(event);
isRunning = (await session.rpc.metadata.isProcessing()).processing;
isReady = true;
await readAccess(session);
