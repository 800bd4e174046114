// wakeful's plugin for OpenCode. `wakeful setup opencode` writes this file, and overwrites any change to it.
//
// It puts a **stamp** on wakeful's tool calls and on shells, which names the session. It answers the node's questions
// on a private socket, one line of JSON each way. And it keeps a **mark**, a file, for each session that the node has
// asked about, so that the node hears of those sessions' interrupts, access and idle moments, and of no others.

import { execFile } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Hooks, Plugin, PluginInput } from "@opencode-ai/plugin";
import type { Event, PermissionRule, Session } from "@opencode-ai/sdk/v2/types";

type Install = { program: string; folder: string; environment: Record<string, string> };
type Offer = { id: string; text: string; steer: boolean };
type Request = { session?: string; wake?: Offer };
type Turn = "idle" | "running" | "blocked";
type Reply =
  | { is: "state"; turn: Turn; restricted: boolean; seen: number }
  | { is: "here"; directory: string; tools: string }
  | { is: "started" | "known" | "busy" | "gone" }
  | { is: "failed"; why: string };

declare const INSTALL: Install;

/** A wake has 16 KiB, and JSON can make a character six times as long. */
const MAX_REQUEST = 128 * 1024;
const MAX_CONNECTIONS = 256;
/** In milliseconds, and less than the node's own patience. */
const PATIENCE = 20_000;

const digest = (text: string, length: number) => createHash("sha256").update(text).digest("hex").slice(0, length);

function matches(glob: string, name: string): boolean {
  const literal = glob.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  return new RegExp(`^${literal.replaceAll("*", ".*").replaceAll("?", ".")}$`).test(name);
}

/** Whether every use of a tool is allowed unasked. The last rule that matches wins. */
function allowsAll(rules: PermissionRule[], tool: string): boolean {
  const own = rules.filter((rule) => matches(rule.permission, tool));
  const base = own.findLastIndex((rule) => rule.pattern === "*");
  return base >= 0 && own.slice(base).every((rule) => rule.action === "allow");
}

function data<T>(result: { data?: T; error?: unknown }): T {
  if (result.data === undefined) throw new Error(`OpenCode answered ${JSON.stringify(result.error)}`);
  return result.data;
}

/** What the node is told unasked, through wakeful's own command line. */
class Reports {
  private queue = Promise.resolve();

  mark(session: string) {
    writeFileSync(this.path(session, "mark"), "");
  }

  forget(session: string) {
    rmSync(this.path(session, "mark"), { force: true });
  }

  /** This starts no node: one that was down asks before it offers a wake. */
  set(session: string, flag: "--turn" | "--access", value: () => Promise<string>) {
    if (!existsSync(this.path(session, "mark"))) return;
    this.enqueue(async () => this.run(["set", session, flag, await value()], { WAKEFUL_NO_AUTOSTART: "1" }));
  }

  /** The Stop is on disk until the node has taken it, so that no wake overrides an interrupt while the node is down. */
  stop(session: string) {
    if (!existsSync(this.path(session, "mark"))) return;
    renameSync(this.path(session, "mark"), this.path(session, "stop"));
    void this.settle(session);
  }

  /** Hands over any Stop that is owed, and says whether none is left. */
  async settle(session: string): Promise<boolean> {
    const owed = this.path(session, "stop");
    if (!existsSync(owed)) return true;
    await this.enqueue(async () => {
      if (!existsSync(owed)) return;
      await this.run(["stop", session]);
      rmSync(owed, { force: true });
    });
    return !existsSync(owed);
  }

  private path(session: string, kind: "mark" | "stop") {
    return join(INSTALL.folder, `${encodeURIComponent(session)}.${kind}`);
  }

  private enqueue(report: () => Promise<void>) {
    this.queue = this.queue.then(report).catch(() => {});
    return this.queue;
  }

  private async run(words: string[], more = {}) {
    const env = { ...process.env, ...INSTALL.environment, ...more };
    await promisify(execFile)(INSTALL.program, ["thread", ...words], { env, timeout: PATIENCE });
  }
}

