// wakeful's extension for Pi. `wakeful setup pi` writes this file, and overwrites any change to it.

import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { Link } from "./link.mjs";

const MESSAGE_TYPE = "wakeful";

function wakeOf(entry: SessionEntry): string | undefined {
  if (entry.type !== "custom_message" || entry.customType !== MESSAGE_TYPE) return undefined;
  return (entry.details as { wake?: string } | undefined)?.wake;
}

async function join(pi: ExtensionAPI, context: ExtensionContext) {
  let dialogs = 0;
  let hasFailed = false;
  const link = new Link({
    host: "pi",
    id: context.sessionManager.getSessionId(),
    variable: "PI_SESSION_ID",
    directory: () => context.cwd,
    turn() {
      // A run with no interface ends with its prompt, and would take a wake with it.
      if (dialogs > 0 || !context.hasUI) return "blocked";
      if (!context.isIdle()) return "running";
      return hasFailed ? "blocked" : "idle";
    },
    isRestricted: () => !pi.getActiveTools().includes("bash"),
    has: (wake) => context.sessionManager.getEntries().some((entry) => wakeOf(entry) === wake),
    send({ id, text }) {
      const message = { customType: MESSAGE_TYPE, content: text, display: true, details: { wake: id } };
      pi.sendMessage(message, { triggerTurn: true });
    },
    warn: (problem) => context.ui.notify(problem, "warning"),
  });
  pi.on("session_shutdown", () => link.close());
  const { instructions, tools } = await link.open();

  for (const { name, description, input_schema } of tools) {
    pi.registerTool({
      name: `wakeful_${name}`,
      label: `wakeful ${name}`,
      description,
      parameters: input_schema,
      async execute(_id, args, signal) {
        const { text, failed } = await link.call(name, args, { signal });
        if (failed) throw new Error(text);
        return { content: [{ type: "text", text }], details: undefined };
      },
    });
  }
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.sections.wakeful = instructions;
  });
  pi.on("tool_result", async ({ toolName, isError, input, content, structuredContent }) => {
    if (toolName !== "bash" || isError) return undefined;
    const output = content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
    const text = await link.autoWatch(input.command, output);
    return text ? { content: [...content, { type: "text", text }], structuredContent } : undefined;
  });

  pi.on("agent_start", () => link.report());
  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") hasFailed = message.stopReason === "error";
  });
  pi.on("agent_settled", ({ aborted }) => {
    if (aborted) link.interrupted();
    link.report();
  });
  pi.on("ui_prompt_start", () => {
    dialogs += 1;
    link.report();
  });
  pi.on("ui_prompt_end", () => {
    dialogs = Math.max(0, dialogs - 1);
    link.report();
  });
  link.report();
}

export default function (pi: ExtensionAPI) {
  // Pi also loads extensions for commands that open no session, so nothing starts before this.
  const unsubscribe = pi.on("session_start", (_event, context) => {
    unsubscribe();
    return join(pi, context);
  });
}
