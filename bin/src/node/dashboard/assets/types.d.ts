// The node's JSON, as far as the page reads it.

type Delivery =
  { state: "held"; why: string } | { state: "offered"; error: string | null } | { state: "accepted"; at: string };

interface Watch {
  id: string;
  thread: string;
  kind: string;
  target: string;
  label: string;
  attached: boolean;
  state: string;
  reason: string | null;
  note: string | null;
  current: {
    summary: string;
    checks?: string;
    counts?: { passed: number; failed: number; pending: number };
    missing_variables?: string[];
    title?: string;
    directory?: string;
    failed?: boolean;
    merge?: string;
    blockers?: string[];
    ignored_remarks?: { own: number; authors: number; event_off: number };
  };
  interval_seconds: number | null;
  deadline: string | null;
  ended_at: string | null;
  next_look: string | null;
  last_error: string | null;
  delivery: Delivery | null;
}

interface EventCount {
  watch: string;
  type: string;
  count: number;
}

interface Wake {
  /** The page's own name for it. */
  key: string;
  events: EventCount[];
  id: string | null;
  text: string;
  delivery: Delivery;
}

interface Thread {
  id: string;
  turn: string;
  waiting: boolean;
  state: string;
  name: string | null;
  project: string | null;
  listening: boolean;
  private: boolean;
  subagent: boolean;
  route: { host: string; address: string } | null;
  concerns: Record<string, string>;
  matching: string[] | null;
  ended_left_out: number;
  watches: Watch[];
  wakes: Wake[];
  error: string | null;
}

interface GitHubStatus {
  host: string;
  limit: number | null;
  remaining: number | null;
  resets_at: string | null;
  points: number;
  slowed_to_seconds: number | null;
  paused_until: string | null;
  last_error: string | null;
}

interface Status {
  watches: number;
  store_error: string | null;
  damaged_records: number;
  github: GitHubStatus[];
}

interface Frame {
  now: string;
  status: Status;
  order: string[];
  threads: Thread[];
  matching: number;
  waiting: number;
  attention: number;
  woken: string[];
}

interface Tool {
  name: string;
  description: string;
  input_schema: object;
}

interface About {
  version: string;
  instructions: string;
  tools: Tool[];
  holds: Record<string, string>;
}

interface Watching extends Watch {
  existing: boolean;
  listening: boolean;
  routed: boolean;
}

/** What the page knows of the node. */
interface Known {
  about?: About;
  frame?: Frame;
  /** The threads to show, in their order. */
  threads: Map<string, Thread>;
  /** Why the rest may be out of date. */
  lost?: Error;
}

type Child = Node | string | false | null | undefined;