/** The sessions of one folder, as this OpenCode process sees them. */
class Sessions {
  readonly reports = new Reports();
  /** When each last worked here. Several OpenCodes can share a folder, and the latest to use a session wakes it. */
  private readonly seen = new Map<string, number>();
  /** Each one's agent and permissions, so that a switch to planning ends its command watches at once. */
  private readonly rights = new Map<string, string>();
  /** The session of each open permission dialog or question. */
  private readonly dialogs = new Map<string, string>();
  /** Wakes that OpenCode has been given and has not stored yet, by the id of their part. */
  private readonly landing = new Map<string, () => void>();
  private offers: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly client: PluginInput["client"],
    private readonly directory: string,
  ) {}

  /** What this folder's sockets are named after. */
  get key() {
    return digest(this.directory, 12);
  }

  hear({ type, properties }: Event) {
    if (type === "session.status") {
      this.seen.set(properties.sessionID, Date.now());
    } else if (type === "session.idle") {
      for (const [id, session] of this.dialogs) if (session === properties.sessionID) this.dialogs.delete(id);
      this.reports.set(properties.sessionID, "--turn", async () => "idle");
    } else if (type === "session.updated") {
      const { info } = properties;
      const rights = JSON.stringify([info.agent, info.permission]);
      if (this.rights.get(info.id) === rights) return;
      this.rights.set(info.id, rights);
      this.reports.set(info.id, "--access", async () => ((await this.isRestricted(info)) ? "restricted" : "full"));
    } else if (type === "session.deleted") {
      this.seen.delete(properties.info.id);
      this.rights.delete(properties.info.id);
      this.reports.forget(properties.info.id);
    } else if (type === "permission.asked" || type === "question.asked") {
      this.dialogs.set(properties.id, properties.sessionID);
    } else if (type === "permission.replied" || type === "question.replied" || type === "question.rejected") {
      this.dialogs.delete(properties.requestID);
    } else if (type === "message.part.updated") {
      this.landing.get(properties.part.id)?.();
    } else if (type === "message.updated" && properties.info.role === "assistant") {
      if (properties.info.error?.name === "MessageAbortedError") this.reports.stop(properties.info.sessionID);
    }
  }

  async stamp(id: string) {
    await this.reports.settle(id);
    const session = await this.find(id);
    if (!session) throw new Error(`OpenCode has no session ${id}`);
    const [subagent, restricted] = [Boolean(session.parentID), await this.isRestricted(session)];
    return { session: id, key: this.key, directory: this.directory, subagent, restricted, title: session.title };
  }

  async answer({ session: id, wake }: Request, wanted: () => boolean): Promise<Reply> {
    if (id === undefined) {
      const tools = data(await this.client.mcp.status()).wakeful?.status ?? "not configured";
      return { is: "here", directory: this.directory, tools };
    }
    if (!(await this.reports.settle(id))) return { is: "failed", why: `${INSTALL.program} cannot report an interrupt` };
    const session = await this.find(id);
    if (!session) return { is: "gone" };
    if (!wanted()) return { is: "busy" };
    this.reports.mark(id);
    if (wake) {
      // One at a time, so that a repeat finds the first offer in the history.
      const offer = this.offers.then(() => this.wake(id, wake, wanted));
      this.offers = offer.catch(() => {});
      return offer;
    }
    const [turn, restricted] = [await this.turn(session), await this.isRestricted(session)];
    return { is: "state", turn, restricted, seen: this.seen.get(id) ?? 0 };
  }

  private async find(id: string): Promise<Session | undefined> {
    const found = await this.client.session.get({ path: { id } });
    // The client's types are older than the server's answers.
    return found.response.status === 404 ? undefined : (data(found) as Session);
  }

  private async turn(session: Session): Promise<Turn> {
    // A prompt would make an undo final.
    if (session.revert || [...this.dialogs.values()].includes(session.id)) return "blocked";
    const status = data(await this.client.session.status())[session.id];
    return status && status.type !== "idle" ? "running" : "idle";
  }

  private async isRestricted(session: Session): Promise<boolean> {
    const agent = data(await this.client.app.agents()).find(({ name }) => name === session.agent);
    if (!agent || agent.name === "plan" || !Array.isArray(agent.permission)) return true;
    const rules = [...agent.permission, ...(session.permission ?? [])];
    return !allowsAll(rules, "bash") || !allowsAll(rules, "edit");
  }

  private async wake(id: string, wake: Offer, wanted: () => boolean): Promise<Reply> {
    // The part's id marks the wake. The message's is left to OpenCode, whose ids give the order of a conversation.
    const part = `prt_${digest(wake.id, 26)}`;
    const history = data(await this.client.session.messages({ path: { id } }));
    if (history.some(({ parts }) => parts.some((known) => known.id === part))) return { is: "known" };
    const session = await this.find(id);
    if (!session) return { is: "gone" };
    const turn = await this.turn(session);
    if (turn === "blocked" || (turn === "running" && !wake.steer) || !wanted()) return { is: "busy" };

    // Left out, these fall back to the defaults, and a plan session would start to build.
    // A session in which the user has only run shell commands names neither, but its messages do.
    const last = history.map(({ info }) => info).findLast((info) => info.role === "user");
    const { agent = last?.agent, model } = session;
    if (!agent) return { is: "failed", why: "the session has no agent yet; send it a prompt" };
    const body = {
      agent,
      model: model ? { providerID: model.providerID, modelID: model.id } : last?.model,
      variant: model?.variant === "default" ? undefined : model?.variant,
      parts: [{ id: part, type: "text" as const, text: wake.text }],
    };
    // OpenCode answers before it has stored the prompt, and does not say if that then fails.
    const { promise: landed, resolve } = Promise.withResolvers<Reply>();
    const timer = setTimeout(resolve, PATIENCE, { is: "failed", why: `OpenCode stored no prompt for agent ${agent}` });
    this.landing.set(part, () => resolve({ is: "started" }));
    try {
      await this.client.session.promptAsync({ path: { id }, body, throwOnError: true });
      return await landed;
    } finally {
      clearTimeout(timer);
      this.landing.delete(part);
    }
  }
}

