// What the routes send, for checking the page's scripts. The Go types are the authority.

type Status = "interrupted" | "busy" | "error" | "stopped" | "idle";

interface Listing {
  read_only: boolean;
  groups: { status: Status; more: boolean; threads: { thread_id: string; title: string; updated_at: string }[] }[];
}

interface Assistant {
  assistant_id: string;
  graph_id: string;
  name: string;
}

interface Call {
  id: string;
  name: string;
  args: unknown;
  error?: string;
}

interface Message {
  id?: string;
  type: "system" | "human" | "ai" | "tool";
  name?: string;
  content: string | { type: string; text?: string; reasoning?: string; mime_type?: string }[];
  tool_calls?: Call[];
  invalid_tool_calls?: Call[];
  tool_call_id?: string;
  status?: string;
  usage_metadata?: { input_tokens: number; output_tokens: number };
  response_metadata: { stop_reason?: string; incomplete?: boolean };
  cut?: boolean;
}

interface Conversation {
  start: number;
  total: number;
  messages: Message[];
  children: Record<string, string[]>;
}

interface Interrupt {
  id: string;
  value: any;
}

interface Snapshot {
  thread: { thread_id: string; status: Status; metadata: Record<string, unknown> | null };
  checkpoint: string;
  step: number;
  graph: string;
  assistant: string | null;
  next: string[];
  tasks: { id: string; name: string; done: boolean; error?: string; children?: { checkpoint_ns: string }[] }[];
  interrupts: Interrupt[];
  conversation: Conversation | null;
  files: { path: string; size: number }[];
  file_count: number;
  values: { channel: string; json: string; cut: boolean; waiting?: string }[];
}

interface Changes {
  changes: { channel: string; key?: string; kind: "added" | "removed" | "changed"; text: string }[];
  more: number;
}

interface Step extends Changes {
  id: number;
  step: number;
  source: string;
  saved_at: string;
  ran: string[];
  took: number;
  forked_from?: number;
}

interface Edge {
  source: string;
  target: string;
  conditional: boolean;
}

interface Drawing {
  nodes: string[];
  edges: Edge[];
  observed: boolean;
}

type Budget = Record<"window" | "prompt" | "system" | "tools" | "summary" | "messages" | "reserve", number>;

interface News {
  started: boolean;
  outcome: { status: string; error?: { error: string; message: string } } | null;
  scopes: Record<string, { cause: string; saved: boolean; settled: boolean; budget?: Budget; drafts?: { id: string; text?: string[]; thinking?: string[] }[] }>;
}

interface JSON {
  rawJSON?(text: string): unknown;
}
