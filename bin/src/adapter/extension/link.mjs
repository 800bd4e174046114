// What wakeful's extensions share. `wakeful setup` writes this file, and overwrites any change to it.
//
// A **link** joins one session to wakeful. It starts a **bridge**, a process that reports the session's turns to the
// node and brings back its wakes, as lines of JSON.

import { execFile, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

/**
 * @typedef {"idle" | "running" | "blocked"} Turn
 * @typedef {{ id: string, text: string, interrupts: number }} Offer
 * @typedef {{ name: string, description: string, input_schema: Record<string, unknown> }} Tool
 * @typedef {{ instructions: string, tools: Tool[], autoWatch: boolean }} Greeting
 * @typedef {{ text: string, failed: boolean }} ToolResult
 *
 * @typedef {object} Session What a link needs of its host.
 * @property {string} host Its name in wakeful.
 * @property {string} id
 * @property {string} variable The variable that holds the id in the host's shells.
 * @property {() => string} directory
 * @property {() => Turn} turn
 * @property {() => boolean} isRestricted Whether the host is known to hold commands back.
 * @property {(wake: string) => boolean} has Whether the wake with this id is in the conversation.
 * @property {(wake: Offer) => unknown} send Starts a turn with a wake.
 * @property {(problem: string) => void} warn
 */

/** These three are in milliseconds. */
const PATIENCE = 60_000;
const LOOK_EVERY = 25;
const RESTART_AFTER = 5_000;

/** @type {{ program: string, home: string }} */
const INSTALL = JSON.parse(readFileSync(new URL("install.json", import.meta.url), "utf8"));
/** No host can say that nothing guards its shell, so full access takes the user's word. */
const ALLOWS_COMMANDS = process.env.WAKEFUL_ALLOW_COMMANDS === "1";

export class Link {
  #session;
  /** @type {import("node:stream").Writable | undefined} */
  #bridge;
  #isClosed = false;
  /** How many the present bridge has been told of. */
  #interrupts = 0;
  /** An interrupt that came while there was no bridge. */
  #owesInterrupt = false;
  #offers = Promise.resolve();

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
  }

  /**
   * Starts the bridge, which is offered no wake before the first `report`.
   * @returns {Promise<Greeting>}
   */
  open() {
    const bridge = this.#spawn(["hook", "extension", this.#session.host, "--", this.#session.id]);
    createInterface(bridge.stderr).on("line", (line) => this.#warn(line));
    return new Promise((resolve, reject) => {
      let hasGreeted = false;
      bridge.on("error", reject).on("close", () => {
        this.#bridge = undefined;
        if (hasGreeted) void this.#reopen();
        else reject(new Error(`${INSTALL.program} did not start; run \`wakeful doctor\``));
      });
      createInterface(bridge.stdout).on("line", (line) => {
        if (hasGreeted) {
          // One at a time, so that a repeat finds the first offer in the conversation.
          this.#offers = this.#offers.then(() => this.#answer(JSON.parse(line)));
          return;
        }
        hasGreeted = true;
        this.#bridge = bridge.stdin;
        this.#interrupts = 0;
        if (this.#owesInterrupt) this.interrupted();
        if (this.#isClosed) this.close();
        resolve(JSON.parse(line));
      });
    });
  }

  close() {
    this.#isClosed = true;
    this.#bridge?.end();
  }

  /** Call it whenever the session's turn or permissions may have changed. */
  report() {
    if (this.#isClosed) return;
    const access = ALLOWS_COMMANDS && !this.#session.isRestricted() ? "full" : "restricted";
    this.#tell({ is: "state", turn: this.#session.turn(), access });
  }

  /** Call it before reporting the end of the turn. */
  interrupted() {
    this.#interrupts += 1;
    this.#owesInterrupt = !this.#bridge;
    this.#tell({ is: "interrupted" });
  }

  /**
   * Calls a tool in an MCP server of its own. Ending that server drops a start that is still taking its first look.
   * @param {string} name
   * @param {unknown} args
   * @param {{ signal?: AbortSignal, subagent?: string }} caller
   * @returns {Promise<ToolResult>}
   */
  async call(name, args, { signal, subagent }) {
    const server = this.#spawn(["mcp"], { signal, cwd: this.#session.directory() });
    let failure = "";
    server.on("error", (cause) => (failure += cause)).stderr.on("data", (words) => (failure += words));
    const send = (/** @type {object} */ body) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...body })}\n`);
    const clientInfo = { name: this.#session.host, version: "1" };
    const _meta = { "wakeful/extension": { host: this.#session.host, session: this.#session.id, subagent } };
    send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } });
    send({ method: "notifications/initialized" });
    send({ id: 2, method: "tools/call", params: { name, arguments: args ?? {}, _meta } });
    try {
      for await (const line of createInterface(server.stdout)) {
        const { id, result, error } = JSON.parse(line);
        if (error) return { text: error.message, failed: true };
        if (id === 2) return { text: result.content[0].text, failed: result.isError === true };
      }
      return { text: `wakeful gave no answer. ${failure}`, failed: true };
    } finally {
      server.kill();
    }
  }

  /**
   * Gives what to tell the agent, if a command that succeeded has created a pull request that is now watched.
   * @param {unknown} command
   * @param {string} output
   */
  async autoWatch(command, output) {
    if (typeof command !== "string" || !output.includes("/pull/")) return "";
    const env = { ...environment(), [this.#session.variable]: this.#session.id };
    const hook = promisify(execFile)(INSTALL.program, ["hook", "auto-watch"], { env, timeout: PATIENCE });
    hook.child.stdin?.on("error", () => {}).end(JSON.stringify({ command, output }));
    const done = await hook.catch((cause) => this.#warn(String(cause)));
    return done?.stdout ?? "";
  }

  async #reopen() {
    await sleep(RESTART_AFTER, undefined, { ref: false });
    if (this.#isClosed) return;
    await this.open().then(
      () => this.report(),
      () => void this.#reopen(),
    );
  }

  /** @param {Offer} offer */
  async #answer(offer) {
    try {
      this.#tell({ is: await this.#deliver(offer), wake: offer.id });
    } catch (cause) {
      this.#tell({ is: "failed", wake: offer.id, why: String(cause) });
    }
  }

  /** @param {Offer} offer */
  async #deliver(offer) {
    if (this.#session.has(offer.id)) return "taken";
    if (this.#isClosed || offer.interrupts !== this.#interrupts || this.#session.turn() !== "idle") return "busy";
    await this.#session.send(offer);
    // A host answers before it has stored the message, and does not say if that then fails.
    const end = Date.now() + PATIENCE;
    while (!this.#session.has(offer.id)) {
      if (Date.now() > end || offer.interrupts !== this.#interrupts) throw new Error("the host did not store the wake");
      await sleep(LOOK_EVERY, undefined, { ref: false });
    }
    return "taken";
  }

  /** @param {object} report */
  #tell(report) {
    if (!this.#isClosed) this.#bridge?.write(`${JSON.stringify(report)}\n`);
  }

  /** @param {string} problem */
  #warn(problem) {
    if (!this.#isClosed) this.#session.warn(problem);
  }

  /**
   * @param {string[]} words
   * @param {{ signal?: AbortSignal, cwd?: string }} [options]
   */
  #spawn(words, options) {
    const child = spawn(INSTALL.program, words, { ...options, env: environment() });
    // A child that has gone shows in its own events.
    child.stdin.on("error", () => {});
    return child;
  }
}

function environment() {
  return { ...process.env, WAKEFUL_HOME: INSTALL.home };
}