/** Gives what to tell the agent, if a command that succeeded has created a pull request that is now watched. */
async function autoWatch(stamp: object, command: string, output: string): Promise<string> {
  const env = { ...process.env, ...INSTALL.environment, WAKEFUL_OPENCODE: JSON.stringify(stamp) };
  const hook = promisify(execFile)(INSTALL.program, ["hook", "auto-watch"], { env, timeout: PATIENCE });
  hook.child.stdin?.on("error", () => {}).end(JSON.stringify({ command, output }));
  return (await hook).stdout;
}

/** Answers one request. The node hangs up on an offer that it no longer wants. */
function converse(socket: Socket, sessions: Sessions) {
  let line = "";
  socket.setEncoding("utf8").setTimeout(2 * PATIENCE, () => socket.destroy());
  socket.on("error", () => socket.destroy()).on("end", () => socket.destroy());
  socket.on("data", async (chunk) => {
    line += chunk;
    if (line.length > MAX_REQUEST) socket.destroy();
    if (socket.destroyed || !line.endsWith("\n")) return;
    const answer = async () => sessions.answer(JSON.parse(line), () => !socket.destroyed);
    const reply = await answer().catch((cause): Reply => ({ is: "failed", why: String(cause) }));
    if (!socket.destroyed) socket.end(`${JSON.stringify(reply)}\n`);
  });
}

export const Wakeful: Plugin = async ({ client, directory }): Promise<Hooks> => {
  const sessions = new Sessions(client, directory);
  const log = (cause: unknown) =>
    void client.app.log({ body: { service: "wakeful", level: "error", message: String(cause) } }).catch(() => {});

  mkdirSync(INSTALL.folder, { recursive: true, mode: 0o700 });
  const server = createServer((socket) => converse(socket, sessions)).on("error", log);
  server.maxConnections = MAX_CONNECTIONS;
  server.listen(join(INSTALL.folder, `${sessions.key}-${randomBytes(3).toString("hex")}.sock`)).unref();

  return {
    dispose: async () => void server.close(),
    event: async ({ event }) => {
      try {
        sessions.hear(event as Event);
      } catch (cause) {
        log(cause);
      }
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool.startsWith("wakeful_")) args._opencode = await sessions.stamp(sessionID);
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (tool !== "bash" || result.metadata?.exit !== 0 || !result.output.includes("/pull/")) return;
      const told = async () => autoWatch(await sessions.stamp(sessionID), args.command, result.output);
      result.output += (await told().catch(log)) ?? "";
    },
    // A failure here must not break the user's shell, and an inherited stamp must not name another session.
    "shell.env": async ({ sessionID }, { env }) => {
      const stamp = sessionID && (await sessions.stamp(sessionID).catch(log));
      env.WAKEFUL_OPENCODE = stamp ? JSON.stringify(stamp) : "";
    },
  };
};
